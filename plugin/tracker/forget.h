/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stops listing a node or a cable that is gone: if it is replaced, if an administrator retires it,
 * or if the table is full, but never for its age alone. Its record is kept while there is room, so
 * that its down and up events still alternate if it returns.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_FORGET_H
#define IBHERALD_PLUGIN_TRACKER_FORGET_H

#include "plugin/tracker/announce.h"

struct forgetter {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct scheduler *scheduler;
	struct host_watch *hosts;
	struct counter_watch *counters;
	struct announcer *announcer;

	int64_t tidy_at, search_at;
	struct event_id searched_after; /* the last event before the last search for replacements */
};

void forget_tick(struct forgetter *f);

/* See tracker_retire(). */
bool forget_is_possible(const struct forgetter *f);
bool forget_now(struct forgetter *f, struct link_end end);

#endif
