/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tracker says of itself, for the server to show. */
#ifndef IBHERALD_PROTO_SUMMARY_H
#define IBHERALD_PROTO_SUMMARY_H

#include "common/model/terms.h"

struct view {
	uint8_t role;
	uint8_t lost_for; /* the reason, or REASON_NONE while nothing is held as unknown */
	bool master_answers, master_is_missing; /* neither holds while it cannot tell */
	bool leaves_pushing; /* to another SM, which is the master */
	/* The times of the view.lost and the sm.missing that have not ended, or 0. */
	int64_t lost_at, master_missed_at;
};

static inline bool view_equal(const struct view *a, const struct view *b)
{
	return a->role == b->role && a->lost_for == b->lost_for &&
	       a->master_answers == b->master_answers &&
	       a->master_is_missing == b->master_is_missing &&
	       a->leaves_pushing == b->leaves_pushing && a->lost_at == b->lost_at &&
	       a->master_missed_at == b->master_missed_at;
}

struct probe_counts {
	uint64_t link_probes, host_probes, link_timeouts, counter_reads, counter_timeouts;
	int64_t host_interval, counter_interval; /* as they really are; 0 when off */
};

struct summary {
	struct view view;
	struct probe_counts probes;
};

#endif
