/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "plugin/tracker/tables/partitions.h"

#define ROUND_TIME_MIN (10 * SEC)
#define GROUP_INTERVAL MINUTE
/* No adapter's table has more blocks than this. */
#define PKEY_BLOCKS_MAX 16

void partitions_free(struct partition_reader *r)
{
	map_free(&r->drafts, free);
}

bool port_has_pkey(const struct route_node *port, uint16_t pkey)
{
	for (size_t i = 0; i < port->pkey_count; i++) {
		if (port->pkeys[i] == pkey || port->pkeys[i] == (pkey | PKEY_FULL))
			return true;
	}
	return false;
}

static int64_t outdated_before(const struct partition_reader *r)
{
	return MAX(MAX(r->mirror->cabling_changed_at, r->changed_at),
		   r->forwarding->sweeps->routed_at);
}

static bool master_answers(const struct partition_reader *r)
{
	const struct role_machine *role = r->mirror->role;

	return role->master && !role->master_is_missing &&
	       r->mirror->now->mono - role->master_answered_at < 2 * SEC;
}

/* The groups come after the ports, which say what partitions there are. */
static void add_reads(struct partition_reader *r)
{
	const struct route_nodes *ports = &r->mirror->map.ports;
	int64_t now = r->mirror->now->mono;

	while (r->next < ports->count && r->reads.count < TABLE_READS_MAX) {
		const struct route_node *port = ports->all[r->next++];

		if (port->flags & ROUTE_IS_HOST && port->flags & ROUTE_IS_UP)
			table_reads_add(&r->reads, port->guid,
					(struct probe){ .kind = PROBE_PKEYS });
	}
	for (size_t i = 0; !r->reads.count && master_answers(r) && i < r->group_count; i++) {
		struct broadcast_group *group = &r->groups[i];

		if (group->asked_at && now - group->asked_at < GROUP_INTERVAL)
			continue;
		group->asked_at = now;
		table_reads_add(&r->reads, 0,
				(struct probe){ .kind = PROBE_GROUP, .about = { group->pkey } });
	}
}

int64_t partitions_send(struct partition_reader *r)
{
	int64_t now = r->mirror->now->mono;
	bool has_failed = false;

	if (r->resets != r->mirror->resets) {
		r->resets = r->mirror->resets;
		r->began_at = 0;
	}
	if (!forwarding_may_read(r->forwarding))
		return NEVER;
	r->is_quick = (r->is_reading && r->is_quick) || r->began_at < outdated_before(r);
	if (!r->is_reading && (r->is_quick || now - r->began_at >= ROUND_TIME_MIN)) {
		r->is_reading = true;
		r->earlier_began_at = r->began_at;
		r->began_at = now;
		r->next = 0;
	}
	while (r->is_reading) {
		add_reads(r);
		if (!r->reads.count) {
			r->is_reading = false;
			r->has_read_all = true;
			r->graph->unsaved |= r->has_news;
			r->has_news = false;
			partitions_free(r);
			break;
		}
		/* After a change the forwarding tables come first. */
		bool is_quick = r->is_quick && !(r->mirror->map.mode & ROUTE_IS_STALE);
		int64_t due = table_reads_send(&r->reads, is_quick ? QUICK_SHARE : SLOW_PKEYS_SHARE,
					       &has_failed);

		if (r->reads.count)
			return due;
	}
	return NEVER;
}

/* Keeps the P_Keys in order. A full membership stands for a limited one too. */
static void insert_pkey(uint16_t pkeys[PKEYS_MAX], uint16_t pkey)
{
	size_t at = 0;

	while (at < PKEYS_MAX && pkeys[at] && (pkeys[at] & ~PKEY_FULL) < (pkey & ~PKEY_FULL))
		at++;
	if (at < PKEYS_MAX && (pkeys[at] & ~PKEY_FULL) != (pkey & ~PKEY_FULL)) {
		memmove(pkeys + at + 1, pkeys + at, (PKEYS_MAX - at - 1) * sizeof(*pkeys));
		pkeys[at] = 0;
	}
	if (at < PKEYS_MAX)
		pkeys[at] |= pkey;
}

static void note_group(struct partition_reader *r, uint16_t pkey)
{
	for (size_t i = 0; i < r->group_count; i++) {
		if (r->groups[i].pkey == pkey)
			return;
	}
	if (r->group_count < GROUPS_MAX)
		r->groups[r->group_count++] = (struct broadcast_group){ .pkey = pkey };
}

/* A port that joins another partition has been given to another tenant, and has lost nothing. */
static void forget_if_moved(struct node *n, const uint16_t *pkeys, size_t count)
{
	for (size_t i = 0; n->former_pkeys && i < count && pkeys[i]; i++) {
		bool was_member = false;

		for (size_t k = 0; k < PKEYS_MAX; k++)
			was_member |= !((n->former_pkeys[k] ^ pkeys[i]) & ~PKEY_FULL);
		if (!was_member)
			forget_former_pkeys(n);
	}
}

static void add_former_pkeys(struct node *n, const uint16_t pkeys[PKEYS_MAX])
{
	if (!n->former_pkeys)
		n->former_pkeys = calloc(PKEYS_MAX, sizeof(*n->former_pkeys));
	for (size_t i = 0; n->former_pkeys && i < PKEYS_MAX && pkeys[i]; i++)
		insert_pkey(n->former_pkeys, pkeys[i]);
}

static void take_pkeys(struct partition_reader *r, const struct route_node *port,
		       const struct route_record *record)
{
	struct node *n = graph_find(r->graph, port->guid);
	uint16_t old[PKEYS_MAX] = { 0 };
	bool was_read = port->pkeys;

	for (size_t i = 0; i < PKEYS_MAX && record->pkeys[i]; i++)
		note_group(r, record->pkeys[i] & ~PKEY_FULL);
	if (was_read)
		memcpy(old, port->pkeys, port->pkey_count * sizeof(*old));
	if (!mirror_apply(r->mirror, *record) || !n)
		return;
	r->has_news = true;
	if (was_read) {
		r->changed_at = r->mirror->now->mono;
		n->had_pkeys_at = r->earlier_began_at;
		add_former_pkeys(n, old);
	}
	if (was_read || n->has_saved_pkeys)
		forget_if_moved(n, record->pkeys, PKEYS_MAX);
}

bool partitions_save(const struct partition_reader *r, struct inventory *all)
{
	foreach_node(n, &r->graph->ports) {
		const struct route_node *port = route_map_find(&r->mirror->map, n->port.guid);
		bool was_read = port && port->pkeys;

		if (!mirror_wants_tables(r->mirror) || !(was_read || n->has_saved_pkeys))
			continue;
		struct port_pkeys *saved = ARRAY_APPEND(all->pkeys, all->pkeys_count);

		if (!saved)
			return false;
		*saved = (struct port_pkeys){ .guid = n->port.guid };
		if (was_read)
			memcpy(saved->pkeys, port->pkeys, port->pkey_count * sizeof(*port->pkeys));
		for (size_t i = 0; n->former_pkeys && i < PKEYS_MAX && n->former_pkeys[i]; i++)
			insert_pkey(saved->pkeys, n->former_pkeys[i]);
	}
	return true;
}

void partitions_restore(struct partition_reader *r, const struct inventory *told)
{
	for (size_t i = 0; i < told->pkeys_count; i++) {
		const struct port_pkeys *saved = &told->pkeys[i];
		const struct route_node *port = route_map_find(&r->mirror->map, saved->guid);
		struct node *n = graph_find(r->graph, saved->guid);

		if (!n)
			continue;
		add_former_pkeys(n, saved->pkeys);
		n->has_saved_pkeys = true;
		/* The state may come after the first reading. */
		if (port && port->pkeys)
			forget_if_moved(n, port->pkeys, port->pkey_count);
	}
}

/* The table is read up to its first empty block. */
static void take_block(struct partition_reader *r, const struct table_read *read,
		       const struct probe_reply *reply)
{
	const struct route_node *port = route_map_find(&r->mirror->map, read->guid);
	struct route_record *draft = map_remove(&r->drafts, read->guid);
	struct probe next = { .kind = PROBE_PKEYS, .port = read->probe.port + 1 };
	bool has_any = false;

	if (!read->probe.port) {
		free(draft);
		draft = reply->mad_status ? NULL : calloc(1, sizeof(*draft));
	}
	for (size_t i = 0; draft && !reply->mad_status && i < PKEYS_PER_BLOCK; i++) {
		has_any |= (reply->pkeys[i] & ~PKEY_FULL) != 0;
		if (reply->pkeys[i] & ~PKEY_FULL)
			insert_pkey(draft->pkeys, reply->pkeys[i]);
	}
	if (has_any && next.port < PKEY_BLOCKS_MAX && map_put(&r->drafts, read->guid, draft) == 0) {
		table_reads_add(&r->reads, read->guid, next);
		return;
	}
	if (draft && port) {
		draft->guid = read->guid;
		draft->kind = RECORD_PKEYS;
		take_pkeys(r, port, draft);
	}
	free(draft);
}

bool partitions_take_reply(struct partition_reader *r, const struct probe_reply *reply)
{
	struct table_read read;

	if (!table_reads_take(&r->reads, reply, &read))
		return false;
	if (read.is_used && reply->kind == PROBE_PKEYS)
		take_block(r, &read, reply);
	for (size_t i = 0; read.is_used && reply->kind == PROBE_GROUP && i < r->group_count; i++) {
		if (r->groups[i].pkey == read.probe.about[0])
			r->groups[i].needs =
				reply->mad_status ? (struct group_reply){ 0 } : reply->group;
	}
	return true;
}
