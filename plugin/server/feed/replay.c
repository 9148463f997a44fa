/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/util/base.h"
#include "plugin/server/feed/replay.h"

/* Events a second, for all streams together. */
#define REPLAY_RATE 20000
/* Finding a cursor costs about as much as reading this many events. */
#define JOB_COST 64

struct replay {
	struct journal_job job;
	struct history *history;
	struct feed feed, *original;
	void (*done)(void *arg);
	void *arg;
};

static int64_t load(struct journal_job *job)
{
	struct replay *r = (struct replay *)job;

	feed_load(r->history, &r->feed);
	return (int64_t)MAX(r->feed.count, JOB_COST) * SEC / REPLAY_RATE;
}

static void give_back(struct journal_job *job)
{
	struct replay *r = (struct replay *)job;

	if (job->is_cancelled) {
		feed_free(&r->feed);
	} else {
		*r->original = r->feed;
		r->done(r->arg);
	}
	free(r);
}

struct journal_job *replay_load(struct journal_jobs *jobs, struct history *history,
				struct feed *feed, void (*done)(void *), void *arg)
{
	struct replay *r = malloc(sizeof(*r));

	if (!r)
		return NULL;
	*r = (struct replay){
		{ .work = load, .finish = give_back }, history, *feed, feed, done, arg
	};
	*feed = (struct feed){ .cursor = r->feed.cursor };
	journal_jobs_add(jobs, &r->job);
	return &r->job;
}
