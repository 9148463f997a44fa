/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out what was true at some time, from the past events and the present state. */
#ifndef IBHERALD_CLIENT_CMD_STORY_H
#define IBHERALD_CLIENT_CMD_STORY_H

#include "client/cmd/coverage.h"
#include "common/model/status.h"
#include "common/model/store.h"

/* A port number is one byte. */
#define PORT_NUMBERS 256

struct record {
	struct event event;
	char *line;
};

struct story {
	struct record *records; /* oldest first */
	size_t count;
	const struct store *present;
	bool present_is_live; /* it is from a server, and not from a saved state */
	struct coverage coverage, whole_view;
	bool has_gap, is_abridged; /* within the span that it was asked for */
};

void record_free(struct record *r);
void story_free(struct story *s);

/* Sets up @store with the ports as they were at @at, or as they are now if that is 0. */
void story_replay(const struct story *s, int64_t at, struct store *store);
/* The event that had taken the view away at @at, or NULL if none did. */
const struct record *story_blindness(const struct story *s, int64_t at);
const struct record *story_find(const struct story *s, struct event_id id);
/* The last event up to @at that took this port or its host down. */
const struct record *story_last_down(const struct story *s, uint64_t guid, int64_t at);

/* The last failure of one cable of a switch. */
struct trouble {
	const struct record *began, *ended; /* @ended is NULL if it had not, by then */
};

/* Fills in one entry for each port number of the switch that @port is on. */
void story_troubles(const struct story *s, const struct port_status *port, int64_t at,
		    struct trouble troubles[PORT_NUMBERS]);

#endif
