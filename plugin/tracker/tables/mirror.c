/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "plugin/tracker/tables/mirror.h"

#define PORTS_AT_ONCE 1024
#define RECORDS_AT_ONCE 512
#define REPEAT_INTERVAL (10 * MSEC)
/* A burst of changes is copied once it has passed. The rest, such as a model, is copied rarely. */
#define COPY_PAUSE TICK
#define COPY_INTERVAL (5 * SEC)

static void pass_on(struct mirror *m, struct route_record *record)
{
	record->time = m->now->wall;
	m->out->route_record(m->out->arg, record);
}

bool mirror_apply(struct mirror *m, struct route_record record)
{
	record.time = m->now->wall;
	int changed = route_map_apply(&m->map, &record);

	m->has_failed |= changed < 0;
	if (changed > 0)
		pass_on(m, &record);
	return changed > 0;
}

void mirror_set_top(struct mirror *m, const struct route_node *sw, uint16_t top)
{
	mirror_apply(m, (struct route_record){ .guid = sw->guid,
					       .kind = RECORD_NODE,
					       .flags = sw->flags,
					       .num = sw->port_count,
					       .number = sw->lid,
					       .top = top });
}

/* A stock OpenSM routes statically. Another subnet manager may use what the switches can do. */
void mirror_set_stale(struct mirror *m, bool is_stale)
{
	bool is_adaptive = m->limits.adaptive == CHOICE_AUTO ?
				   m->has_adaptive_switch && !m->role->has_opensm :
				   m->limits.adaptive == CHOICE_ON;

	mirror_apply(m, (struct route_record){ .kind = RECORD_MODE,
					       .flags = (is_adaptive ? ROUTE_IS_ADAPTIVE : 0) |
							(is_stale ? ROUTE_IS_STALE : 0) |
							(m->has_stalls ? ROUTE_HAS_STALLS : 0) });
}

/* The first two are the DeviceIDs of Switch-IB 1 and 2. */
static bool can_route_adaptively(const struct node *sw)
{
	return sw->device == 0xcb20 || sw->device == 0xcf08 || is_quantum(sw);
}

static void note_change(struct mirror *m, bool is_of_trunk)
{
	m->cabling_version++;
	m->cabling_changed_at = m->now->mono;
	if (is_of_trunk && m->is_whole)
		m->trunk_changed_at = m->now->mono;
}

static void copy_node(struct mirror *m, const struct node *n)
{
	const struct route_node *old = route_map_find(&m->map, n->port.guid);
	bool is_host = n->type == NODE_ROUTER || has_kernel(n);
	struct route_record record = { .guid = n->port.guid,
				       .kind = RECORD_NODE,
				       .flags = (is_switch(n) ? ROUTE_IS_SWITCH : 0) |
						(is_host ? ROUTE_IS_HOST : 0) |
						(n->told.state == STATE_UP ? ROUTE_IS_UP : 0),
				       .num = is_switch(n) ? n->port.num : 0,
				       .detail = is_switch(n) ? 0 : n->port.lmc,
				       .number = n->port.lid,
				       .top = old ? old->top : LID_MAX };

	if (mirror_apply(m, record))
		note_change(m, false);
	m->has_adaptive_switch |= is_switch(n) && can_route_adaptively(n);
	for (unsigned int i = 0; is_host && n->port.lid && i < 1U << n->port.lmc;
	     i += LIDS_PER_BLOCK)
		m->has_hosts_in[(n->port.lid + i) / LIDS_PER_BLOCK % TABLE_BLOCKS] = true;
}

static void copy_cable(struct mirror *m, struct node *n, unsigned int slot)
{
	const struct cable *c = n->slots[slot].cable;
	const struct end *far = c ? &c->end[!end_index(c, (struct end){ n, (uint8_t)slot })] : NULL;
	struct route_record record = { .guid = n->port.guid,
				       .kind = RECORD_CABLE,
				       .num = (uint8_t)slot };

	if (far && has_been_told(far->node)) {
		bool are_up = n->told.state == STATE_UP && far->node->told.state == STATE_UP;

		if (!m->is_whole || is_switch(n))
			copy_node(m, far->node);
		record.flags = is_active(c) && are_up ? ROUTE_IS_UP : 0;
		record.detail = far->num;
		record.far_guid = far->node->port.guid;
	}
	if (mirror_apply(m, record))
		note_change(m, is_switch(n) && (!c || joins_switches(c)));
}

static void copy_some(struct mirror *m)
{
	const struct node_list *switches = &m->graph->switches, *ports = &m->graph->ports;

	for (size_t done = 0; done < PORTS_AT_ONCE; m->next++) {
		if (m->next >= switches->count + ports->count) {
			m->is_copying = false;
			m->is_whole = true;
			m->copied_at = m->now->mono;
			return;
		}
		struct node *n = m->next < switches->count ? switches->all[m->next] :
							     ports->all[m->next - switches->count];

		done += slot_count(n);
		if (!has_been_told(n))
			continue;
		copy_node(m, n);
		for (unsigned int slot = is_switch(n); slot < (is_switch(n) ? slot_count(n) : 1);
		     slot++)
			copy_cable(m, n, slot);
	}
}

void mirror_repeat(struct mirror *m)
{
	if (!m->is_begun)
		return;
	m->repeated = (struct route_cursor){ 0 };
	m->is_repeating = true;
	pass_on(m, &(struct route_record){ .kind = RECORD_REPEAT });
}

static void repeat_some(struct mirror *m)
{
	struct route_record record;

	m->repeated_at = m->now->mono;
	for (int i = 0; m->is_repeating && i < RECORDS_AT_ONCE; i++) {
		m->is_repeating = route_map_next(&m->map, &m->repeated, &record);
		if (m->is_repeating)
			pass_on(m, &record);
	}
	if (m->is_repeating)
		return;
	map_foreach(struct route_record, stall, &m->map.stalls)
		pass_on(m, stall);
	for (unsigned int i = 0; i < TABLE_BLOCKS; i++) {
		record = (struct route_record){ m->map.read_at[i], .kind = RECORD_READ,
						.number = (uint16_t)i };
		if (record.time)
			m->out->route_record(m->out->arg, &record);
	}
}

static void reset(struct mirror *m)
{
	mirror_apply(m, (struct route_record){ .kind = RECORD_RESET });
	memset(m->has_hosts_in, 0, sizeof(m->has_hosts_in));
	m->resets++;
	m->has_tables = mirror_wants_tables(m);
	m->has_stalls = m->wants_stalls;
	m->is_begun = m->has_tables || m->has_stalls;
	if (m->is_begun)
		mirror_set_stale(m, m->has_tables);
	m->has_failed = m->is_whole = m->is_copying = m->is_repeating = false;
	m->copied_at = 0;
}

int64_t mirror_run(struct mirror *m)
{
	int64_t now = m->now->mono;

	if (!m->is_begun && !role_sees_fabric(m->role))
		return NEVER;
	if (m->has_tables != mirror_wants_tables(m) || m->has_stalls != m->wants_stalls ||
	    m->has_failed)
		reset(m);
	if (!m->is_begun)
		return NEVER;
	if (!m->is_copying && role_sees_fabric(m->role) &&
	    now - m->copied_at >= (mirror_has_news(m) ? COPY_PAUSE : COPY_INTERVAL)) {
		m->is_copying = true;
		m->copied_after = m->publisher->latest;
		m->copied_changes = m->graph->changes;
		m->next = 0;
		return now + MSEC;
	}
	if (m->is_copying)
		copy_some(m);
	if (m->is_repeating && now - m->repeated_at >= REPEAT_INTERVAL)
		repeat_some(m);
	if (m->is_copying)
		return now + MSEC;
	return m->is_repeating ? m->repeated_at + REPEAT_INTERVAL : NEVER;
}
