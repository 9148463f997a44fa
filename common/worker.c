/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <signal.h>

#include "common/worker.h"

void worker_init(struct worker *w)
{
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&w->changed, &monotonic);
	pthread_mutex_init(&w->lock, NULL);
}

int worker_start(struct worker *w, const char *name, void *(*run)(void *), void *arg)
{
	pthread_attr_t attr;
	sigset_t all, old;

	worker_init(w);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 512 * KIB);

	/* OpenSM exits promptly only if its main thread gets the SIGTERM. */
	sigfillset(&all);
	sigdelset(&all, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	int error = pthread_create(&w->thread, &attr, run, arg);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attr);
	if (!error)
		pthread_setname_np(w->thread, name);
	errno = error;
	return error ? -1 : 0;
}

void worker_lock(struct worker *w)
{
	pthread_mutex_lock(&w->lock);
}

void worker_unlock(struct worker *w)
{
	pthread_mutex_unlock(&w->lock);
}

void worker_wake(struct worker *w)
{
	pthread_cond_broadcast(&w->changed);
	pthread_mutex_unlock(&w->lock);
}

bool worker_wait(struct worker *w, int64_t deadline)
{
	struct timespec until = to_timespec(deadline);

	if (deadline == NEVER)
		return !pthread_cond_wait(&w->changed, &w->lock);
	return !pthread_cond_timedwait(&w->changed, &w->lock, &until);
}

void worker_ask_stop(struct worker *w)
{
	worker_lock(w);
	w->stop = true;
	worker_wake(w);
}

bool worker_stop(struct worker *w, int64_t deadline)
{
	struct timespec until = to_timespec(clock_wall() + (deadline - clock_mono()));

	worker_ask_stop(w);
	return !pthread_timedjoin_np(w->thread, NULL, &until);
}
