/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/routes.h"

/* A trace that takes longer than this is dropped, to make room for others. */
#define TRACE_TIME_MAX (3 * SEC)

static const struct node *destination_of(const struct route_watch *w, const struct trace *t,
					 const struct node *host)
{
	return t->is_way_back ? w->graph->root : host;
}

/* @misrouting is the switch at which the route breaks, or NULL if both are whole. */
static void finish(struct route_watch *w, struct trace *t, struct node *host,
		   const struct node *misrouting)
{
	t->host = 0;
	host->host.route_checked_at = t->began_at;
	host->host.route_is_broken = misrouting != NULL;
	if (misrouting)
		w->hosts->misrouting_switch = peer_from(&misrouting->port, 0);
}

/* An end port has no table, so what it sends begins at the other end of its cable. */
static uint64_t first_hop(const struct node *n)
{
	if (is_switch(n))
		return n->port.guid;
	return own_cable(n) ? far_end(own_cable(n), n)->node->port.guid : 0;
}

static void continue_trace(struct route_watch *w, struct trace *t, struct node *host)
{
	if (!t->is_way_back && t->at == host->port.guid) {
		t->is_way_back = true;
		t->at = first_hop(host);
		t->hops = 0;
	}
	const struct node *at = graph_find(w->graph, t->at), *to = destination_of(w, t, host);

	if (at == to)
		finish(w, t, host, NULL);
	else if (at && is_switch(at))
		t->token = schedule_route_read(w->scheduler, at, to->port.lid);
}

/* Follows the forwarding table entry of @sw, which names its port @num. */
static void follow_entry(struct route_watch *w, struct trace *t, struct node *host,
			 const struct node *sw, uint8_t num)
{
	struct cable *c = num < slot_count(sw) ? sw->slots[num].cable : NULL;
	const struct node *next = c && c->state == LINK_UP ? far_end(c, sw)->node : NULL;

	/* A route that is longer than any can be is a loop. */
	if (!next || (!is_switch(next) && next != destination_of(w, t, host)) ||
	    t->hops == HOPS_MAX) {
		finish(w, t, host, sw);
	} else if (joins_switches(c) && c->read_at < host->host.unexplained_from) {
		/* The cable is read first, and the table entry is then read again. */
		schedule_cable(w->scheduler, c, READ_SOON);
	} else {
		t->at = next->port.guid;
		t->hops++;
		continue_trace(w, t, host);
	}
}

void routes_take_reply(struct route_watch *w, const struct probe_reply *reply)
{
	for (struct trace *t = w->traces; t < w->traces + TRACES_MAX; t++) {
		if (!t->host || t->token != reply->token)
			continue;
		struct node *host = graph_find(w->graph, t->host);
		const struct node *sw = graph_find(w->graph, t->at);

		t->token = 0;
		if (!host || !host->host.awaited || !sw)
			t->host = 0;
		else if (reply->result == PROBE_ANSWERED && reply->mad_status)
			finish(w, t, host, sw);
		else if (reply->result == PROBE_ANSWERED)
			follow_entry(w, t, host, sw,
				     reply->out_ports[destination_of(w, t, host)->port.lid %
						      LIDS_PER_BLOCK]);
		return;
	}
}

/* The trace that is under way for @n, or else a new one. NULL if there is no room. */
static struct trace *trace_for(struct route_watch *w, const struct node *n)
{
	struct trace *unused = NULL;

	for (struct trace *t = w->traces; t < w->traces + TRACES_MAX; t++) {
		if (w->now->mono - t->began_at > TRACE_TIME_MAX)
			t->host = 0;
		if (t->host == n->port.guid)
			return t;
		if (!t->host)
			unused = t;
	}
	if (unused)
		*unused = (struct trace){ .host = n->port.guid,
					  .at = first_hop(w->graph->root),
					  .began_at = w->now->mono };
	return unused;
}

bool routes_check(struct route_watch *w, struct node *n)
{
	if (n->host.route_checked_at > n->host.unexplained_from)
		return !n->host.route_is_broken;
	struct trace *t = trace_for(w, n);

	if (t && !t->token)
		continue_trace(w, t, n);
	return false;
}
