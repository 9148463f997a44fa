/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Ends the listing of what has long been gone. Its record is kept much longer,
 * so that down and up still alternate if it returns.
 */
#ifndef IBHERALD_TRACKER_FORGET_H
#define IBHERALD_TRACKER_FORGET_H

#include "plugin/tracker/announce.h"

struct forgetter {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct scheduler *scheduler;
	struct host_watch *hosts;
	struct counter_watch *counters;
	struct announcer *announcer;

	int64_t due_at;
};

void forget_tick(struct forgetter *f);

/* See tracker_retire(). */
bool forget_is_possible(const struct forgetter *f);
bool forget_now(struct forgetter *f, struct link_end end);

#endif
