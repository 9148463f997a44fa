/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/need.h"
#include "plugin/server/feed/held_routes.h"

void held_routes_init(struct held_routes *held)
{
	monitor_init(&held->queue_monitor);
	pthread_mutex_init(&held->map_lock, NULL);
}

/* The caller has the map. */
static void apply_queue(struct held_routes *held)
{
	struct buffer queue = { 0 };
	struct route_record record;

	monitor_lock(&held->queue_monitor);
	buffer_move(&queue, &held->queue);
	monitor_unlock(&held->queue_monitor);
	for (size_t at = 0; at < queue.len; at += sizeof(record)) {
		memcpy(&record, queue.data + at, sizeof(record));
		need_success(route_map_apply(&held->map, &record));
	}
	buffer_free(&queue);
}

void held_routes_add(struct held_routes *held, const struct route_record *record)
{
	monitor_lock(&held->queue_monitor);
	need_success(buffer_add(&held->queue, record, sizeof(*record)));
	monitor_unlock(&held->queue_monitor);
	if (pthread_mutex_trylock(&held->map_lock) != 0)
		return;
	apply_queue(held);
	held_routes_release(held);
}

const struct route_map *held_routes_take(struct held_routes *held)
{
	pthread_mutex_lock(&held->map_lock);
	apply_queue(held);
	return &held->map;
}

void held_routes_release(struct held_routes *held)
{
	pthread_mutex_unlock(&held->map_lock);
}
