/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Asks our own SM, and the master if that is another, whether they still run.
 * With no SM of our own, it also keeps up a subscription to the master's notices.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_MASTER_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_MASTER_H

#include "plugin/tracker/schedule.h"

/* Who an SMInfo probe was sent to: our own SM, the master, or one that watch/managers.c asks. */
enum sm_probe_tag { OWN_SM, OTHER_SM, ANY_SM };

struct master_watch {
	const struct moment *now;
	const struct graph *graph;
	struct role_machine *role;
	struct scheduler *scheduler;

	int64_t asked_at;
	int64_t counted_from; /* neither SM is blamed for missing answers before this */
	int64_t own_answered_at;
	int64_t own_master_from; /* since when our SM has called itself the master; or 0 */
	int64_t changed_at; /* when another SM became the master */
	int64_t subscribe_at;
	bool forwards_notices; /* a notice has come, and the master has not refused us since */
	bool own_is_master; /* by its last answer */
	bool was_master; /* our role when our SM stopped answering */
};

void master_tick(struct master_watch *w);
void master_take_reply(struct master_watch *w, const struct probe_reply *reply);
/* Our own SM has just shown by other means that it runs, as the master or not. */
void master_note_own_sm(struct master_watch *w, bool is_master);
/* Replies could not be received for a while, so the wait for the SMs' answers starts again. */
void master_restart_timeouts(struct master_watch *w);
/* Whether the master cannot be counted on to tell of faults: it has missed a probe, or is new. */
bool master_is_late(const struct master_watch *w);

#endif
