/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out what was true at some time, from the past events and the present state. */
#ifndef IBHERALD_CLIENT_CMD_STORY_H
#define IBHERALD_CLIENT_CMD_STORY_H

#include "client/cmd/coverage.h"
#include "common/model/status.h"

/* A port number is one byte. */
#define PORT_NUMBERS 256

struct record {
	struct event event;
	char *line;
};

struct story {
	struct record *records; /* oldest first */
	size_t count;
	struct port_status *ports; /* as the servers have them now; none without one */
	size_t port_count;
	struct coverage coverage;
};

void story_add(void *story, const struct event *event, const char *line);
void story_free(struct story *s);
/* The ports that @target named at @at, or now if that is 0. The caller frees them. */
struct port_status *story_ports(const struct story *s, const struct target *target, int64_t at,
				size_t *count);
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
