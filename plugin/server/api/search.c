/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/journal/excerpt.h"
#include "common/routes/stalls.h"
#include "plugin/server/api/listing.h"
#include "plugin/server/api/past_faults.h"
#include "plugin/server/api/search.h"
#include "plugin/server/api/ways.h"
#include "plugin/server/api/why.h"
#include "plugin/server/feed/item.h"

#define SEARCHES_MAX 32

struct search {
	struct journal_job job;
	struct searches *set;
	struct conn *conn;
	struct filter targets, near;
	struct excerpt_query query;
	size_t limit;
	struct why_query why;
	struct journal_jobs *jobs;
	struct buffer through, answer, refusal;
	bool has_span;
};

static int64_t search_events(struct journal_job *job)
{
	struct search *s = (struct search *)job;

	history_write_excerpt(s->set->history, &s->query, &s->answer);
	return 0;
}

static int64_t search_faults(struct journal_job *job)
{
	struct search *s = (struct search *)job;

	if (!past_write_faults(s->set->history, &s->query, &s->answer))
		buffer_printf(
			&s->refusal,
			"that span has over 20,000 faults; ask for a shorter one, or give a filter");
	return 0;
}

static int64_t search_incidents(struct journal_job *job)
{
	struct search *s = (struct search *)job;

	past_write_incidents(s->set->history, &s->query, s->limit, &s->answer);
	return 0;
}

static int64_t search_why(struct journal_job *job)
{
	struct search *s = (struct search *)job;

	why_write(s->set->history, &s->why, &s->answer, &s->refusal);
	return 0;
}

static int64_t search_path(struct journal_job *job)
{
	struct search *s = (struct search *)job;

	path_write(s->set->history, &s->why, &s->answer, &s->refusal);
	return 0;
}

static int64_t search_routes(struct journal_job *job)
{
	struct search *s = (struct search *)job;
	struct routes_query query = { .is_now = !s->has_span,
				      .from = s->query.from,
				      .until = MIN(s->query.until, clock_wall()),
				      .through_count = s->through.len / sizeof(uint64_t) };

	if (s->through.len)
		memcpy(query.through, s->through.data, s->through.len);
	json_append_line(&s->answer, ways_answer(s->set->history, &s->targets, &query));
	return 0;
}

static int64_t search_congestion(struct journal_job *job)
{
	struct search *s = (struct search *)job;
	struct held_routes *routes = &s->set->history->routes;
	json_t *answer = stalls_of_map(held_routes_take(routes));

	held_routes_release(routes);
	json_append_line(&s->answer, answer);
	return 0;
}

static int64_t search_report(struct journal_job *job)
{
	struct search *s = (struct search *)job;

	past_write_report(s->set->history, &s->query, &s->answer);
	return 0;
}

static void finish(struct journal_job *job)
{
	struct search *s = (struct search *)job;

	if (!job->is_cancelled) {
		conn_set_responder(s->conn, NULL, NULL);
		if (s->refusal.len)
			answer_refusal(s->conn, 400, s->refusal.data);
		else
			answer_whole(s->conn, "application/json", &s->answer);
	}
	s->set->count--;
	filter_free(&s->targets);
	filter_free(&s->near);
	buffer_free(&s->why.text);
	buffer_free(&s->why.other_text);
	buffer_free(&s->through);
	buffer_free(&s->answer);
	buffer_free(&s->refusal);
	free(s);
}

static void cancel(void *arg)
{
	struct search *s = arg;

	journal_jobs_cancel(s->jobs, &s->job);
}

static void ignore(void *arg UNUSED)
{
}

static const struct responder responder = { .on_drained = ignore, .release = cancel };

void search_open(struct searches *set, struct conn *c, enum search_kind kind, struct parameters *p)
{
	static int64_t (*const works[])(struct journal_job * job) = {
		[SEARCH_EVENTS] = search_events,
		[SEARCH_FAULTS] = search_faults,
		[SEARCH_INCIDENTS] = search_incidents,
		[SEARCH_REPORT] = search_report,
		[SEARCH_WHY] = search_why,
		[SEARCH_PATH] = search_path,
		[SEARCH_ROUTES] = search_routes,
		[SEARCH_CONGESTION] = search_congestion,
	};
	struct search *s = set->count < SEARCHES_MAX ? calloc(1, sizeof(*s)) : NULL;
	int64_t until = p->has_until ? p->until : clock_wall(), usual_since = until;

	/* For faults, a missing since or until leaves that end of the span unbounded. */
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
			      .near = p->near,
			      .limit = p->limit,
			      .why = p->why,
			      .through = p->through,
			      .has_span = p->has_since || p->has_until,
			      .jobs = kind >= SEARCH_WHY ? set->why_jobs : set->jobs };
	s->why.is_master = set->engine->health.tracker.view.role == ROLE_MASTER;
	s->why.lacks_counters = !set->engine->health.tracker.probes.counter_interval;
	s->query = (struct excerpt_query){ p->has_since ? p->since : usual_since, until,
					   &s->targets, &s->near };
	p->filter = p->near = (struct filter){ 0 };
	p->why.text = p->why.other_text = p->through = (struct buffer){ 0 };
	set->count++;
	conn_set_responder(c, &responder, s);
	journal_jobs_add(s->jobs, &s->job);
}
