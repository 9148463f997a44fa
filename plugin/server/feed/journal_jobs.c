/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <sys/eventfd.h>

#include "common/util/base.h"
#include "common/util/worker.h"
#include "plugin/server/feed/journal_jobs.h"

struct journal_jobs {
	struct worker worker;
	TAILQ_HEAD(, journal_job) waiting, finished; /* under the lock */
	int fd;
	struct event *event;
};

static void *run(void *arg)
{
	struct journal_jobs *jobs = arg;

	monitor_lock(&jobs->worker.monitor);
	for (;;) {
		struct journal_job *job = TAILQ_FIRST(&jobs->waiting);

		if (!job) {
			monitor_wait(&jobs->worker.monitor, NEVER);
			continue;
		}
		TAILQ_REMOVE(&jobs->waiting, job, link);
		job->is_started = true;
		monitor_unlock(&jobs->worker.monitor);
		int64_t rest_until = clock_mono();

		rest_until += job->work(job);
		monitor_lock(&jobs->worker.monitor);
		TAILQ_INSERT_TAIL(&jobs->finished, job, link);
		eventfd_write(jobs->fd, 1);
		while (clock_mono() < rest_until)
			monitor_wait(&jobs->worker.monitor, rest_until);
	}
	return NULL;
}

static void on_finished(evutil_socket_t fd, short what UNUSED, void *arg)
{
	struct journal_jobs *jobs = arg;
	eventfd_t count;

	eventfd_read(fd, &count);
	monitor_lock(&jobs->worker.monitor);
	struct journal_job *job = TAILQ_FIRST(&jobs->finished);

	TAILQ_INIT(&jobs->finished);
	monitor_unlock(&jobs->worker.monitor);
	for (struct journal_job *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		job->finish(job);
	}
}

struct journal_jobs *journal_jobs_start(struct event_base *base, const char *name)
{
	struct journal_jobs *jobs = calloc(1, sizeof(*jobs));

	if (!jobs)
		return NULL;
	TAILQ_INIT(&jobs->waiting);
	TAILQ_INIT(&jobs->finished);
	jobs->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	jobs->event = event_new(base, jobs->fd, EV_READ | EV_PERSIST, on_finished, jobs);
	if (jobs->fd >= 0 && jobs->event && event_add(jobs->event, NULL) == 0 &&
	    worker_start(&jobs->worker, name, run, jobs) == 0)
		return jobs;
	if (jobs->event)
		event_free(jobs->event);
	close_fd(&jobs->fd);
	free(jobs);
	return NULL;
}

void journal_jobs_add(struct journal_jobs *jobs, struct journal_job *job)
{
	monitor_lock(&jobs->worker.monitor);
	TAILQ_INSERT_TAIL(&jobs->waiting, job, link);
	monitor_notify(&jobs->worker.monitor);
	monitor_unlock(&jobs->worker.monitor);
}

void journal_jobs_cancel(struct journal_jobs *jobs, struct journal_job *job)
{
	monitor_lock(&jobs->worker.monitor);
	bool is_waiting = !job->is_started;

	job->is_cancelled = true;
	if (is_waiting)
		TAILQ_REMOVE(&jobs->waiting, job, link);
	monitor_unlock(&jobs->worker.monitor);
	if (is_waiting)
		job->finish(job);
}
