/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tracker says of itself, for the server to show. */
#ifndef IBHERALD_PLUGIN_PROTO_SUMMARY_H
#define IBHERALD_PLUGIN_PROTO_SUMMARY_H

#include "common/model/store/status.h"

struct view {
	uint8_t role;
	uint8_t lost_for; /* the reason, or REASON_NONE while nothing is held as unknown */
	bool master_answers, master_is_missing; /* both are false while that is not known */
	bool leaves_pushing; /* another SM is the master, and is left to push events */
	bool is_inspected; /* the first findings of this run have been told */
	bool reads_routes, has_judged_routes; /* the second, for each LID and for credit loops */
	bool doubts_routes; /* some were broken when last read, and the SM may be mending them */
	/* The times of the view.lost and the sm.missing that have not ended, or 0. */
	int64_t lost_at, master_missed_at;
};

static inline bool view_equal(const struct view *a, const struct view *b)
{
	return a->role == b->role && a->lost_for == b->lost_for &&
	       a->master_answers == b->master_answers &&
	       a->master_is_missing == b->master_is_missing &&
	       a->leaves_pushing == b->leaves_pushing && a->is_inspected == b->is_inspected &&
	       a->reads_routes == b->reads_routes && a->has_judged_routes == b->has_judged_routes &&
	       a->doubts_routes == b->doubts_routes && a->lost_at == b->lost_at &&
	       a->master_missed_at == b->master_missed_at;
}

struct probe_counts {
	uint64_t link_probes, host_probes, link_timeouts, counter_reads, counter_timeouts;
	uint64_t table_reads;
	int64_t table_interval; /* how long the last round of the forwarding tables took, or 0 */
	int64_t rate, needed_rate; /* the second would keep the intervals of hosts and counters */
	bool reads_traffic;
	bool has_fec, has_planes; /* some port has */
	bool is_limited_member, own_port_is_blocked;
	uint32_t ends, ends_with_bit_errors; /* of cables, in the last round; the second gave some
						reading */
	int64_t host_interval, counter_interval,
		cable_interval; /* as they really are; 0 when off */
};

/* The ports of the subnet managers that answer, each 0 if there is none. */
struct answering_managers {
	uint64_t master, standbys[MANAGERS_MAX];
};

struct summary {
	struct view view;
	struct probe_counts probes;
	struct answering_managers managers;
};

#endif
