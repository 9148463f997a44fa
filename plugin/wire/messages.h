/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the plugin and its helpers say to each other. All three come from one
 * build, so structs travel as they are; MSG_START proves it.
 */
#ifndef IBHERALD_WIRE_MESSAGES_H
#define IBHERALD_WIRE_MESSAGES_H

#include "plugin/tracker/tracker.h"

#define CHANNEL_FD 3
#define JOURNAL_FD 4
#define ALIVE_INTERVAL (250 * MSEC)
#define CURSORS_MAX (256 * KIB)
#define PROBLEM_LEN 200

enum message_type {
	/* To either helper. */
	MSG_START = 1, /* struct start */
	/* To the prober. */
	MSG_M_KEY, /* uint64_t */
	MSG_PROBE, /* struct probe */
	/* To the server. */
	MSG_SETTINGS, /* a configuration bundle; the first ends the starting state */
	MSG_ROLE, /* struct tracker_summary, with only the role and view */
	MSG_HEALTH, /* struct health */
	MSG_PORT, /* struct port_status */
	MSG_FORGET, /* uint64_t, a port's GUID */
	MSG_EVENT, /* a line */
	MSG_PORT_EVENT, /* struct port_status, then a line */
	/* To and from the server: text that the plugin stores and never reads. */
	MSG_CURSORS,
	/* From the helpers. */
	MSG_ALIVE,
	MSG_REPLY, /* struct probe_reply */
	MSG_VERDICT, /* uint8_t: whether the server took the next settings */
};

struct start {
	char version[32];
	uint32_t layout, run;
	bool journal_fd; /* JOURNAL_FD is the journal's folder */
	uint64_t sm;
	struct event_id origin; /* the last event before this run of OpenSM */
	struct event_id latest; /* the last event before those that follow */
};

struct helper_health {
	bool running;
	int32_t pid;
	uint32_t restarts;
};

struct health {
	struct tracker_summary tracker;
	struct helper_health prober, server;
	char journal_problem[PROBLEM_LEN], config_problem[PROBLEM_LEN];
	uint64_t journal_lost, overflows;
	int64_t longest_callback, started;
};

#define WIRE_LAYOUT \
	((uint32_t)(sizeof(struct health) << 20 ^ sizeof(struct port_status) << 10 ^ \
		    sizeof(struct probe)))

#endif
