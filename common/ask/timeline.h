/* SPDX-License-Identifier: BSD-2-Clause */
/* The events that bear on a question, the faults that they make, and the ports as they were. */
#ifndef IBHERALD_COMMON_ASK_TIMELINE_H
#define IBHERALD_COMMON_ASK_TIMELINE_H

#include "common/faults/coverage.h"

struct timeline_event {
	struct event event;
	char *line;
};

struct timeline {
	struct timeline_event *records; /* oldest first */
	size_t count;
	const struct store *present;
	bool present_is_live; /* @present is from a server, and not from a saved state */
	struct fault *faults;
	size_t fault_count;
	struct coverage coverage;
	bool has_gap, is_abridged; /* both apply to the span that was asked for */
	struct sm_set with_gap; /* the engines whose journals have that gap */
};

void timeline_event_free(struct timeline_event *entry);
void timeline_free(struct timeline *timeline);

/*
 * Sets up @store with the ports as they were at @at, or as they are now if @at is 0. A port that
 * was first seen later has NEVER as its @since.
 */
void timeline_replay(const struct timeline *timeline, int64_t at, struct store *store);
/* The event that had taken an engine's view away at @at, or NULL if none did. */
const struct timeline_event *timeline_lapse_at(const struct timeline *timeline, int64_t at);
const struct timeline_event *timeline_find(const struct timeline *timeline, struct event_id id);
/* The event that began the last fault of this port up to @at, or NULL. */
const struct timeline_event *timeline_last_down(const struct timeline *timeline, uint64_t guid,
						int64_t at);

#endif
