/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Judges the error counters of each cable. Only a rise counts, and only between
 * two readings with no retraining in between.
 */
#ifndef IBHERALD_TRACKER_WATCH_ERRORS_H
#define IBHERALD_TRACKER_WATCH_ERRORS_H

#include "common/config/limits.h"
#include "plugin/tracker/graph.h"
#include "plugin/tracker/schedule.h"

struct error_watch {
	const struct moment *now;
	struct graph *graph;
	struct scheduler *scheduler;

	struct counter_limits limits;
};

struct counter_reading {
	int64_t asked_at;
	const uint64_t *values; /* NULL if they are as they were */
	uint8_t saturated; /* a bit for each */
};

/* Whether the next reading of that end can be compared with its last. */
static inline bool has_baseline(const struct cable *c, int end)
{
	return c->counted_at[end] && c->counted_at[end] >= c->up_at;
}

static inline bool is_erring(const struct cable *c)
{
	return c->wear && c->wear->is_erring;
}

void errors_take(struct error_watch *w, struct cable *c, int end, struct counter_reading reading);
/* An earlier run has told of @errors, and not of their end. */
void errors_restore(struct cable *c, struct error_count errors, int64_t now);
/* Returns false once no cable of @n is under suspicion. */
bool errors_tick(struct error_watch *w, struct node *n);

#endif
