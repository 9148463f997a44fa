/* SPDX-License-Identifier: BSD-2-Clause */
#include <math.h>
#include <stdlib.h>

#include "common/model/json.h"
#include "plugin/server/api/traffic.h"
#include "plugin/server/http/sliced.h"

struct direction {
	struct link_end end; /* from which it leaves */
	struct traffic_load load;
	bool is_chosen;
};

struct traffic_listing {
	struct sliced_answer sliced;
	const struct history *history;
	int64_t interval;
	bool is_read, with_hour;
	struct direction *all;
	size_t count, next, sent;
};

static const struct port_traffic *traffic_at(const struct traffic_listing *l, struct link_end end,
					     int64_t since)
{
	return traffic_of_port(map_get(&l->history->traffic.nodes, end.guid), end.num, since);
}

static int compare_shares(float a, float b)
{
	return (b > a) - (b < a);
}

static int by_load(const void *x, const void *y)
{
	const struct direction *a = x, *b = y;

	return compare_shares(a->load.busy, b->load.busy)	 ?:
		       compare_numbers(a->end.guid, b->end.guid) ?:
								   a->end.num - b->end.num;
}

static int by_waiting(const void *x, const void *y)
{
	const struct direction *a = x, *b = y;

	return compare_shares(a->load.discards, b->load.discards) ?:
		       compare_shares(a->load.waiting, b->load.waiting);
}

static void add_cable(struct traffic_listing *l, const struct link_status *link)
{
	int64_t since = traffic_fresh_since(l->interval);
	struct link_view view;
	bool is_up = link_view_of(&l->history->store, link, &view) && view.state == STATE_UP;

	for (int i = 0; (is_up || l->with_hour) && i < 2; i++) {
		const struct port_traffic *port = is_up ? traffic_at(l, link->end[i], since) : NULL;

		l->all[l->count++] = (struct direction){
			link->end[i], port ? port->load : (struct traffic_load){ -1, -1, -1 }, false
		};
	}
}

static bool choose(struct traffic_listing *l, const struct filter *filter, size_t limit)
{
	const struct store *store = &l->history->store;
	struct pending_list cables = { 0 };

	if (pending_list_fill(&cables, store, LIST_LINKS, filter) == 0)
		l->all = calloc(2 * cables.count + 1, sizeof(*l->all));
	for (size_t i = 0; l->all && l->is_read && i < cables.count; i++)
		add_cable(l, store_link(store, cables.all[i]));
	pending_list_free(&cables);
	if (!l->all)
		return false;
	if (limit < l->count)
		qsort(l->all, l->count, sizeof(*l->all), by_waiting);
	for (size_t i = 0; i < MIN(limit, l->count); i++)
		l->all[i].is_chosen = l->all[i].load.waiting > 0 || l->all[i].load.discards > 0;
	qsort(l->all, l->count, sizeof(*l->all), by_load);
	for (size_t i = 0; i < MIN(limit, l->count); i++)
		l->all[i].is_chosen = true;
	return true;
}

static json_t *json_measure(double value)
{
	return value < 0 ? json_null() : json_real(round(value * 10000) / 10000);
}

static json_t *json_hour(const struct port_traffic *port, bool of_waiting)
{
	json_t *samples = json_array();
	int64_t now = clock_mono();

	for (int ago = MINUTES_KEPT - 1; ago >= 0; ago--) {
		int minute = port ? traffic_minute(port, now, ago) : -1;
		int percent =
			minute < 0 ? NO_SAMPLE : (of_waiting ? port->waiting : port->busy)[minute];

		json_array_append_new(samples,
				      json_measure(percent == NO_SAMPLE ? -1 : percent / 100.0));
	}
	return samples;
}

static json_t *json_end(const struct port *port)
{
	return json_pack("{ss ss* so so si}", "name", port->name, "host",
			 *port->host ? port->host : NULL, "guid", json_guid(port->guid),
			 "node_guid", json_guid(port->node_guid), "num", port->num);
}

static json_t *json_direction(const struct traffic_listing *l, const struct direction *d,
			      const struct link_view *view)
{
	const struct port_traffic *port = traffic_at(l, d->end, 0);
	int from = !link_end_equal(view->link->end[0], d->end);
	json_t *entry = json_pack(
		"{so so so so so so so*}", "from", json_end(&view->ends[from]), "to",
		json_end(&view->ends[!from]), "utilisation", json_measure(d->load.busy), "gbits",
		json_measure(d->load.busy < 0 ?
				     -1 :
				     d->load.busy * (double)rate_in_mbits(view->link->rate) / 1000),
		"waiting", json_measure(d->load.waiting), "discards",
		json_measure(d->load.discards), "read_at", port ? json_time(port->read_at) : NULL);

	json_merge(entry, json_rate(view->link->rate));
	if (l->with_hour)
		json_merge(entry,
			   json_pack("{s{so so}}", "hour", "utilisation", json_hour(port, false),
				     "waiting", json_hour(port, true)));
	return entry;
}

static bool write_next(struct sliced_answer *sliced, struct buffer *out)
{
	struct traffic_listing *l = (struct traffic_listing *)sliced;
	const struct store *store = &l->history->store;
	struct link_view view;

	if (!l->next)
		buffer_printf(out, "{\"read\":%s,\"interval_ms\":%lld,\"traffic\":[",
			      l->is_read ? "true" : "false", (long long)(l->interval / MSEC));
	if (l->next == l->count) {
		buffer_add(out, "]}\n", 3);
		return false;
	}
	const struct direction *d = &l->all[l->next++];
	const struct link_status *link = d->is_chosen ? store_link(store, d->end) : NULL;

	if (!link || !link_view_of(store, link, &view))
		return true;
	if (l->sent++)
		buffer_add(out, ",\n", 2);
	json_append(out, json_direction(l, d, &view));
	return true;
}

static void release(struct sliced_answer *sliced)
{
	free(((struct traffic_listing *)sliced)->all);
	free(sliced);
}

void traffic_open(const struct route_sources *s, struct answer answer, const struct parameters *p,
		  bool with_hour)
{
	const struct probe_counts *probes = &s->engine->health.tracker.probes;
	struct traffic_listing *l = calloc(1, sizeof(*l));

	if (!l) {
		answer_refusal(answer.conn, 503, SHORT_OF_MEMORY);
		return;
	}
	*l = (struct traffic_listing){ { answer, write_next, release },
				       s->history,
				       probes->counter_interval,
				       probes->reads_traffic,
				       .with_hour = with_hour };
	bool is_ready = choose(l, &p->filter, p->has_limit ? p->limit : SIZE_MAX);

	sliced_answer_begin(&l->sliced, is_ready, l->count * sizeof(*l->all), "application/json");
}
