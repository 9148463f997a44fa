/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Asks each switch whether any of its links has changed, for as long as no trap
 * can come: while OpenSM routes with its lock held, and while there is no master.
 * That takes one probe where reading its ports takes dozens. The answer is a
 * hint, as a trap is. Only an SM clears it, so it shows just the first change.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_CHANGES_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_CHANGES_H

#include "plugin/tracker/watch/master.h"
#include "plugin/tracker/watch/traps.h"

/* Its share of the rate while there is no master. The patrol leaves it that. */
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
