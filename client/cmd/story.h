/* SPDX-License-Identifier: BSD-2-Clause */
/* The events that bear on a question, the faults that they make, and the ports as they were. */
#ifndef IBHERALD_CLIENT_CMD_STORY_H
#define IBHERALD_CLIENT_CMD_STORY_H

#include "common/faults/coverage.h"

struct record {
	struct event event;
	char *line;
};

struct story {
	struct record *records; /* oldest first */
	size_t count;
	const struct store *present;
	bool present_is_live; /* it is from a server, and not from a saved state */
	struct fault *faults;
	size_t fault_count;
	struct coverage coverage;
	bool has_gap, is_abridged; /* within the span that it was asked for */
};

void record_free(struct record *r);
void story_free(struct story *s);

/*
 * Sets up @store with the ports as they were at @at, or as they are now if that is 0.
 * One that was first seen later has NEVER as its @since.
 */
void story_replay(const struct story *s, int64_t at, struct store *store);
/* The event that had taken an engine's view away at @at, or NULL if none did. */
const struct record *story_blindness(const struct story *s, int64_t at);
const struct record *story_find(const struct story *s, struct event_id id);
/* The event that began the last fault of this port up to @at, or NULL. */
const struct record *story_last_down(const struct story *s, uint64_t guid, int64_t at);

#endif
