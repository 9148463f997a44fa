/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <sys/eventfd.h>

#include "common/util/worker.h"
#include "plugin/server/feed/replay.h"

/* Events a second, for all streams together. */
#define REPLAY_RATE 20000
/* Finding a cursor costs about as much as reading this many events. */
#define JOB_COST 64

struct replay_job {
	TAILQ_ENTRY(replay_job) link;
	struct feed feed, *home; /* @home is NULL once cancelled */
	void (*done)(void *arg);
	void *arg;
	bool started;
};

struct replays {
	struct worker worker;
	struct history *history;
	TAILQ_HEAD(, replay_job) waiting, finished; /* under the lock */
	int fd;
	struct event *event;
};

static void *run(void *arg)
{
	struct replays *r = arg;

	monitor_lock(&r->worker.monitor);
	for (;;) {
		struct replay_job *job = TAILQ_FIRST(&r->waiting);

		if (!job) {
			monitor_wait(&r->worker.monitor, NEVER);
			continue;
		}
		TAILQ_REMOVE(&r->waiting, job, link);
		job->started = true;
		monitor_unlock(&r->worker.monitor);
		int64_t began = clock_mono();

		feed_load(r->history, &job->feed);
		int64_t rest_until =
			began + (int64_t)MAX(job->feed.count, JOB_COST) * SEC / REPLAY_RATE;

		monitor_lock(&r->worker.monitor);
		TAILQ_INSERT_TAIL(&r->finished, job, link);
		eventfd_write(r->fd, 1);
		while (clock_mono() < rest_until)
			monitor_wait(&r->worker.monitor, rest_until);
	}
	return NULL;
}

static void job_free(struct replay_job *job)
{
	feed_free(&job->feed);
	free(job);
}

static void on_finished(evutil_socket_t fd, short what UNUSED, void *arg)
{
	struct replays *r = arg;
	eventfd_t count;

	eventfd_read(fd, &count);
	monitor_lock(&r->worker.monitor);
	struct replay_job *job = TAILQ_FIRST(&r->finished);

	TAILQ_INIT(&r->finished);
	monitor_unlock(&r->worker.monitor);
	for (struct replay_job *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		if (job->home) {
			*job->home = job->feed;
			job->feed = (struct feed){ 0 };
			job->done(job->arg);
		}
		job_free(job);
	}
}

struct replays *replays_start(struct event_base *base, struct history *history)
{
	static struct replays r;

	r.history = history;
	TAILQ_INIT(&r.waiting);
	TAILQ_INIT(&r.finished);
	r.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	r.event = event_new(base, r.fd, EV_READ | EV_PERSIST, on_finished, &r);
	if (r.fd < 0 || !r.event || event_add(r.event, NULL) < 0 ||
	    worker_start(&r.worker, "replay", run, &r) < 0)
		return NULL;
	return &r;
}

struct replay_job *replay_load(struct replays *r, struct feed *feed, void (*done)(void *),
			       void *arg)
{
	struct replay_job *job = malloc(sizeof(*job));

	if (!job)
		return NULL;
	*job = (struct replay_job){ .feed = *feed, .home = feed, .done = done, .arg = arg };
	*feed = (struct feed){ .cursor = job->feed.cursor };
	monitor_lock(&r->worker.monitor);
	TAILQ_INSERT_TAIL(&r->waiting, job, link);
	monitor_notify(&r->worker.monitor);
	monitor_unlock(&r->worker.monitor);
	return job;
}

void replay_cancel(struct replays *r, struct replay_job *job)
{
	monitor_lock(&r->worker.monitor);
	job->home = NULL;
	if (!job->started) {
		TAILQ_REMOVE(&r->waiting, job, link);
		job_free(job);
	}
	monitor_unlock(&r->worker.monitor);
}
