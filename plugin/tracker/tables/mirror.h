/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps the engine's route map, and passes on each record that changes it. The nodes and cables are
 * copied from the graph, a few at a time, so that no event waits for them.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_TABLES_MIRROR_H
#define IBHERALD_PLUGIN_TRACKER_TABLES_MIRROR_H

#include "common/routes/route_map.h"
#include "plugin/tracker/publish.h"

struct mirror {
	const struct moment *now;
	const struct tracker_output *out;
	const struct graph *graph;
	const struct role_machine *role;
	const struct publisher *publisher;

	struct route_limits limits;
	bool wants_stalls;
	bool has_tables, has_stalls; /* those two settings, as of the last reset */
	struct route_map map;
	uint32_t resets; /* each ends the life of every node of the map */
	bool is_begun, has_failed, has_adaptive_switch;
	bool has_hosts_in[TABLE_BLOCKS];

	uint32_t cabling_version;
	int64_t cabling_changed_at;
	int64_t trunk_changed_at; /* a cable between switches, after the first copy; or 0 */

	struct event_id copied_after;
	uint32_t copied_changes;
	int64_t copied_at;
	size_t next; /* the node that is copied next, with the switches first */
	bool is_copying, is_whole;

	struct route_cursor repeated;
	bool is_repeating;
	int64_t repeated_at;
};

/* Returns when to call it again. */
int64_t mirror_run(struct mirror *m);
/* Applies @record, and returns whether it has changed the map. */
bool mirror_apply(struct mirror *m, struct route_record record);
void mirror_set_top(struct mirror *m, const struct route_node *sw, uint16_t top);
void mirror_set_stale(struct mirror *m, bool is_stale);
/* Passes on again all that is known, over the next runs. */
void mirror_repeat(struct mirror *m);

/* With planes a switch also filters by each port's planes, so its table does not show the way. */
static inline bool mirror_wants_tables(const struct mirror *m)
{
	return m->limits.are_read && !m->graph->has_planes;
}

static inline bool mirror_has_news(const struct mirror *m)
{
	return !id_equal(m->copied_after, m->publisher->latest) ||
	       m->copied_changes != m->graph->changes;
}

/* Whether the map has the nodes and cables as the graph has them. */
static inline bool mirror_is_current(const struct mirror *m)
{
	return m->is_whole && !m->is_copying && !mirror_has_news(m);
}

#endif
