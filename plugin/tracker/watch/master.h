/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Asks our own SM, and the master if that is another, whether they still run.
 * With no SM of our own, it also keeps up a subscription to the master's notices.
 */
#ifndef IBHERALD_TRACKER_WATCH_MASTER_H
#define IBHERALD_TRACKER_WATCH_MASTER_H

#include "plugin/tracker/schedule.h"

struct master_watch {
	const struct moment *now;
	const struct graph *graph;
	struct role_machine *role;
	struct scheduler *scheduler;

	int64_t asked_at;
	int64_t counted_from; /* silence before this is not held against either */
	int64_t own_answered_at;
	int64_t changed_at; /* another became the master */
	int64_t subscribe_at;
	bool forwards_notices; /* one has come from this master, and it has not refused us since */
	bool own_is_master; /* by its last answer */
	bool was_master; /* our role, when our SM fell silent */
};

void master_tick(struct master_watch *w);
void master_take_reply(struct master_watch *w, const struct probe_reply *reply);
/* Our own SM has just shown by other means that it runs, as the master or not. */
void master_note_own_sm(struct master_watch *w, bool is_master);
/* We were not listening, so the silence so far may be our own. */
void master_excuse(struct master_watch *w);
/* Whether the master cannot be counted on to tell of faults: it has missed a probe, or is new. */
bool master_is_late(const struct master_watch *w);

#endif
