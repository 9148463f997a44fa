/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows the route to a host that does not answer, and the route back, through the forwarding
 * tables as the switches really have them. OpenSM knows only what it wrote.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_ROUTES_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_ROUTES_H

#include "plugin/tracker/watch/hosts.h"

#define TRACES_MAX 16

/* One check of a host's routes. It names nodes by GUID, as a pointer could outlive its node. */
struct trace {
	uint64_t host; /* 0 if this trace is free */
	uint64_t at; /* the node that it has come to */
	int64_t began_at;
	uint32_t token; /* of the read that is in flight, or 0 */
	uint8_t hops;
	bool is_way_back;
};

struct route_watch {
	const struct moment *now;
	const struct graph *graph;
	struct scheduler *scheduler;
	struct host_watch *hosts;

	struct trace traces[TRACES_MAX];
};

/*
 * Whether the routes to @n and back have been found intact since @n stopped answering. If they have
 * not been traced since then, this begins or continues the trace.
 */
bool routes_check(struct route_watch *w, struct node *n);
void routes_take_reply(struct route_watch *w, const struct probe_reply *reply);

#endif
