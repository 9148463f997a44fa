/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Judges the error counters of each cable. Only a rise counts, and only between
 * two readings with no retraining in between.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_ERRORS_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_ERRORS_H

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
	const uint64_t *values; /* NULL if they have not changed since the last reading */
	uint32_t saturated; /* a bit for each counter that is at its maximum */
};

/* Whether the next reading of that end can be compared with its last. */
static inline bool has_baseline(const struct cable *c, int end)
{
	return c->counted_at[end] && c->counted_at[end] >= c->up_at;
}

static inline bool is_erring(const struct cable *c)
{
	return c->error_history && c->error_history->is_erring;
}

/* The time since the last reading before the errors of @c passed their limit, or 0. */
static inline uint32_t errors_unread_ms(const struct cable *c, int64_t now)
{
	int64_t read_at = c->error_history ? c->error_history->read_before_errors : 0;

	return read_at ? (uint32_t)((now - read_at) / MSEC) : 0;
}

/* Whether any error counter of that end was above zero when it was last read. */
bool has_counted(const struct cable *c, int end);
/* Returns whether the link has fallen since the last reading of that end. */
bool errors_take(struct error_watch *w, struct cable *c, int end, struct counter_reading reading);
/* Restores @errors, which an earlier run has told of and which had not ended. */
void errors_restore(struct cable *c, struct error_count errors, int64_t now);
/* Takes the unjudged errors out of @counters, which are those of @c, to be saved. */
void errors_save_judged(const struct cable *c, struct counters counters[2]);
void errors_restore_judged(struct cable *c, const struct counters counters[2]);
/* The cable has been replaced, so its errors so far no longer count. */
void errors_forget(struct cable *c);
/* Whether the counters of @c have shown something that errors_forget() would excuse. */
bool errors_are_unjudged(const struct cable *c);
/* Returns false once no cable of @n has errors that wait for a check of its link. */
bool errors_tick(struct error_watch *w, struct node *n);

#endif
