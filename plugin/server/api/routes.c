/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/text.h"
#include "plugin/server/api/listing.h"
#include "plugin/server/api/metrics.h"
#include "plugin/server/api/page.h"
#include "plugin/server/api/port_metrics.h"
#include "plugin/server/api/routes.h"
#include "plugin/server/api/status.h"
#include "plugin/server/api/summary.h"
#include "plugin/server/api/traffic.h"
#include "plugin/server/http/rebinding.h"

static void serve_events(struct route_sources *s, struct answer answer, struct parameters *p)
{
	stream_open(s->streams, answer, p);
}

static void serve_ports(struct route_sources *s, struct answer answer, struct parameters *p)
{
	listing_open(s->history, answer, LIST_PORTS, &p->filter);
}

static void serve_links(struct route_sources *s, struct answer answer, struct parameters *p)
{
	listing_open(s->history, answer, LIST_LINKS, &p->filter);
}

static void serve_switches(struct route_sources *s, struct answer answer, struct parameters *p)
{
	listing_open(s->history, answer, LIST_SWITCHES, &p->filter);
}

static void serve_hosts(struct route_sources *s, struct answer answer, struct parameters *p)
{
	listing_open(s->history, answer, LIST_HOSTS, &p->filter);
}

static void serve_faults(struct route_sources *s, struct answer answer, struct parameters *p)
{
	if (p->has_since || p->has_until)
		search_open(s->searches, answer.conn, SEARCH_FAULTS, p);
	else
		listing_open(s->history, answer, LIST_FAULTS, &p->filter);
}

static void serve_incidents(struct route_sources *s, struct answer answer, struct parameters *p)
{
	struct buffer body = { 0 };

	if (p->has_since || p->has_until) {
		search_open(s->searches, answer.conn, SEARCH_INCIDENTS, p);
		return;
	}
	summary_write(s, p, &body);
	answer_whole(answer.conn, "application/json", &body);
}

static void serve_why(struct route_sources *s, struct answer answer, struct parameters *p)
{
	search_open(s->searches, answer.conn, SEARCH_WHY, p);
}

static void serve_path(struct route_sources *s, struct answer answer, struct parameters *p)
{
	search_open(s->searches, answer.conn, SEARCH_PATH, p);
}

static void serve_routes(struct route_sources *s, struct answer answer, struct parameters *p)
{
	search_open(s->searches, answer.conn, SEARCH_ROUTES, p);
}

static void serve_report(struct route_sources *s, struct answer answer, struct parameters *p)
{
	search_open(s->searches, answer.conn, SEARCH_REPORT, p);
}

static void serve_history(struct route_sources *s, struct answer answer, struct parameters *p)
{
	search_open(s->searches, answer.conn, SEARCH_EVENTS, p);
}

static void serve_status(struct route_sources *s, struct answer answer, struct parameters *p)
{
	struct buffer body = { 0 };

	status_write(s, &p->asker, &body);
	answer_whole(answer.conn, "application/json", &body);
}

static void serve_silences(struct route_sources *s, struct answer answer,
			   struct parameters *p UNUSED)
{
	struct buffer body = { 0 };

	silences_encode(&body, &s->engine->silences);
	answer_whole(answer.conn, "application/json", &body);
}

static void serve_metrics(struct route_sources *s, struct answer answer,
			  struct parameters *p UNUSED)
{
	struct buffer body = { 0 };

	metrics_write(s, &body);
	answer_whole(answer.conn, METRICS_TYPE, &body);
}

static void serve_port_metrics(struct route_sources *s, struct answer answer,
			       struct parameters *p UNUSED)
{
	port_metrics_open(s, answer);
}

static void serve_traffic(struct route_sources *s, struct answer answer, struct parameters *p)
{
	traffic_open(s, answer, p, false);
}

static void serve_hour(struct route_sources *s, struct answer answer, struct parameters *p)
{
	traffic_open(s, answer, p, true);
}

static void serve_congestion(struct route_sources *s, struct answer answer, struct parameters *p)
{
	search_open(s->searches, answer.conn, SEARCH_CONGESTION, p);
}

/* No fault of the fabric fails this, as a restart of ibherald would not mend one. */
static void serve_health(const struct route_sources *s, struct conn *c)
{
	struct buffer body = { 0 };

	if (s->engine->engine_is_stalled) {
		answer_refusal(c, 503, "the engine has stalled");
		return;
	}
	buffer_printf(&body, "ok\n");
	answer_whole(c, "text/plain; charset=utf-8", &body);
}

static const struct route {
	const char *path;
	unsigned int parameter_groups;
	void (*serve)(struct route_sources *s, struct answer answer, struct parameters *p);
} routes[] = {
	{ "/v1/events", TAKES_FILTERS | TAKES_STREAM, serve_events },
	{ "/v1/ports", TAKES_FILTERS, serve_ports },
	{ "/v1/links", TAKES_FILTERS, serve_links },
	{ "/v1/switches", TAKES_FILTERS, serve_switches },
	{ "/v1/hosts", TAKES_FILTERS, serve_hosts },
	{ "/v1/faults", TAKES_FILTERS | TAKES_SPAN, serve_faults },
	{ "/v1/incidents", TAKES_FILTERS | TAKES_SPAN | TAKES_LIMIT, serve_incidents },
	{ "/v1/why", TAKES_QUESTION, serve_why },
	{ "/v1/path", TAKES_ENDS, serve_path },
	{ "/v1/routes", TAKES_FILTERS | TAKES_SPAN | TAKES_THROUGH, serve_routes },
	{ "/v1/traffic", TAKES_FILTERS | TAKES_LIMIT, serve_traffic },
	{ "/v1/traffic/hour", TAKES_FILTERS | TAKES_LIMIT, serve_hour },
	{ "/v1/congestion", 0, serve_congestion },
	{ "/v1/report", TAKES_FILTERS | TAKES_SPAN, serve_report },
	{ "/v1/history", TAKES_FILTERS | TAKES_SPAN | TAKES_NEAR, serve_history },
	{ "/v1/silences", 0, serve_silences },
	{ "/v1/status", 0, serve_status },
	{ "/metrics", 0, serve_metrics },
	{ "/metrics/ports", 0, serve_port_metrics },
};

static void refuse_path(const char *path, struct refusal *refusal)
{
	struct buffer why = { 0 };

	buffer_printf(&why, "is no route; there are /, /healthz");
	for (size_t i = 0; i < ARRAY_LEN(routes); i++)
		buffer_printf(&why, "%s%s", i + 1 < ARRAY_LEN(routes) ? ", " : " and ",
			      routes[i].path);
	refuse_quoting(refusal, 404, path, why.failed ? "is no route" : why.data);
	buffer_free(&why);
}

/* Returns NULL if the request is to be refused. */
static const struct route *find_route(struct request *r, struct parameters *p)
{
	if (r->refusal.status)
		return NULL;
	for (const struct route *route = routes; route < routes + ARRAY_LEN(routes); route++) {
		if (strcasecmp(r->path, route->path) != 0)
			continue;
		parameters_parse(r->query, route->parameter_groups, p, &r->refusal);
		for (const char *name; (name = text_item(&r->asker));)
			asker_add(&p->asker, name);
		return r->refusal.status ? NULL : route;
	}
	refuse_path(r->path, &r->refusal);
	return NULL;
}

void routes_serve(void *sources, struct conn *c, char *head)
{
	struct parameters parameters = { 0 };
	struct request r;

	request_parse(head, &r);
	if (request_may_be_rebound(&r, conn_settings(c))) {
		answer_refusal(
			c, 403,
			"a browser must ask for localhost, this host's name, an IP address or one of names in [server], unless the server has a token_file or TLS");
		return;
	}
	/* The page needs no token: its files hold no data, and it asks the user for the token. */
	if (!r.refusal.status && page_serve(c, r.path))
		return;
	/* Nor does a probe of its health, which learns nothing of the fabric. */
	if (!r.refusal.status && !strcasecmp(r.path, "/healthz")) {
		serve_health(sources, c);
		return;
	}
	if (!conn_authorise(c, r.token)) {
		answer_refusal(c, 401,
			       r.token ? "the token is not in the server's token_file" :
					 "this server needs a token: Authorization: Bearer TOKEN");
		return;
	}
	const struct route *route = find_route(&r, &parameters);

	if (route)
		route->serve(sources, (struct answer){ c, r.chunked }, &parameters);
	else
		answer_refusal(c, r.refusal.status, r.refusal.why);
	parameters_free(&parameters);
}
