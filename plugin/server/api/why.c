/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/trace.h"
#include "common/ask/why.h"
#include "common/util/need.h"
#include "plugin/server/api/ways.h"
#include "plugin/server/api/why.h"
#include "plugin/server/feed/pending_list.h"

/* A copy of what the question needs, as the server's own store goes on changing. */
struct own_snapshot {
	struct snapshot snapshot;
	struct history *history;
	bool is_master;
};

static struct filter filter_of(const char *query)
{
	char *copy = need(strdup(query));
	struct refusal refusal = { 0 };
	struct parameters p;

	parameters_parse(copy, TAKES_FILTERS, &p, &refusal);
	free(copy);
	if (refusal.status)
		filter_free(&p.filter);
	return p.filter;
}

static void load_ports(struct snapshot *s, const char *query)
{
	struct history *h = ((struct own_snapshot *)s)->history;
	struct filter filter = filter_of(query);
	struct port_list ports;

	monitor_lock(&h->monitor);
	need_success(ports_select(&h->store.ports, &filter, PORTS_ALL, &ports));
	monitor_unlock(&h->monitor);
	for (size_t i = 0; i < ports.count; i++) {
		struct port_status status = status_from(ports.records[i]);

		need_success(ports_set(&s->store.ports, &status));
	}
	port_list_free(&ports);
	filter_free(&filter);
}

static void load_links(struct snapshot *s, const char *query)
{
	struct history *h = ((struct own_snapshot *)s)->history;
	struct filter filter = filter_of(query);
	struct pending_list ends = { 0 };

	monitor_lock(&h->monitor);
	need_success(pending_list_fill(&ends, &h->store, LIST_LINKS, &filter));
	for (size_t i = 0; i < ends.count; i++)
		need_success(store_set_link(&s->store, store_link(&h->store, ends.all[i])));
	monitor_unlock(&h->monitor);
	pending_list_free(&ends);
	filter_free(&filter);
}

static uint64_t find_master(struct snapshot *s)
{
	return ((struct own_snapshot *)s)->is_master ? s->engines.sms[0] : 0;
}

static size_t read_history(struct snapshot *s, const struct history_query *q,
			   struct engine_history answers[ENGINES_MAX])
{
	struct history *h = ((struct own_snapshot *)s)->history;
	struct filter targets, near;

	monitor_lock(&h->monitor);
	*answers = (struct engine_history){ .engine_view = history_engine_view(h),
					    .ran_until = h->has_role ? NEVER : 0 };
	monitor_unlock(&h->monitor);
	history_query_filters(q, &targets, &near);
	int64_t now = clock_wall();
	struct excerpt_query query = { q->is_now ? now : q->from, q->is_now ? now : q->until,
				       &targets, &near };

	history_write_excerpt(h, &query, &answers->excerpt);
	filter_free(&targets);
	filter_free(&near);
	return 1;
}

static size_t read_routes(struct snapshot *s, const struct routes_query *q,
			  struct engine_routes answers[ENGINES_MAX])
{
	struct filter ports = peer_filter(q->peer);

	*answers = (struct engine_routes){
		s->engines.sms[0], ways_answer(((struct own_snapshot *)s)->history, &ports, q)
	};
	filter_free(&ports);
	return 1;
}

static void open_snapshot(struct own_snapshot *own, struct history *h, const struct why_query *q)
{
	static const struct snapshot_origin origin = { load_ports, load_links, find_master,
						       read_history, read_routes };
	struct snapshot *s = &own->snapshot;
	int64_t deadline = clock_mono() + WHY_INSPECTION_WAIT;

	snapshot_init(s, &origin);
	own->history = h;
	own->is_master = q->is_master;
	s->is_live = true;
	s->lacks_counters = q->lacks_counters;
	monitor_lock(&h->monitor);
	while (h->has_role && !h->is_inspected && !h->engine_view.lost_for && !h->closed &&
	       clock_mono() < deadline)
		monitor_wait(&h->monitor, deadline);
	sm_set_add(&s->engines, h->engine_view.sm);
	if (!h->is_inspected)
		sm_set_add(&s->uninspected, h->engine_view.sm);
	foreach_stored_switch(sw, &h->store)
		need_success(store_set_switch(&s->store, sw));
	map_foreach(struct stored_finding, finding, &h->store.findings)
		need_success(store_take_finding(&s->store, &finding->event));
	monitor_unlock(&h->monitor);
}

void why_write(struct history *h, const struct why_query *q, struct buffer *out,
	       struct buffer *refusal)
{
	char *word = q->text.data;
	struct why_request request = { .words = &word,
				       .word_count = 1,
				       .text = &q->text,
				       .at = q->at,
				       .around = q->around,
				       .since = q->since.time,
				       .until = q->until.time };
	struct own_snapshot own;

	request_check(&request, "", refusal);
	if (refusal->len)
		return;
	open_snapshot(&own, h, q);
	json_t *answer = why_answer(&request, &own.snapshot, refusal);

	if (answer)
		json_append_line(out, answer);
	snapshot_free(&own.snapshot);
}

void path_write(struct history *h, const struct why_query *q, struct buffer *out,
		struct buffer *refusal)
{
	int64_t deadline = clock_mono() + FRESH_TABLES_WAIT;
	struct trace_end ends[2] = { 0 };
	struct own_snapshot own;

	while (ways_await_tables(h, deadline))
		continue;
	open_snapshot(&own, h, q);
	if (trace_find_end(&ends[0], &own.snapshot, &q->text, refusal) &&
	    trace_find_end(&ends[1], &own.snapshot, &q->other_text, refusal)) {
		json_append_line(out, trace_answer(ends, held_routes_take(&h->routes)));
		held_routes_release(&h->routes);
	}
	analysis_free(&ends[0].analysis);
	analysis_free(&ends[1].analysis);
	snapshot_free(&own.snapshot);
}
