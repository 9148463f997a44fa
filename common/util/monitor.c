/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/util/monitor.h"

void monitor_init(struct monitor *m)
{
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&m->changed, &monotonic);
	pthread_mutex_init(&m->lock, NULL);
}

void monitor_lock(struct monitor *m)
{
	pthread_mutex_lock(&m->lock);
}

void monitor_unlock(struct monitor *m)
{
	pthread_mutex_unlock(&m->lock);
}

void monitor_notify(struct monitor *m)
{
	pthread_cond_broadcast(&m->changed);
}

bool monitor_wait(struct monitor *m, int64_t deadline)
{
	struct timespec until = to_timespec(deadline);

	if (deadline == NEVER)
		return pthread_cond_wait(&m->changed, &m->lock) == 0;
	return pthread_cond_timedwait(&m->changed, &m->lock, &until) == 0;
}
