/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the silences, and carries out what "ibherald silence" and "ibherald forget" ask. */
#ifndef IBHERALD_ENGINE_PLANNER_H
#define IBHERALD_ENGINE_PLANNER_H

#include "common/model/silences.h"
#include "plugin/engine/helper.h"
#include "plugin/engine/recorder.h"

struct planner {
	struct tracker *tracker;
	struct recorder *recorder; /* it has the silences */
	struct helper *server;
	int listener, caller; /* each -1 while there is none */
	int64_t caller_leaves_at;
};

/* Begins and ends the silences that are due, and answers a waiting command. It never blocks. */
void planner_run(struct planner *p, struct moment now);
void planner_tell_server(struct planner *p);

#endif
