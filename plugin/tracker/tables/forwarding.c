/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "plugin/tracker/tables/forwarding.h"

#define ROUND_TIME_MIN (5 * SEC)
/* Nothing is read during a sweep, unless that takes longer than this. */
#define SWEEP_WAIT_MAX (10 * SEC)

static bool is_sweeping(const struct forwarding_reader *r)
{
	return r->sweeps->under_way && !role_reads_alone(r->mirror->role);
}

int64_t forwarding_calm_from(const struct forwarding_reader *r)
{
	const struct mirror *m = r->mirror;

	if (is_sweeping(r))
		return NEVER;
	/* The map learns of a change up to a few ticks after the sweep that has mended it. */
	if (!role_reads_alone(m->role) && m->trunk_changed_at < r->sweeps->routed_from)
		return r->sweeps->routed_at;
	return m->trunk_changed_at ? m->trunk_changed_at + REPAIR_TIME : 0;
}

bool forwarding_may_read(const struct forwarding_reader *r)
{
	const struct mirror *m = r->mirror;

	return m->has_tables && m->is_whole && role_sees_fabric(m->role) &&
	       r->reads.scheduler->has_prober &&
	       (!is_sweeping(r) || m->now->mono - r->sweeps->unfinished_from > SWEEP_WAIT_MAX);
}

/*
 * A column that was read before this is read again. Another master does not say when it has
 * rerouted, so that is asked once a second, for up to @patience.
 */
static int64_t outdated_before(const struct forwarding_reader *r, int64_t patience)
{
	const struct mirror *m = r->mirror;
	int64_t from = MAX(MAX(m->cabling_changed_at, r->changed_at), r->sweeps->routed_at);
	int64_t waited = MIN(m->now->mono - m->trunk_changed_at, patience) / SEC * SEC;

	return m->trunk_changed_at && role_reads_alone(m->role) ?
		       MAX(from, m->trunk_changed_at + waited) :
		       from;
}

static bool is_needed(const struct forwarding_reader *r, unsigned int column)
{
	return column == COLUMN_OF_TOPS || r->mirror->has_hosts_in[column];
}

/* The next column in turn that was last read before @time, or -1. */
static int find_older(const struct forwarding_reader *r, int64_t time)
{
	for (unsigned int i = 1; i <= ARRAY_LEN(r->columns); i++) {
		unsigned int column = (r->last_in_turn + i) % ARRAY_LEN(r->columns);

		if (is_needed(r, column) && r->columns[column].began_at < time)
			return (int)column;
	}
	return -1;
}

static void note_staleness(struct forwarding_reader *r)
{
	const struct mirror *m = r->mirror;
	bool may_be_rerouting = role_reads_alone(m->role) && m->trunk_changed_at &&
				m->now->mono - m->trunk_changed_at < SEC;

	mirror_set_stale(r->mirror, is_sweeping(r) || may_be_rerouting ||
					    find_older(r, outdated_before(r, SEC)) >= 0);
}

static int choose_column(struct forwarding_reader *r)
{
	int64_t now = r->mirror->now->mono, outdated = outdated_before(r, REPAIR_TIME);

	r->is_quick = true;
	if (r->columns[COLUMN_OF_TOPS].began_at < outdated && r->current != COLUMN_OF_TOPS)
		return COLUMN_OF_TOPS;
	for (unsigned int i = ARRAY_LEN(r->columns); i--;) {
		if (r->columns[i].again_at && r->columns[i].again_at <= now)
			return (int)i;
	}
	int column = find_older(r, outdated);

	r->is_quick = column >= 0;
	if (column < 0)
		column = find_older(r, now - ROUND_TIME_MIN);
	if (column >= 0 && (unsigned int)column <= r->last_in_turn) {
		r->round_time = r->round_from ? now - r->round_from : 0;
		r->round_from = now;
	}
	if (column >= 0)
		r->last_in_turn = (unsigned int)column;
	return column;
}

static bool begin_column(struct forwarding_reader *r)
{
	int64_t now = r->mirror->now->mono;

	if (now < r->idle_until)
		return false;
	int column = mirror_is_current(r->mirror) ? choose_column(r) : -1;

	note_staleness(r);
	if (column < 0) {
		r->idle_until = now + TICK / 2;
		return false;
	}
	r->is_reading = true;
	r->has_failed = r->has_changed = false;
	r->current = (unsigned int)column;
	r->next_switch = 0;
	r->began_at = now;
	return true;
}

static void end_column(struct forwarding_reader *r)
{
	struct column *column = &r->columns[r->current];

	r->is_reading = false;
	if (r->has_changed)
		column->read_before_change = column->began_at;
	column->began_at = r->began_at;
	column->again_at = 0;
	column->is_whole = !r->has_failed;
	if (r->has_changed)
		column->stable_from = r->mirror->now->mono;
	if (column->is_whole && r->current != COLUMN_OF_TOPS)
		mirror_apply(r->mirror, (struct route_record){ .kind = RECORD_READ,
							       .number = (uint16_t)r->current });
}

/* Returns false once the column has no more switches. */
static bool add_reads(struct forwarding_reader *r)
{
	const struct route_nodes *switches = &r->mirror->map.switches;
	struct probe probe = { .kind = r->current == COLUMN_OF_TOPS ? PROBE_SWITCH_INFO :
								      PROBE_ROUTES,
			       .lid = (uint16_t)(r->current * LIDS_PER_BLOCK) };

	while (r->next_switch < switches->count && r->reads.count < TABLE_READS_MAX) {
		const struct route_node *sw = switches->all[r->next_switch++];

		if (sw->flags & ROUTE_IS_UP)
			table_reads_add(&r->reads, sw->guid, probe);
	}
	return r->reads.count;
}

int64_t forwarding_send(struct forwarding_reader *r)
{
	if (r->resets != r->mirror->resets)
		*r = (struct forwarding_reader){ r->mirror, r->sweeps, table_reads_anew(&r->reads),
						 .resets = r->mirror->resets };
	if (r->mirror->has_tables && r->mirror->is_whole && is_sweeping(r))
		mirror_set_stale(r->mirror, true);
	while (forwarding_may_read(r) && (r->is_reading || begin_column(r))) {
		if (!add_reads(r)) {
			end_column(r);
			continue;
		}
		bool is_quick = r->is_quick || r->began_at < r->mirror->cabling_changed_at;
		int64_t due = table_reads_send(
			&r->reads, is_quick ? QUICK_SHARE : SLOW_TABLES_SHARE, &r->has_failed);

		if (r->reads.count)
			return due;
	}
	return NEVER;
}

/* A switch refuses a block that is beyond its table. */
static bool take_block(struct forwarding_reader *r, const struct route_node *sw,
		       const struct probe_reply *reply)
{
	struct route_record record = { .guid = sw->guid,
				       .kind = RECORD_BLOCK,
				       .number = (uint16_t)r->current };
	bool was_read = r->current < sw->blocks && sw->is_read[r->current];

	if (reply->mad_status)
		memset(record.out_ports, NO_PORT, LIDS_PER_BLOCK);
	else
		memcpy(record.out_ports, reply->out_ports, LIDS_PER_BLOCK);
	if (!mirror_apply(r->mirror, record))
		return false;
	if (was_read)
		r->changed_at = r->mirror->now->mono;
	return true;
}

static bool take_top(struct forwarding_reader *r, const struct route_node *sw,
		     const struct probe_reply *reply)
{
	if (reply->mad_status || sw->top == reply->switch_info.top)
		return false;
	mirror_set_top(r->mirror, sw, reply->switch_info.top);
	return true;
}

bool forwarding_take_reply(struct forwarding_reader *r, const struct probe_reply *reply)
{
	struct table_read read;

	if (!table_reads_take(&r->reads, reply, &read))
		return false;
	const struct route_node *sw =
		read.is_used ? route_map_find(&r->mirror->map, read.guid) : NULL;

	if (sw &&
	    (r->current == COLUMN_OF_TOPS ? take_top(r, sw, reply) : take_block(r, sw, reply))) {
		r->has_changed = true;
		r->columns[r->current].version++;
		r->version++;
	}
	return true;
}
