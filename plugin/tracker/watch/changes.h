/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Asks each switch whether any of its links has changed, for as long as no trap can come: while
 * OpenSM routes with its lock held, and while there is no master. Reading PortStateChange takes one
 * probe, where reading the ports takes dozens. Like a trap, the bit only causes reads of the ports.
 * Only an SM clears the bit, so it shows just the first change.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_CHANGES_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_CHANGES_H

#include "plugin/tracker/watch/master.h"
#include "plugin/tracker/watch/traps.h"

/* This watch's share of the probe rate while there is no master, taken from the patrol's. */
#define CHANGES_SHARE 0.07

struct change_watch {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct scheduler *scheduler;
	struct trap_watch *traps;
	const struct master_watch *master;

	bool sm_is_routing;
	int64_t ran_at; /* 0 while it is not asking */
	double turns_due;
	size_t place;
	unsigned int round;
};

/* Returns when it is next due. */
int64_t changes_run(struct change_watch *w);
void changes_take_reply(struct change_watch *w, const struct probe_reply *reply);

#endif
