/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A thread for work that may block for ever, on a disk or a name server. It
 * takes no signals, and whoever stops it waits only until a deadline.
 */
#ifndef IBHERALD_COMMON_UTIL_WORKER_H
#define IBHERALD_COMMON_UTIL_WORKER_H

#include "common/util/monitor.h"

struct worker {
	pthread_t thread;
	struct monitor monitor;
	bool stop; /* under the monitor's lock */
};

/* Sets up the monitor and starts the thread. Returns -1 and errno on failure. */
int worker_start(struct worker *w, const char *name, void *(*run)(void *), void *arg);
void worker_ask_stop(struct worker *w);
/* Returns false if the thread still runs. Nothing that it uses may then be freed. */
bool worker_stop(struct worker *w, int64_t deadline);

#endif
