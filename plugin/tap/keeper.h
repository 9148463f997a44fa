/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread that starts the engine, keeps it going, and sends it what the callbacks could not. */
#ifndef IBHERALD_TAP_KEEPER_H
#define IBHERALD_TAP_KEEPER_H

#include <limits.h>

#include "plugin/proto/supervisor.h"
#include "plugin/tap/log.h"
#include "plugin/tap/observer.h"

struct keeper {
	struct observer *observer;
	struct tap_log *log;
	struct worker worker;

	/* The thread's own. */
	struct supervisor engine;
	char folder[PATH_MAX];
	int engine_fd;
	int heirloom_fd; /* a file in memory that each engine leaves for the next */
	struct letter *info; /* MSG_PLUGIN, of which each engine gets a copy */
};

/* Returns -1 for want of memory, a thread or a descriptor. */
int keeper_start(struct keeper *k, struct observer *observer, struct tap_log *log);
/* Has the engine finish. Returns false if the thread still runs at @deadline. */
bool keeper_stop(struct keeper *k, int64_t deadline);

#endif
