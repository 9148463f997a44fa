/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/text.h"
#include "plugin/server/api/listing.h"
#include "plugin/server/api/metrics.h"
#include "plugin/server/api/page.h"
#include "plugin/server/api/routes.h"
#include "plugin/server/api/status.h"
#include "plugin/server/http/rebinding.h"

static void serve_events(struct sources *s, struct answer answer, struct parameters *p)
{
	stream_open(s->streams, answer, p);
}

static void serve_ports(struct sources *s, struct answer answer, struct parameters *p)
{
	listing_open(s->history, answer, LIST_PORTS, &p->filter);
}

static void serve_links(struct sources *s, struct answer answer, struct parameters *p)
{
	listing_open(s->history, answer, LIST_LINKS, &p->filter);
}

static void serve_switches(struct sources *s, struct answer answer, struct parameters *p)
{
	listing_open(s->history, answer, LIST_SWITCHES, &p->filter);
}

static void serve_hosts(struct sources *s, struct answer answer, struct parameters *p)
{
	listing_open(s->history, answer, LIST_HOSTS, &p->filter);
}

static void serve_faults(struct sources *s, struct answer answer, struct parameters *p)
{
	if (p->has_since || p->has_until)
		search_open(s->searches, answer.conn, SEARCH_FAULTS, p);
	else
		listing_open(s->history, answer, LIST_FAULTS, &p->filter);
}

static void serve_report(struct sources *s, struct answer answer, struct parameters *p)
{
	search_open(s->searches, answer.conn, SEARCH_REPORT, p);
}

static void serve_history(struct sources *s, struct answer answer, struct parameters *p)
{
	search_open(s->searches, answer.conn, SEARCH_EVENTS, p);
}

static void serve_status(struct sources *s, struct answer answer, struct parameters *p)
{
	struct buffer body = { 0 };

	status_write(s, &p->asker, &body);
	answer_whole(answer.conn, "application/json", &body);
}

static void serve_silences(struct sources *s, struct answer answer, struct parameters *p UNUSED)
{
	struct buffer body = { 0 };

	silences_encode(&body, &s->news->silences);
	answer_whole(answer.conn, "application/json", &body);
}

static void serve_metrics(struct sources *s, struct answer answer, struct parameters *p UNUSED)
{
	struct buffer body = { 0 };

	metrics_write(s, &body);
	answer_whole(answer.conn, "text/plain; version=0.0.4; charset=utf-8", &body);
}

static const struct route {
	const char *path;
	unsigned int parameter_groups;
	void (*serve)(struct sources *s, struct answer answer, struct parameters *p);
} routes[] = {
	{ "/v1/events", TAKES_FILTERS | TAKES_STREAM, serve_events },
	{ "/v1/ports", TAKES_FILTERS, serve_ports },
	{ "/v1/links", TAKES_FILTERS, serve_links },
	{ "/v1/switches", TAKES_FILTERS, serve_switches },
	{ "/v1/hosts", TAKES_FILTERS, serve_hosts },
	{ "/v1/faults", TAKES_FILTERS | TAKES_SPAN, serve_faults },
	{ "/v1/report", TAKES_FILTERS | TAKES_SPAN, serve_report },
	{ "/v1/history", TAKES_FILTERS | TAKES_SPAN | TAKES_NEAR, serve_history },
	{ "/v1/silences", 0, serve_silences },
	{ "/v1/status", 0, serve_status },
	{ "/metrics", 0, serve_metrics },
};

static void refuse_path(const char *path, struct refusal *refusal)
{
	struct buffer why = { 0 };

	buffer_printf(&why, "is no route; there are /");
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
	if (conn_is_unguarded(c) && request_may_be_rebound(&r)) {
		answer_refusal(
			c, 403,
			"a browser must ask for localhost, this host's name or an IP address, unless the server has a token_file or TLS");
		return;
	}
	/* The page says nothing of the fabric, and is what asks for the token. */
	if (!r.refusal.status && page_serve(c, r.path))
		return;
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
	filter_free(&parameters.filter);
	filter_free(&parameters.near);
}
