/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/model/address/address.h"
#include "common/routes/route_map.h"
#include "common/util/array.h"

/* A damaged file must not take all memory. A subnet has fewer LIDs than this. */
#define ROUTE_NODES_MAX 250000

struct route_node *route_map_find(const struct route_map *map, uint64_t guid)
{
	return index_get(&map->by_guid, guid);
}

static void free_nodes(struct route_nodes *nodes)
{
	for (size_t i = 0; i < nodes->count; i++) {
		free(nodes->all[i]->table);
		free(nodes->all[i]->is_read);
		free(nodes->all[i]->pkeys);
		free(nodes->all[i]);
	}
	free(nodes->all);
}

void route_map_free(struct route_map *map)
{
	index_free(&map->by_guid);
	map_free(&map->stalls, free);
	free_nodes(&map->switches);
	free_nodes(&map->ports);
	memset(map, 0, sizeof(*map));
}

static struct route_node *add_node(struct route_map *map, const struct route_record *r)
{
	bool is_switch = r->flags & ROUTE_IS_SWITCH;
	struct route_nodes *list = is_switch ? &map->switches : &map->ports;
	uint8_t port_count = is_switch ? MIN(r->num, NO_PORT - 1) : 0;
	struct route_node *n = calloc(1, sizeof(*n) + (port_count + 1U) * sizeof(*n->links));
	struct route_node **added = n && map->by_guid.count < ROUTE_NODES_MAX ?
					    array_append(&list->all, &list->count, sizeof(void *)) :
					    NULL;

	if (!added) {
		free(n);
		return NULL;
	}
	*added = n;
	n->guid = r->guid;
	n->place = (uint32_t)list->count - 1;
	n->flags = r->flags & ROUTE_IS_SWITCH;
	n->port_count = port_count;
	index_add(&map->by_guid, &n->by_guid, n->guid, n);
	return n;
}

static int set_node(struct route_node *n, const struct route_record *r)
{
	uint8_t flags = (r->flags & ~ROUTE_IS_SWITCH) | (n->flags & ROUTE_IS_SWITCH);
	uint8_t lmc = MIN(r->detail, LMC_MAX);
	uint16_t lid = r->number + (1U << lmc) - 1 <= LID_MAX ? r->number : 0;
	bool differs = n->flags != flags || n->lid != lid || n->lmc != lmc || n->top != r->top;

	n->flags = flags;
	n->lid = lid;
	n->lmc = lmc;
	n->top = r->top;
	return differs;
}

static int set_cable(const struct route_map *map, struct route_node *n,
		     const struct route_record *r)
{
	struct route_node *far = r->far_guid ? route_map_find(map, r->far_guid) : NULL;

	if (r->num > n->port_count || (far && route_is_switch(far) && r->detail > far->port_count))
		return 0;
	struct route_link *link = &n->links[r->num];
	bool is_up = far && r->flags & ROUTE_IS_UP;
	bool differs = link->far != far || link->far_num != r->detail || link->is_up != is_up;

	*link = (struct route_link){ far, r->detail, is_up };
	return differs;
}

/* A table that grew in steps would leave holes in the heap, so it takes its whole size at once. */
static bool grow_table(struct route_node *sw, unsigned int block)
{
	unsigned int top_block = sw->top / LIDS_PER_BLOCK;
	size_t blocks =
		MIN(block <= top_block ? top_block + 1 : block + 1 + block / 8, TABLE_BLOCKS);
	uint8_t *table = realloc(sw->table, blocks * LIDS_PER_BLOCK);

	if (!table)
		return false;
	sw->table = table;
	bool *is_read = realloc(sw->is_read, blocks);

	if (!is_read)
		return false;
	memset(is_read + sw->blocks, 0, blocks - sw->blocks);
	sw->is_read = is_read;
	sw->blocks = (uint16_t)blocks;
	return true;
}

static int set_block(struct route_node *sw, const struct route_record *r)
{
	if (!route_is_switch(sw) || r->number >= TABLE_BLOCKS)
		return 0;
	if (r->number >= sw->blocks && !grow_table(sw, r->number))
		return -1;
	uint8_t *block = sw->table + (size_t)r->number * LIDS_PER_BLOCK;

	if (sw->is_read[r->number] && !memcmp(block, r->out_ports, LIDS_PER_BLOCK))
		return 0;
	memcpy(block, r->out_ports, LIDS_PER_BLOCK);
	sw->is_read[r->number] = true;
	return 1;
}

static int set_pkeys(struct route_node *n, const struct route_record *r)
{
	size_t count = 0;

	while (count < PKEYS_MAX && r->pkeys[count])
		count++;
	if (n->pkeys && count == n->pkey_count && !memcmp(n->pkeys, r->pkeys, 2 * count))
		return 0;
	uint16_t *pkeys = realloc(n->pkeys, 2 * (count + 1));

	if (!pkeys)
		return -1;
	memcpy(pkeys, r->pkeys, 2 * count);
	n->pkeys = pkeys;
	n->pkey_count = (uint8_t)count;
	return 1;
}

static int set_stall(struct route_map *map, const struct route_record *r)
{
	uint64_t key = egress_key(r->guid, r->num);

	free(map_remove(&map->stalls, key));
	if (r->stall.until)
		return 1;
	struct route_record *copy = malloc(sizeof(*copy));

	if (!copy || map_put(&map->stalls, key, copy) < 0) {
		free(copy);
		return -1;
	}
	*copy = *r;
	return 1;
}

int route_map_apply(struct route_map *map, const struct route_record *r)
{
	struct route_node *n = route_map_find(map, r->guid);
	uint8_t mode = map->mode;

	switch (r->kind) {
	case RECORD_RESET:
		route_map_free(map);
		return 1;
	case RECORD_NODE:
		if (n)
			return set_node(n, r);
		n = add_node(map, r);
		return n ? set_node(n, r) | 1 : -1;
	case RECORD_CABLE:
		return n ? set_cable(map, n, r) : 0;
	case RECORD_BLOCK:
		return n ? set_block(n, r) : 0;
	case RECORD_PKEYS:
		return n ? set_pkeys(n, r) : 0;
	case RECORD_STALL:
		return n ? set_stall(map, r) : 0;
	case RECORD_MODE:
		map->mode = r->flags;
		return mode != r->flags;
	case RECORD_READ:
		map->read_at[r->number % TABLE_BLOCKS] = r->time;
		return 1;
	default:
		return 0;
	}
}

enum stage { STAGE_MODE, STAGE_NODES, STAGE_CABLES, STAGE_PKEYS, STAGE_BLOCKS, STAGES };

static size_t item_count(const struct route_node *n, enum stage stage)
{
	if (stage == STAGE_CABLES)
		return n->port_count + 1U;
	return stage == STAGE_BLOCKS ? n->blocks : 1;
}

/* Returns false if that item is not known. */
static bool fill_record(const struct route_node *n, enum stage stage, size_t item,
			struct route_record *r)
{
	*r = (struct route_record){ .guid = n->guid };
	if (stage == STAGE_NODES) {
		*r = (struct route_record){ .guid = n->guid,
					    .kind = RECORD_NODE,
					    .flags = n->flags,
					    .num = n->port_count,
					    .detail = n->lmc,
					    .number = n->lid,
					    .top = n->top };
	} else if (stage == STAGE_CABLES && n->links[item].far) {
		r->kind = RECORD_CABLE;
		r->flags = n->links[item].is_up ? ROUTE_IS_UP : 0;
		r->num = (uint8_t)item;
		r->detail = n->links[item].far_num;
		r->far_guid = n->links[item].far->guid;
	} else if (stage == STAGE_PKEYS && n->pkeys) {
		r->kind = RECORD_PKEYS;
		memcpy(r->pkeys, n->pkeys, sizeof(*n->pkeys) * n->pkey_count);
	} else if (stage == STAGE_BLOCKS && n->is_read[item]) {
		r->kind = RECORD_BLOCK;
		r->number = (uint16_t)item;
		memcpy(r->out_ports, n->table + item * LIDS_PER_BLOCK, LIDS_PER_BLOCK);
	}
	return r->kind;
}

/* The switches and the ports take turns, so that a new one of either shifts no other. */
static const struct route_node *node_at(const struct route_map *map, size_t index)
{
	const struct route_nodes *list = index % 2 ? &map->ports : &map->switches;

	return index / 2 < list->count ? list->all[index / 2] : NULL;
}

bool route_map_next(const struct route_map *map, struct route_cursor *at, struct route_record *r)
{
	if (at->stage == STAGE_MODE) {
		*r = (struct route_record){ .kind = RECORD_MODE, .flags = map->mode };
		return ++at->stage;
	}
	while (at->stage < STAGES) {
		const struct route_node *n = node_at(map, at->node);

		if (at->node >= 2 * MAX(map->switches.count, map->ports.count))
			*at = (struct route_cursor){ .stage = at->stage + 1 };
		else if (!n || at->item >= item_count(n, at->stage))
			*at = (struct route_cursor){ at->stage, at->node + 1, 0 };
		else if (fill_record(n, at->stage, at->item++, r))
			return true;
	}
	return false;
}

bool pkeys_can_talk(uint16_t a, uint16_t b)
{
	return !((a ^ b) & ~PKEY_FULL) && (a | b) & PKEY_FULL;
}
