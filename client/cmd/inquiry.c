/* SPDX-License-Identifier: BSD-2-Clause */
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/die.h"
#include "client/cmd/gather.h"
#include "client/cmd/inquiry.h"
#include "common/model/apply.h"
#include "common/model/host.h"
#include "common/model/place.h"
#include "common/util/array.h"

/* A kernel behind a new link answers within this time, or is known to be silent. */
#define KERNEL_PATIENCE (5 * SEC)
#define KERNEL_PAUSE_MS 200

struct spans inquiry_holes(struct inquiry *in, uint64_t guid, enum coverage_need wanted)
{
	struct coverage *coverage = &in->story.coverage;
	struct sm_set engines = atlas_engines_of(&in->atlas, guid, &coverage->engines);
	struct spans holes = coverage_holes(coverage, &engines, wanted);

	if (coverage->has_failed)
		need(NULL);
	return holes;
}

static bool was_in_view(struct inquiry *in, uint64_t guid, int64_t at)
{
	struct spans holes = inquiry_holes(in, guid, NEEDS_ANY_VIEW);
	bool was = !spans_within(&holes, at, at);

	free(holes.all);
	return was;
}

static void add_engines_of(struct inquiry *in, uint64_t guid)
{
	struct sm_set engines = atlas_engines_of(&in->atlas, guid, &in->story.coverage.engines);

	for (size_t i = 0; i < engines.count; i++)
		sm_set_add(&in->concern.engines, engines.sms[i]);
}

static void add_port(struct inquiry *in, const struct port_record *p, int64_t at)
{
	if (map_get(&in->concern.ports, p->port.guid))
		return;
	struct suspect *s = need(ARRAY_APPEND(in->ports, in->port_count));

	*s = (struct suspect){ status_from(p), at, 0 };
	s->status.port.aliases = NULL;
	need_success(map_put(&in->concern.ports, p->port.guid, in));
	if (p->peer_node_guid)
		need_success(map_put(&in->concern.leaves, p->peer_node_guid, in));
}

/* A LID has one owner in a subnet: the port that was up, or else the last to go down. */
static bool owns_rather(const struct port_record *p, const struct port_record *other)
{
	return other->since == NEVER ||
	       (other->state != STATE_UP && (p->state == STATE_UP || p->since > other->since));
}

static bool share_subnet(const struct inquiry *in, uint64_t guid, uint64_t other)
{
	const struct sm_set *all = &in->atlas.engines;
	struct sm_set a = atlas_engines_of(&in->atlas, guid, all),
		      b = atlas_engines_of(&in->atlas, other, all);

	return !all->count || sm_sets_meet(&a, &b);
}

/* Whether another port had that LID in its subnet, or had its name before it was first seen. */
static bool yields_to_other(const struct inquiry *in, const struct store *then,
			    const struct target *target, const struct port_record *p)
{
	const struct index_entry *place = NULL;
	const struct port_record *other;

	if (target->kind != TARGET_LID && p->since != NEVER)
		return false;
	while ((other = ports_next_with_key(&then->ports, target->key, &place))) {
		if (other == p || other->since == NEVER)
			continue;
		if (target->kind == TARGET_LID ?
			    owns_rather(other, p) &&
				    share_subnet(in, p->port.guid, other->port.guid) :
			    !strcmp(other->port.name, p->port.name) &&
				    other->port.num == p->port.num)
			return true;
	}
	return false;
}

static bool has_rail(const struct store *then, const struct target *host, const struct rail *rail)
{
	const struct index_entry *place = NULL;
	const struct port_record *p;

	while ((p = ports_next_with_key(&then->ports, host->key, &place))) {
		struct port port = port_from(&p->port);

		if (rail_has_port(rail, &port))
			return true;
	}
	return false;
}

/* If no description of the host has a rail that is named, any of its ports may be that one. */
static bool is_other_rail(const struct rails *rails, const struct store *then, const char *name,
			  const struct target *host, const struct port_record *p)
{
	struct port port = port_from(&p->port);
	bool is_other = false;

	for (const struct rail *r = rails->all; r < rails->all + rails->count; r++) {
		if (host->kind != TARGET_HOST || !rail_is_of(r, name))
			continue;
		if (rail_has_port(r, &port) || !has_rail(then, host, r))
			return false;
		is_other = true;
	}
	return is_other;
}

static void add_other_rail(struct concern *c, const struct port_record *p)
{
	need_success(map_put(&c->other_ports, p->port.guid, c));
	if (p->peer_node_guid)
		need_success(map_put(&c->other_leaves, p->peer_node_guid, c));
}

/* Returns whether any port had that name. */
static bool add_ports_named(struct inquiry *in, const struct store *then, const char *name,
			    const struct target *target, int64_t at)
{
	const struct index_entry *place = NULL;
	const struct port_record *p;
	bool is_known = false;

	while ((p = ports_next_with_key(&then->ports, target->key, &place))) {
		if (is_other_rail(&in->question.rails, then, name, target, p))
			add_other_rail(&in->concern, p);
		else if (!yields_to_other(in, then, target, p))
			add_port(in, p, at);
		is_known = true;
	}
	return is_known;
}

/* A LID may have had another owner at each end of the span. */
static void find_ports(struct inquiry *in)
{
	struct question *q = &in->question;
	struct store first, last;

	story_replay(&in->story, q->is_now ? 0 : q->from, &first);
	story_replay(&in->story, q->is_now ? 0 : q->until, &last);
	for (struct named *n = q->targets.all; n < q->targets.all + q->targets.count; n++) {
		n->is_known = n->switch_count > 0;
		for (const struct guess *g = n->port; g && g < n->guesses.all + n->guesses.count;
		     g++) {
			bool was_known = add_ports_named(in, &first, n->text, &g->target, q->from);

			if (add_ports_named(in, &last, n->text, &g->target, q->until) ||
			    was_known) {
				n->is_known = true;
				n->port = g;
				break;
			}
		}
	}
	store_free(&first);
	store_free(&last);
}

static int compare_suspects(const void *x, const void *y)
{
	const struct port *a = &((const struct suspect *)x)->status.port,
			  *b = &((const struct suspect *)y)->status.port;
	int order = strverscmp(a->host, b->host);

	if (!order && *a->host)
		order = strverscmp(a->name, b->name);
	return order ? order : compare_numbers(a->guid, b->guid);
}

static void number_machines(struct inquiry *in)
{
	if (in->port_count)
		qsort(in->ports, in->port_count, sizeof(*in->ports), compare_suspects);
	for (size_t i = 0; i < in->port_count; i++) {
		if (!i || !ports_are_of_one_host(&in->ports[i - 1].status.port,
						 &in->ports[i].status.port))
			in->machine_count++;
		in->ports[i].machine = in->machine_count - 1;
	}
}

/* The switches at both ends of a cable are its own, as a host's is. */
static void add_cable(struct inquiry *in, uint64_t node_guid, unsigned int num)
{
	const struct store *store = &in->atlas.store;
	const struct switch_status *sw = store_switch(store, node_guid);
	const struct link_status *link = store_link(store, (struct link_end){ sw->port.guid, num });

	need_success(map_put(&in->concern.cables, end_key(node_guid, num), in));
	need_success(map_put(&in->concern.cable_switches, node_guid, in));
	need_success(map_put(&in->concern.leaves, node_guid, in));
	for (int i = 0; link && i < 2; i++) {
		sw = store_switch(store, link->end[i].guid);
		if (sw)
			need_success(map_put(&in->concern.leaves, sw->port.node_guid, in));
	}
}

static void find_places(struct inquiry *in, const struct targets *wide)
{
	const struct targets *t = &in->question.targets;
	struct buffer query = { 0 };

	if (!targets_have_switch(t))
		return;
	buffer_printf(&query, "peer=");
	for (const struct named *n = wide->all; n < wide->all + wide->count; n++)
		named_write_switches(n, &query);
	if (query.len > strlen("peer=")) {
		atlas_load_ports(&in->atlas, query.data);
		atlas_load_links(&in->atlas, query.data);
	}
	buffer_free(&query);
	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; i < n->switch_count; i++) {
			if (n->num)
				add_cable(in, n->switches[i], n->num);
			else
				need_success(map_put(&in->concern.switches, n->switches[i], in));
		}
	}
}

/* Finds the engines that speak for the targets. A port that none of them saw then is unknown. */
static void find_witnesses(struct inquiry *in)
{
	const struct targets *t = &in->question.targets;

	for (struct suspect *s = in->ports; s < in->ports + in->port_count; s++) {
		add_engines_of(in, s->status.port.guid);
		if (in->question.is_now ||
		    (was_in_view(in, s->status.port.guid, s->at) && s->status.since <= s->at))
			continue;
		s->status.state = s->status.host_state = STATE_UNKNOWN;
		s->status.reason = REASON_NONE;
		s->status.since = 0;
	}
	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; i < n->switch_count; i++)
			add_engines_of(in, n->switches[i]);
	}
}

/* A port that was down for any part of the span is shown as it was then. */
static void show_worst(struct inquiry *in, const struct fault *f)
{
	const struct event *e = &f->event;

	if (in->question.is_now || f->is_whole_host || !event_changes_port(e) ||
	    event_state(e) != STATE_DOWN)
		return;
	for (struct suspect *s = in->ports; s < in->ports + in->port_count; s++) {
		if (s->status.port.guid != e->port.guid || s->status.state == STATE_DOWN ||
		    f->from < in->question.from)
			continue;
		s->at = f->from;
		s->status.state = e->type == EVENT_PORT_DOWN ? STATE_DOWN : STATE_UP;
		if (e->type == EVENT_HOST_DOWN)
			s->status.host_state = STATE_DOWN;
		s->status.reason = e->reason;
		s->status.since = f->from;
		s->status.cause = e->cause;
	}
}

/* Its link or its engine is new, and the first probes are on their way. */
static bool awaits_kernel(const struct store *store, const struct port_record *p)
{
	struct port port = port_from(&p->port);
	struct host_view host;

	if (p->state != STATE_UP || p->host_state != STATE_UNKNOWN || p->reason ||
	    p->unheard_until == NEVER)
		return false;
	host_find(&host, &store->ports, &port);
	return host_is_unheard(&host);
}

/*
 * Loads the other ports of each host that is named by an address, and anew those of a host
 * whose kernel is awaited. Returns whether there is such a host.
 */
static bool load_hosts(struct inquiry *in)
{
	const struct targets *t = &in->question.targets;
	struct buffer query = { 0 };
	char guid[GUID_TEXT_LEN];
	bool awaits = false;

	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		const struct index_entry *place = NULL;
		const struct port_record *p;

		while (n->port && (p = ports_next_with_key(&in->atlas.store.ports,
							   n->port->target.key, &place))) {
			bool is_awaited = in->question.is_now && awaits_kernel(&in->atlas.store, p);

			awaits |= is_awaited;
			if (is_awaited || n->port->target.kind != TARGET_HOST)
				buffer_printf(&query, "%s%s%s", query.len ? "," : "peer=",
					      *p->port.host ? "host:" : "",
					      *p->port.host ? p->port.host :
							      guid_format(guid, p->port.guid));
		}
	}
	if (query.len)
		atlas_load_ports(&in->atlas, query.data);
	buffer_free(&query);
	return awaits;
}

/* No server lists a switch that is forgotten, but its events still have its name. */
static void recall_switches(struct inquiry *in)
{
	const struct story *s = &in->story;

	for (const struct record *r = s->records; r < s->records + s->count; r++) {
		if (r->event.type == EVENT_SWITCH_FORGOTTEN &&
		    !store_switch(&in->atlas.store, r->event.port.node_guid))
			need_success(store_apply(&in->atlas.store, &r->event));
	}
	targets_find_switches(&in->question.targets, &in->atlas);
}

/* The same question with a whole switch for each cable. Only its array of targets is its own. */
static struct question widen(const struct question *q)
{
	struct question wide = *q;

	wide.targets.all = need(calloc(q->targets.count + 1, sizeof(struct named)));
	for (size_t i = 0; i < q->targets.count; i++) {
		wide.targets.all[i] = q->targets.all[i];
		wide.targets.all[i].num = PLACE_ALL;
	}
	return wide;
}

void inquiry_make(struct inquiry *in, const struct request *r, size_t run)
{
	struct question *q = &in->question;

	*in = (struct inquiry){ 0 };
	atlas_open(&in->atlas, r->options, FROM_EITHER);
	if (!in->atlas.reached.count && !*in->atlas.state_dir)
		die_unreachable(in->atlas.reached.errors.data);
	question_read(q, r, run, &in->atlas);
	int64_t deadline = clock_mono() + KERNEL_PATIENCE;

	while (in->atlas.reached.count && load_hosts(in) && clock_mono() < deadline)
		poll(NULL, 0, KERNEL_PAUSE_MS);
	struct question wide = widen(q);
	struct gathering *gathering = gather_events(&in->story, &wide, &in->atlas);

	free(wide.targets.all);
	if (!gathering) {
		if (in->atlas.reached.errors.len)
			die_unreachable(in->atlas.reached.errors.data);
		die(EXIT_UNREACHABLE, "there is no journal in %s", in->atlas.state_dir);
	}
	recall_switches(in);
	find_ports(in);
	number_machines(in);
	between_find(&in->concern.between, &in->atlas, &in->concern.leaves, in->machine_count < 2);
	wide = widen(q);
	find_places(in, &wide.targets);
	free(wide.targets.all);
	gather_faults(gathering);
	find_witnesses(in);
	charges_find(&in->charges, &in->story, &in->concern, question_span(q).from,
		     question_span(q).until);
	for (size_t i = 0; i < in->charges.count; i++)
		show_worst(in, in->charges.all[i].fault);
}

bool inquiry_has_rail(const struct inquiry *in, const struct rail *rail,
		      bool (*fits)(const struct rail *rail, const struct port *port))
{
	struct guesses names;

	guesses_make(&names, rail->host);
	for (const struct suspect *s = in->ports; s < in->ports + in->port_count; s++) {
		bool is_of_host = !*rail->host;

		for (size_t i = 0; i < names.count; i++)
			is_of_host |= port_has_key(&s->status.port, names.all[i].target.key);
		if (is_of_host && fits(rail, &s->status.port))
			return true;
	}
	return false;
}

void inquiry_free(struct inquiry *in)
{
	map_free(&in->concern.ports, NULL);
	map_free(&in->concern.leaves, NULL);
	map_free(&in->concern.switches, NULL);
	map_free(&in->concern.cables, NULL);
	map_free(&in->concern.other_ports, NULL);
	map_free(&in->concern.other_leaves, NULL);
	map_free(&in->concern.cable_switches, NULL);
	between_free(&in->concern.between);
	free(in->charges.all);
	free(in->ports);
	story_free(&in->story);
	question_free(&in->question);
	atlas_close(&in->atlas);
}
