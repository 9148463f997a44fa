/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <signal.h>

#include "common/util/worker.h"

int worker_start(struct worker *w, const char *name, void *(*run)(void *), void *arg)
{
	pthread_attr_t attr;
	sigset_t all, old;

	monitor_init(&w->monitor);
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

void worker_ask_stop(struct worker *w)
{
	monitor_lock(&w->monitor);
	w->stop = true;
	monitor_notify(&w->monitor);
	monitor_unlock(&w->monitor);
}

bool worker_stop(struct worker *w, int64_t deadline)
{
	struct timespec until = to_timespec(clock_wall() + (deadline - clock_mono()));

	worker_ask_stop(w);
	return !pthread_timedjoin_np(w->thread, NULL, &until);
}
