/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads every port of every switch in turn, while no SM of our own reports their traps. */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_PATROL_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_PATROL_H

#include "plugin/tracker/watch/hosts.h"
#include "plugin/tracker/watch/master.h"

struct patrol {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct scheduler *scheduler;
	const struct master_watch *master;
	const struct host_watch *hosts;

	size_t place; /* the index of the switch whose turn it is */
	unsigned int num, round;
	bool is_small; /* a round with frequent rechecks fits in the shortest time of one */
	double turns_due;
	int64_t ran_at, round_from;
	int64_t until; /* after our SM becomes the master, the patrol goes on until then */
};

/* Asks for the reads that are due, and returns when more will be. */
int64_t patrol_run(struct patrol *p);
/* Its share of the rate while a master answers. A master must allow for a time as a standby. */
double patrol_usual_share(const struct patrol *p);

#endif
