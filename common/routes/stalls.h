/* SPDX-License-Identifier: BSD-2-Clause */
/* Gathers the stalls of a span, and folds them into the trees that some routes have met. */
#ifndef IBHERALD_COMMON_ROUTES_STALLS_H
#define IBHERALD_COMMON_ROUTES_STALLS_H

#include "common/model/terms.h"
#include "common/routes/route_map.h"
#include "common/util/json.h"

/* The caller sets the span, and zeroes the rest. */
struct stall_log {
	int64_t from, until;

	int64_t last_time; /* of the record that was taken last */
	struct map open; /* records, by egress_key() */
	struct map overlapping; /* one record for each channel, root and cause */
	bool has_failed;
};

/* Takes the records of the files in their order, also those after the span. */
void stall_log_take(struct stall_log *log, const struct route_record *record);
/* In place of that, takes the stalls that last now. */
void stall_log_take_map(struct stall_log *log, const struct route_map *map);

typedef bool egress_test(void *arg, struct egress channel);

/*
 * Adds "congestion" and "stuck" to @answer, for the channels that pass the test, and frees the log.
 * Without a test all pass, and each tree lists them. Returns -1 without memory.
 */
int stall_log_finish(struct stall_log *log, const struct route_map *map, egress_test *is_met,
		     void *arg, json_t *answer);
/* The answer of /v1/congestion, or NULL without memory. */
json_t *stalls_of_map(const struct route_map *map);

/* Appends what is at a root. @port is where it leaves, and @far the node to which it sends. */
void root_describe(struct buffer *text, enum reason reason, bool is_sure, bool is_past,
		   const char *port, const char *far);

static inline enum reason stall_reason(const struct stall *stall)
{
	return MIN(REASON_SLOW_HOST + stall->cause, REASON_COUNTER_STUCK);
}

#endif
