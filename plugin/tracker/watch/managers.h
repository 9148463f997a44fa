/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Asks each port that claims to have a subnet manager for that manager's state, and remembers
 * which managers belong to the site.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_MANAGERS_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_MANAGERS_H

#include "plugin/proto/summary.h"
#include "plugin/tracker/watch/master.h"

struct manager_watch {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct scheduler *scheduler;

	struct manager {
		uint64_t guid; /* 0 if this entry is free */
		bool is_expected; /* it was there at the first start, or has waited behind a master
				   */
		bool stands_by;
		uint8_t priority;
		int64_t found_at, asked_at, answered_at;
	} all[MANAGERS_MAX];
	bool has_baseline; /* so a manager that is found from now on is new */
	int64_t searched_at;
};

void managers_tick(struct manager_watch *w);
void managers_take_reply(struct manager_watch *w, const struct probe_reply *reply);
/* A trap has said whether a subnet manager runs on @n. */
void managers_take_trap(struct manager_watch *w, struct node *n, bool has_sm);
/* The fabric has been read, so the managers that were found on a first start are the site's. */
void managers_settle(struct manager_watch *w);
/* Whether each port that claims to have a manager has had the time to answer. */
bool managers_have_been_asked(const struct manager_watch *w);

bool managers_expect(const struct manager_watch *w, uint64_t guid);
struct answering_managers managers_answering(const struct manager_watch *w);
struct known_managers managers_save(const struct manager_watch *w);
void managers_restore(struct manager_watch *w, const struct known_managers *saved);

#endif
