/* SPDX-License-Identifier: BSD-2-Clause */
/* A lock and a condition, for state that threads share. */
#ifndef IBHERALD_COMMON_UTIL_MONITOR_H
#define IBHERALD_COMMON_UTIL_MONITOR_H

#include <pthread.h>

#include "common/util/base.h"

struct monitor {
	pthread_mutex_t lock;
	pthread_cond_t changed;
};

void monitor_init(struct monitor *m);
void monitor_lock(struct monitor *m);
void monitor_unlock(struct monitor *m);
/* Wakes every thread that is in monitor_wait(). */
void monitor_notify(struct monitor *m);
/* Gives up the lock while it waits. Returns false if @deadline has passed. */
bool monitor_wait(struct monitor *m, int64_t deadline);

#endif
