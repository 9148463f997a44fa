/* SPDX-License-Identifier: BSD-2-Clause */
/* A standby has no traps and no sweeps, so it reads what it takes to see the master's port. */
#ifndef IBHERALD_TRACKER_WATCH_MASTER_H
#define IBHERALD_TRACKER_WATCH_MASTER_H

#include "plugin/tracker/watch/silence.h"

struct master_watch {
	const struct moment *now;
	struct graph *graph;
	struct role_machine *role;
	struct scheduler *scheduler;
	struct host_watch *hosts;
	struct silence_watch *silence;

	int64_t survey_at;
};

/* Takes the role of a standby for the master on port @guid. Returns false if it had that. */
bool master_stand_by(struct master_watch *w, uint64_t guid);
void master_tick(struct master_watch *w);

#endif
