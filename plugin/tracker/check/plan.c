/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares the cables with the site's plan. One that is merely down has a fault of its own. */
#include <string.h>

#include "common/util/text.h"
#include "plugin/tracker/check/inspections.h"
#include "plugin/tracker/watch/rates.h"

struct plan_search {
	const struct inspected *in;
	struct map hosts; /* a port of each, by the hash of its name */
	size_t homeless; /* differences with no place on the fabric */
	char first_homeless[FINDING_LEN];
};

static uint64_t name_key(const char *host)
{
	struct target target;

	return target_parse_as(host, TARGET_HOST, &target) ? target.key : 0;
}

static bool add_cable(struct cabling *fabric, const struct cable *c)
{
	struct cabling_entry entry = { .rate = is_degraded(c) ? c->best : c->rate,
				       .state = STATE_UP };

	for (int i = 0; i < 2; i++) {
		const struct node *n = c->end[i].node;

		entry.ends[i] = peer_from(&n->port, c->end[i].num);
		entry.is_on_switch[i] = is_switch(n);
		entry.port_guids[i] = is_switch(n) ? 0 : n->port.guid;
	}
	return cabling_add(fabric, &entry) == 0;
}

/* The port of the host that @end is or names, or NULL. */
static struct node *host_of(const struct plan_search *s, const struct peer *end)
{
	char host[HOST_LEN];

	return host_from_name(host, end->name) ? map_get(&s->hosts, name_key(host)) : NULL;
}

static struct end switch_end_of(const struct graph *g, const struct peer *end)
{
	struct node *n = graph_find(g, end->node_guid);

	return (struct end){ n && is_switch(n) && end->num < slot_count(n) ? n : NULL, end->num };
}

static void note_difference(void *search, const struct plan_difference *d)
{
	struct plan_search *s = search;
	struct findings *f = s->in->findings;
	struct end places[2] = { switch_end_of(s->in->graph, &d->ends[0]),
				 switch_end_of(s->in->graph, &d->ends[1]) };
	const char *kind =
		d->kind == PLAN_UNKNOWN_NAME ? "not found" : plan_difference_names[d->kind];

	if (d->kind == PLAN_REPLACED || d->kind == PLAN_UNSEEN)
		return;
	/* A job is to keep off a host whose cable is wrong, so the host is the first choice. */
	for (int i = 0; i < 2; i++) {
		struct node *host = places[i].node ? NULL : host_of(s, &d->ends[i]);

		if (host && finding_at(f, EVENT_CHECK_PLAN, whole(host), SETTLING_DELAY,
				       "not as planned, %s: %s", kind, d->text))
			return;
	}
	for (int i = 0; i < 2; i++) {
		if (places[i].node && finding_at(f, EVENT_CHECK_PLAN, places[i], SETTLING_DELAY,
						 "not as planned, %s: %s", kind, d->text))
			return;
	}
	if (!s->homeless++)
		text_copy(s->first_homeless, FINDING_LEN, d->text);
}

static void mark_planned(const struct graph *g, const struct cabling *fabric)
{
	for (size_t i = 0; i < fabric->count; i++) {
		const struct cabling_entry *c = fabric->all[i];

		for (int end = 0; c->is_accounted_for && end < 2; end++) {
			struct node *n =
				graph_find(g, c->port_guids[end] ?: c->ends[end].node_guid);

			if (n && (!c->is_on_switch[end] || c->is_on_switch[!end]))
				n->is_planned = true;
		}
	}
}

static bool collect(struct plan_search *s, struct cabling *fabric)
{
	bool is_whole = true;

	foreach_node(sw, &s->in->graph->switches) {
		foreach_cable(c, sw) {
			if (is_first_end(c, sw) && is_cable_listed(c))
				is_whole &= add_cable(fabric, c);
		}
	}
	foreach_node(n, &s->in->graph->ports) {
		const struct node *other = map_get(&s->hosts, name_key(n->port.host));

		if (is_listed(n) && *n->port.host && (!other || n->port.guid < other->port.guid))
			is_whole &= map_put(&s->hosts, name_key(n->port.host), n) == 0;
	}
	return is_whole;
}

void inspect_plan(const struct inspected *in)
{
	struct plan_search s = { .in = in };
	struct cabling fabric = { 0 };

	foreach_node(sw, &in->graph->switches)
		sw->is_planned = false;
	foreach_node(n, &in->graph->ports)
		n->is_planned = false;
	if (in->plan && collect(&s, &fabric) &&
	    plan_compare(in->plan, &fabric, !role_reads_alone(in->role), note_difference, &s) == 0)
		mark_planned(in->graph, &fabric);
	if (s.homeless)
		finding_at(in->findings, EVENT_CHECK_PLAN, WHOLE_FABRIC, SETTLING_DELAY,
			   "the plan has %zu more %s, such as: %s", s.homeless,
			   plural(s.homeless, "difference", "differences"), s.first_homeless);
	cabling_free(&fabric);
	map_free(&s.hosts, NULL);
}
