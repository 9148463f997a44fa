/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Turns the counters of a cable into how busy each direction is, and how much it waits. Only a rise
 * between two readings counts, with the link up in between and the counter below its maximum.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_TRAFFIC_LOADS_H
#define IBHERALD_PLUGIN_TRACKER_TRAFFIC_LOADS_H

#include "common/routes/congestion.h"
#include "plugin/tracker/output.h"
#include "plugin/tracker/watch/errors.h"

/* The newest reading, the one that is judged, and the one before that. */
#define READINGS_KEPT 3
#define JUDGED_READING 1

struct meter {
	int64_t read_at[READINGS_KEPT]; /* the newest first; or 0 */
	uint64_t value; /* at the newest of those times */
	uint64_t latest; /* as last read, which may have been out of turn */
	float rises[READINGS_KEPT]; /* up to each of those times; negative if it is not known */
	bool is_stuck, latest_is_stuck;
	bool has_fallen; /* its link has been down since the newest reading */
};

struct egress_meters {
	struct meter busy, waiting; /* in shares of the time */
	struct meter discards; /* in packets */
};

struct load_watch {
	const struct moment *now;
	const struct tracker_output *out;
	const struct error_watch *errors;
};

/* A port discards what is sent to it while its link is down, and that is no congestion. */
void loads_note_fall(struct cable *c, int end);
/* @has has a bit for each counter that is part of the reading. */
void loads_take(struct load_watch *w, struct cable *c, int end, struct counter_reading reading,
		uint32_t has);
/* The meters of what leaves @end, or NULL if its cable is down or was not read after @since. */
const struct egress_meters *meters_at(struct end end, int64_t since);
/* The packets discarded in that reading, or 0 if they were too few to count. */
uint64_t discards_in(const struct meter *m, int reading);
/* @meters may be NULL. */
struct egress_load load_of(const struct egress_meters *meters, struct rate rate);

#endif
