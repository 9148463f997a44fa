/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Judges a host that has stopped answering. It is down only when nothing else explains the
 * unanswered probes: not the routes, a sweep, its link or its LID, nor a fault on our side that
 * keeps many hosts from answering at once.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_CRASHES_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_CRASHES_H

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

/* Judges every host that has an unanswered probe, if a review is due. */
void crashes_review(struct crash_watch *w);

#endif
