/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/journal/excerpt.h"
#include "plugin/server/api/listing.h"
#include "plugin/server/api/search.h"
#include "plugin/server/feed/item.h"

#define SEARCHES_MAX 32

struct search {
	struct job job;
	struct searches *set;
	struct conn *conn;
	struct filter targets, near;
	struct excerpt_query query;
	struct buffer answer;
};

/* The disk is a moment behind, or has failed. */
static void add_unwritten(struct history *h, struct excerpt *x)
{
	struct buffer lines = { 0 };

	monitor_lock(&h->monitor);
	uint64_t place = h->end;

	while (place > h->first && history_at(h, place - 1)->id.seq > excerpt_last_seq(x))
		place--;
	for (; place < h->end; place++) {
		const struct item *item = history_at(h, place);

		if (!item->note && item->id.run == h->run)
			buffer_add(&lines, item->line, item->len);
	}
	monitor_unlock(&h->monitor);
	excerpt_add(x, &lines);
}

static int64_t search(struct job *job)
{
	struct search *s = (struct search *)job;
	int folder = history_open_journal(s->set->history);
	struct excerpt *x = excerpt_read(&s->query, folder);

	if (x) {
		add_unwritten(s->set->history, x);
		excerpt_finish(x, &s->answer);
	}
	s->answer.failed |= !x;
	close_fd(&folder);
	return 0;
}

static void finish(struct job *job)
{
	struct search *s = (struct search *)job;

	if (!job->is_cancelled) {
		conn_set_responder(s->conn, NULL, NULL);
		answer_whole(s->conn, "application/json", &s->answer);
	}
	s->set->count--;
	filter_free(&s->targets);
	filter_free(&s->near);
	buffer_free(&s->answer);
	free(s);
}

static void cancel(void *arg)
{
	struct search *s = arg;

	jobs_cancel(s->set->jobs, &s->job);
}

static void ignore(void *arg UNUSED)
{
}

static const struct responder responder = { .on_drained = ignore, .release = cancel };

void search_open(struct searches *set, struct conn *c, struct parameters *p)
{
	struct search *s = set->count < SEARCHES_MAX ? calloc(1, sizeof(*s)) : NULL;
	int64_t until = p->has_until ? p->until : clock_wall();

	if (!s) {
		answer_refusal(c, 503,
			       set->count < SEARCHES_MAX ?
				       SHORT_OF_MEMORY :
				       "32 searches of the journal are waiting; try again");
		return;
	}
	*s = (struct search){ .job = { .work = search, .finish = finish },
			      .set = set,
			      .conn = c,
			      .targets = p->filter,
			      .near = p->near };
	s->query = (struct excerpt_query){ p->has_since ? p->since : until, until, &s->targets,
					   &s->near };
	p->filter = p->near = (struct filter){ 0 };
	set->count++;
	conn_set_responder(c, &responder, s);
	jobs_add(set->jobs, &s->job);
}
