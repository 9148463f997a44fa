/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The server's copy of the engine's route map. A question may hold it for long, so the main thread
 * never waits for it: records queue up meanwhile, and whoever next has the map applies them.
 */
#ifndef IBHERALD_PLUGIN_SERVER_FEED_HELD_ROUTES_H
#define IBHERALD_PLUGIN_SERVER_FEED_HELD_ROUTES_H

#include "common/routes/route_map.h"
#include "common/util/buffer.h"
#include "common/util/monitor.h"

struct held_routes {
	struct monitor queue_monitor;
	struct buffer queue;
	pthread_mutex_t map_lock;
	struct route_map map;
};

void held_routes_init(struct held_routes *held);
void held_routes_add(struct held_routes *held, const struct route_record *record);
/* Gives the map, which stays as it is until held_routes_release(). Not for the main thread. */
const struct route_map *held_routes_take(struct held_routes *held);
void held_routes_release(struct held_routes *held);

#endif
