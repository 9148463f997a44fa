/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Judges a host that has stopped answering. It is down only when nothing else
 * explains its silence: not the routes, a sweep, its link, its LID, nor a
 * fault of ours that has silenced many at once.
 */
#ifndef IBHERALD_TRACKER_WATCH_CRASHES_H
#define IBHERALD_TRACKER_WATCH_CRASHES_H

#include "plugin/tracker/watch/answers.h"
#include "plugin/tracker/watch/routes.h"

struct crash_watch {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	const struct sweeps *sweeps;
	struct reach_map *reach;
	struct scheduler *scheduler;
	struct host_watch *hosts;
	struct route_watch *routes;

	int64_t reviewed_at;
};

/* Looks at every host that is awaited, if that is due. */
void crashes_review(struct crash_watch *w);

#endif
