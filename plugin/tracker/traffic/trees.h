/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Runs the diagnosis of congestion four times in each interval of the counters, a few switches at a
 * time, and records each channel that stalls.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_TRAFFIC_TREES_H
#define IBHERALD_PLUGIN_TRACKER_TRAFFIC_TREES_H

#include "plugin/tracker/tables/credit_loops.h"
#include "plugin/tracker/watch/counters.h"

struct tree_search {
	struct mirror *mirror;
	const struct counter_watch *counters;
	const struct credit_search *credits;

	struct diagnosis diagnoses[2]; /* the one in hand and the last, by turns */
	uint32_t version; /* counts those that were finished */

	size_t next_switch;
	int64_t due_at, running_from;
	struct link_end first_unreadable[2]; /* a channel, by turns as the diagnoses; or zero */
	uint32_t resets;

	struct map stalls; /* those that have not been recorded as ended, by egress_key() */
	struct bucket budget;
};

/* Returns when to call it again. */
int64_t trees_run(struct tree_search *s);
/* The end from which a channel leaves. Its node is NULL if the graph no longer has it. */
struct end trees_end_of(const struct tree_search *s, uint64_t guid, uint8_t out);
/* The meters of what leaves @end, or NULL if they have not been read lately. */
const struct egress_meters *trees_meters_at(const struct tree_search *s, struct end end);
void trees_free(struct tree_search *s);

/* A channel whose counters were stuck or unread in the last diagnosis, or zero. */
static inline struct link_end trees_unreadable(const struct tree_search *s)
{
	return s->first_unreadable[(s->version + 1) % 2];
}

/* The last diagnosis that was finished, or an empty one. */
static inline const struct diagnosis *trees_diagnosis(const struct tree_search *s)
{
	return &s->diagnoses[(s->version + 1) % 2];
}

#endif
