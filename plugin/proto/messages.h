/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The messages between the processes: from the tap to the engine, and between the engine and its
 * prober and its server. All come from one build, which a child checks in MSG_START, so structs are
 * sent byte for byte.
 */
#ifndef IBHERALD_PLUGIN_PROTO_MESSAGES_H
#define IBHERALD_PLUGIN_PROTO_MESSAGES_H

#include "common/model/store/status.h"
#include "plugin/proto/summary.h"
#include "plugin/proto/sweep.h"

/* A child finds its channel under this number, and whatever else it is given under the next. */
#define CHANNEL_FD 3
#define PASSED_FD 4
#define ALIVE_INTERVAL (250 * MSEC)
/*
 * The tap replaces an engine that has been quiet for less than this, unless OpenSM is frozen too.
 */
#define ENGINE_QUIET_MAX (4 * SEC)
#define CURSORS_MAX (256 * KIB)
/* The server gets this if the saved cursors cannot be read. Empty text means none were saved. */
#define CURSORS_UNREADABLE "unreadable\n"
#define PROBLEM_LEN 200
/* The status warns this long of a file that was found damaged at the start. */
#define DAMAGE_WARNING_TIME (600 * SEC)

enum message_type {
	/* Between any parent and its child. */
	MSG_START = 1, /* struct start; the first that a child gets */
	MSG_ALIVE, /* from the child, once every ALIVE_INTERVAL */

	/* From the tap to the engine. */
	MSG_PLUGIN, /* struct plugin_info, then OpenSM's event_plugin_options; it comes second */
	MSG_FACTS, /* struct sm_facts */
	MSG_NOTICE, /* struct notice */
	MSG_SWEEP_START,
	MSG_SWEEP, /* struct sweep, then its nodes and its ports */
	MSG_ALIASES, /* every struct alias that the master has */
	MSG_STOP, /* OpenSM is exiting; a channel that just ends means that it has died */

	/* Between the engine and the prober. */
	MSG_WINDOW, /* uint64_t: how many link probes may be in flight */
	MSG_PROBE, /* struct probe */
	MSG_REPLY, /* struct probe_reply; the prober also sends MSG_NOTICE */
	MSG_VIRTUAL_FUNCTION, /* from the prober: its port is one */

	/* From the engine to the server. */
	MSG_HISTORY, /* struct history_start; it comes second */
	MSG_SETTINGS, /* a configuration bundle; the first ends the starting state */
	MSG_SUMMARY, /* struct summary, which is also part of MSG_HEALTH */
	MSG_HEALTH, /* struct health */
	MSG_EVENT, /* a line */
	MSG_PORT_EVENT, /* as MSG_PORT, then struct event and its line */
	MSG_PORT, /* see entry.h */
	MSG_LINK, /* struct link_status */
	MSG_SWITCH, /* struct switch_status */
	MSG_FINDING, /* the struct event that began an open one */
	MSG_ROUTES, /* struct route_record */
	MSG_TRAFFIC, /* struct traffic_reading */
	MSG_FORGET_NODE, /* uint64_t, the GUID of a port or a switch */
	MSG_FORGET_LINK, /* struct link_end */
	MSG_SILENCES, /* all of them, as silences_encode() gives them */
	MSG_RESUMED, /* the engine has handled MSG_STALLED, and sent every entry again */

	/* From the server to the engine. */
	MSG_SETTINGS_RESULT, /* uint8_t: whether the server accepted a MSG_SETTINGS; one for each */
	MSG_STALLED, /* int64_t: the server calls the view lost; it last heard the engine then */
	MSG_CURSORS, /* text that the engine stores and never reads; a new server gets it back */
};

struct message_header {
	uint32_t type;
	uint32_t len; /* of the payload that follows */
};

struct start {
	char version[32];
	uint64_t layout;
	uint64_t sm; /* the GUID of the local port */
	uint32_t restarts; /* how many such children came before this one */
	bool has_passed_fd;
};

struct plugin_info {
	int64_t started; /* by the wall clock */
	bool has_opensm; /* ibheraldd has none, and sends the configuration's path as the options */
};

/* What OpenSM reports no event for, and the tap's own counts. */
struct sm_facts {
	uint64_t master; /* the port of the master for which OpenSM stands by */
	uint64_t m_key;
	bool standby;
	bool is_routing; /* OpenSM computes routes with its lock held, and passes on no trap */
	uint64_t observations_lost;
	int64_t longest_callback;
};

struct history_start {
	uint32_t run;
	struct event_id origin; /* the last event before this run of the engine */
	struct event_id latest; /* the last event before those that follow */
};

struct process_health {
	bool running;
	int32_t pid;
	uint32_t restarts;
};

struct health {
	struct summary tracker;
	struct process_health engine, prober, server;
	char journal_problem[PROBLEM_LEN], config_problem[PROBLEM_LEN], state_problem[PROBLEM_LEN];
	char key_problem[2 * PROBLEM_LEN];
	bool is_on_virtual_function;
	uint64_t journal_lost, observations_lost;
	int64_t longest_callback, started;
};

/* Two builds of one version may differ, and then most likely in one of these sizes. */
#define MESSAGE_LAYOUT \
	((uint64_t)sizeof(struct health) << 48 | (uint64_t)sizeof(struct port_status) << 32 | \
	 sizeof(struct sweep_node) << 16 | sizeof(struct probe))

#endif
