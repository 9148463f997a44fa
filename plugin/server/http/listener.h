/* SPDX-License-Identifier: BSD-2-Clause */
/* The listening sockets. One that cannot be bound is tried again and again. */
#ifndef IBHERALD_PLUGIN_SERVER_HTTP_LISTENER_H
#define IBHERALD_PLUGIN_SERVER_HTTP_LISTENER_H

#include <event2/event.h>

#include "plugin/server/http/conn.h"

/* The event loop serves a priority only while those before it have nothing to do. */
enum loop_priority { PRIORITY_ENGINE, PRIORITY_CLIENTS, PRIORITY_ACCEPT, PRIORITIES };

struct listener {
	union address address;
	struct event *handle; /* NULL while it cannot be bound */
	int error; /* the errno of the failure to listen, or 0 */
	bool paused;
};

struct listeners {
	struct conns *conns; /* also gives the settings */
	uint64_t sm;
	bool began_as_root;

	struct listener all[LISTEN_MAX];
	size_t count;
};

/* Follows the settings. A socket whose address stays is kept. */
void listeners_update(struct listeners *set);
/* Accepts one connection on each socket however busy the loop is, so that none waits for ever. */
void listeners_admit_one(struct listeners *set);
void listeners_tick(struct listeners *set);
void listeners_close(struct listeners *set);

#endif
