/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A thread for work that may block for ever, on a disk or a name server. It
 * takes no signals, and whoever stops it waits only until a deadline.
 */
#ifndef IBHERALD_COMMON_WORKER_H
#define IBHERALD_COMMON_WORKER_H

#include <pthread.h>

#include "common/base.h"

struct worker {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool stop; /* under @lock */
};

/* Sets up only the lock and the condition, for state that threads share. */
void worker_init(struct worker *w);
int worker_start(struct worker *w, const char *name, void *(*run)(void *), void *arg);
void worker_lock(struct worker *w);
void worker_unlock(struct worker *w);
/* Unlocks, and wakes those in worker_wait(). */
void worker_wake(struct worker *w);
/* With the lock held. Returns false if @deadline has passed. */
bool worker_wait(struct worker *w, int64_t deadline);
void worker_ask_stop(struct worker *w);
/* Returns false if the thread still runs: then leave it all that it uses. */
bool worker_stop(struct worker *w, int64_t deadline);

#endif
