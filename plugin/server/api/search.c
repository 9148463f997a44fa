/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/journal/excerpt.h"
#include "plugin/server/api/listing.h"
#include "plugin/server/api/record.h"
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
	bool is_too_long;
};

static int64_t search_events(struct job *job)
{
	struct search *s = (struct search *)job;
	int folder = history_open_journal(s->set->history);
	struct excerpt *x = excerpt_read(&s->query, folder);
	struct buffer unwritten = { 0 };

	if (x) {
		history_lines_after(s->set->history, excerpt_last_seq(x), &unwritten);
		excerpt_add(x, &unwritten);
		excerpt_finish(x, &s->answer);
	}
	s->answer.failed |= !x;
	close_fd(&folder);
	return 0;
}

static int64_t search_faults(struct job *job)
{
	struct search *s = (struct search *)job;

	s->is_too_long = !record_write_faults(s->set->history, &s->query, &s->answer);
	return 0;
}

static int64_t search_report(struct job *job)
{
	struct search *s = (struct search *)job;

	record_write_report(s->set->history, &s->query, &s->answer);
	return 0;
}

static void finish(struct job *job)
{
	struct search *s = (struct search *)job;

	if (!job->is_cancelled) {
		conn_set_responder(s->conn, NULL, NULL);
		if (s->is_too_long)
			answer_refusal(
				s->conn, 400,
				"that span has over 20,000 faults; ask for a shorter one, or give a filter");
		else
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

void search_open(struct searches *set, struct conn *c, enum search_kind kind, struct parameters *p)
{
	static int64_t (*const works[])(struct job * job) = { [SEARCH_EVENTS] = search_events,
							      [SEARCH_FAULTS] = search_faults,
							      [SEARCH_REPORT] = search_report };
	struct search *s = set->count < SEARCHES_MAX ? calloc(1, sizeof(*s)) : NULL;
	int64_t until = p->has_until ? p->until : clock_wall(), usual_since = until;

	/* A span of faults is open at the end that is not given. */
	if (kind != SEARCH_EVENTS) {
		usual_since = 0;
		until = p->has_until ? p->until : NEVER;
	}
	if (!s) {
		answer_refusal(c, 503,
			       set->count < SEARCHES_MAX ?
				       SHORT_OF_MEMORY :
				       "32 searches of the journal are waiting; try again");
		return;
	}
	*s = (struct search){ .job = { .work = works[kind], .finish = finish },
			      .set = set,
			      .conn = c,
			      .targets = p->filter,
			      .near = p->near };
	s->query = (struct excerpt_query){ p->has_since ? p->since : usual_since, until,
					   &s->targets, &s->near };
	p->filter = p->near = (struct filter){ 0 };
	set->count++;
	conn_set_responder(c, &responder, s);
	jobs_add(set->jobs, &s->job);
}
