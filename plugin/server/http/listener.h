/* SPDX-License-Identifier: BSD-2-Clause */
/* The listening sockets. One that cannot be bound is tried again and again. */
#ifndef IBHERALD_SERVER_HTTP_LISTENER_H
#define IBHERALD_SERVER_HTTP_LISTENER_H

#include <event2/event.h>

#include "plugin/server/http/conn.h"

/* The loop turns to one of these only while those before it have nothing to do. */
enum loop_priority { PRIORITY_ENGINE, PRIORITY_CLIENTS, PRIORITY_NEWCOMERS, PRIORITIES };

struct listener {
	union address address;
	struct event *handle; /* NULL while it cannot be bound */
	int error; /* the errno for that */
	bool paused;
};

struct listeners {
	struct conns *conns; /* it has the settings too */
	uint64_t sm;
	bool began_as_root;

	struct listener all[LISTEN_MAX];
	size_t count;
};

/* Follows the settings. A socket whose address stays is kept. */
void listeners_update(struct listeners *set);
/* Lets one in however busy the loop is, so that none waits for ever. */
void listeners_admit_one(struct listeners *set);
void listeners_tick(struct listeners *set);
void listeners_close(struct listeners *set);

#endif
