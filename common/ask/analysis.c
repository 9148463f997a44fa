/* SPDX-License-Identifier: BSD-2-Clause */
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "common/ask/analysis.h"
#include "common/ask/timeline_merge.h"
#include "common/model/address/place.h"
#include "common/model/store/apply.h"
#include "common/model/store/host.h"
#include "common/util/array.h"
#include "common/util/hostlist_fold.h"
#include "common/util/need.h"

/* Within this time a kernel behind a new link has either answered, or is known not to answer. */
#define KERNEL_WAIT_TIME (5 * SEC)
#define KERNEL_PAUSE_MS 200

struct spans analysis_holes(struct analysis *a, uint64_t guid, enum coverage_need wanted)
{
	struct coverage *coverage = &a->timeline.coverage;
	struct sm_set engines = snapshot_engines_of(a->snapshot, guid, &coverage->engines);
	struct spans holes = coverage_holes(coverage, &engines, wanted);

	if (coverage->has_failed)
		need(NULL);
	return holes;
}

static bool was_in_view(struct analysis *a, uint64_t guid, int64_t at)
{
	struct spans holes = analysis_holes(a, guid, NEEDS_ANY_VIEW);
	bool was = !spans_within(&holes, at, at);

	free(holes.all);
	return was;
}

static void add_engines_of(struct analysis *a, uint64_t guid)
{
	struct sm_set engines =
		snapshot_engines_of(a->snapshot, guid, &a->timeline.coverage.engines);

	sm_set_join(&a->keys.engines, &engines);
}

static void add_port(struct analysis *a, const struct port_record *p, int64_t at)
{
	if (map_get(&a->keys.ports, p->port.guid))
		return;
	struct target_port *s = need(ARRAY_APPEND(a->ports, a->port_count));

	*s = (struct target_port){ .status = status_from(p), .at = at };
	s->status.port.aliases = NULL;
	need_success(map_put(&a->keys.ports, p->port.guid, a));
	if (p->peer_node_guid)
		need_success(map_put(&a->keys.leaves, p->peer_node_guid, a));
}

/*
 * Whether @p rather than @other owned a LID that both have had. The owner is the port that was up,
 * or else the last to go down.
 */
static bool is_likelier_owner(const struct port_record *p, const struct port_record *other)
{
	return other->since == NEVER ||
	       (other->state != STATE_UP && (p->state == STATE_UP || p->since > other->since));
}

static bool share_subnet(const struct analysis *a, uint64_t guid, uint64_t other)
{
	const struct sm_set *all = &a->snapshot->engines;
	struct sm_set first = snapshot_engines_of(a->snapshot, guid, all),
		      second = snapshot_engines_of(a->snapshot, other, all);

	return !all->count || sm_sets_overlap(&first, &second);
}

/*
 * Whether @target means another port than @p: one that owned the LID in the same subnet, or that
 * had the same name before @p was first seen.
 */
static bool means_other_port(const struct analysis *a, const struct store *then,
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
			    is_likelier_owner(other, p) &&
				    share_subnet(a, p->port.guid, other->port.guid) :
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

/*
 * Whether the question names rails of this host, and @p is none of them. If a named rail is in none
 * of the host's node descriptions, any port may be that rail, so this returns false.
 */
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

static void add_other_rail(struct target_keys *keys, const struct port_record *p)
{
	need_success(map_put(&keys->other_ports, p->port.guid, keys));
	if (p->peer_node_guid)
		need_success(map_put(&keys->other_leaves, p->peer_node_guid, keys));
}

/* Returns whether any port had that name. */
static bool add_ports_named(struct analysis *a, const struct store *then, const char *name,
			    const struct target *target, int64_t at)
{
	const struct index_entry *place = NULL;
	const struct port_record *p;
	bool is_known = false;

	while ((p = ports_next_with_key(&then->ports, target->key, &place))) {
		if (is_other_rail(&a->question.rails, then, name, target, p))
			add_other_rail(&a->keys, p);
		else if (!means_other_port(a, then, target, p))
			add_port(a, p, at);
		is_known = true;
	}
	return is_known;
}

/* An address or a device name means one port. This records the other ports of its host. */
static void note_other_rails(struct analysis *a, const struct store *then)
{
	struct host_view host;

	for (struct target_port *s = a->ports; s < a->ports + a->port_count; s++) {
		host_find(&host, &then->ports, &s->status.port);
		for (size_t i = 0; i < host.count; i++) {
			if (map_get(&a->keys.ports, host.ports[i]->port.guid))
				continue;
			add_other_rail(&a->keys, host.ports[i]);
			s->is_one_rail = true;
		}
	}
}

/* A LID may have had another owner at each end of the span. */
static void find_ports(struct analysis *a)
{
	struct question *q = &a->question;
	struct store first, last;

	timeline_replay(&a->timeline, q->is_now ? 0 : q->from, &first);
	timeline_replay(&a->timeline, q->is_now ? 0 : q->until, &last);
	for (struct named_target *n = q->targets.all; n < q->targets.all + q->targets.count; n++) {
		n->is_known = n->switch_count > 0;
		for (const struct meaning *meaning = n->port;
		     meaning && meaning < n->meanings.all + n->meanings.count; meaning++) {
			bool was_known =
				add_ports_named(a, &first, n->text, &meaning->target, q->from);

			if (add_ports_named(a, &last, n->text, &meaning->target, q->until) ||
			    was_known) {
				n->is_known = true;
				n->port = meaning;
				break;
			}
		}
	}
	note_other_rails(a, &last);
	store_free(&first);
	store_free(&last);
}

static int compare_ports(const void *x, const void *y)
{
	const struct port *a = &((const struct target_port *)x)->status.port,
			  *b = &((const struct target_port *)y)->status.port;
	int order = strverscmp(a->host, b->host);

	if (!order && *a->host)
		order = strverscmp(a->name, b->name);
	return order ? order : compare_numbers(a->guid, b->guid);
}

static void number_machines(struct analysis *a)
{
	if (a->port_count)
		qsort(a->ports, a->port_count, sizeof(*a->ports), compare_ports);
	for (size_t i = 0; i < a->port_count; i++) {
		if (!i ||
		    !ports_are_of_one_host(&a->ports[i - 1].status.port, &a->ports[i].status.port))
			a->machine_count++;
		a->ports[i].machine = a->machine_count - 1;
	}
}

/* The switches at both ends of a target cable count as targets' own, as a host's switch does. */
static void add_cable(struct analysis *a, uint64_t node_guid, unsigned int num)
{
	const struct store *store = &a->snapshot->store;
	const struct switch_status *sw = store_switch(store, node_guid);
	const struct link_status *link = store_link(store, (struct link_end){ sw->port.guid, num });

	need_success(map_put(&a->keys.cables, end_key(node_guid, num), a));
	need_success(map_put(&a->keys.cable_switches, node_guid, a));
	need_success(map_put(&a->keys.leaves, node_guid, a));
	for (int i = 0; link && i < 2; i++) {
		need_success(map_put(&a->keys.cable_ends, link->end[i].guid, a));
		sw = store_switch(store, link->end[i].guid);
		if (sw)
			need_success(map_put(&a->keys.leaves, sw->port.node_guid, a));
	}
}

static void find_places(struct analysis *a)
{
	const struct targets *t = &a->question.targets;
	struct buffer query = { 0 };

	if (!targets_have_switch(t))
		return;
	buffer_printf(&query, "peer=");
	for (const struct named_target *n = t->all; n < t->all + t->count; n++)
		named_write_switches(n, PLACE_ALL, &query);
	if (query.len > strlen("peer=")) {
		snapshot_load_ports(a->snapshot, query.data);
		snapshot_load_links(a->snapshot, query.data);
	}
	buffer_free(&query);
	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; i < n->switch_count; i++) {
			if (n->num)
				add_cable(a, n->switches[i], n->num);
			else
				need_success(map_put(&a->keys.switches, n->switches[i], a));
		}
	}
}

/*
 * Finds the engines that know the targets. A port that none of them had in view at the time is
 * marked as unknown.
 */
static void find_engines(struct analysis *a)
{
	const struct targets *t = &a->question.targets;

	for (struct target_port *s = a->ports; s < a->ports + a->port_count; s++) {
		add_engines_of(a, s->status.port.guid);
		if (a->question.is_now ||
		    (was_in_view(a, s->status.port.guid, s->at) && s->status.since <= s->at))
			continue;
		s->status.state = s->status.host_state = STATE_UNKNOWN;
		s->status.reason = REASON_NONE;
		s->status.since = 0;
	}
	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; i < n->switch_count; i++)
			add_engines_of(a, n->switches[i]);
	}
}

/* A port that was down for any part of the span is shown as it was then. */
static void keep_worst_state(struct analysis *a, const struct fault *f)
{
	const struct event *e = &f->event;

	if (a->question.is_now || f->is_whole_host || !event_changes_port(e) ||
	    event_state(e) != STATE_DOWN)
		return;
	for (struct target_port *s = a->ports; s < a->ports + a->port_count; s++) {
		if (s->status.port.guid != e->port.guid || s->status.state == STATE_DOWN ||
		    f->from < a->question.from)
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

/* Whether the port's first probes are still on their way, as its link or its engine is new. */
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
static bool load_hosts(struct analysis *a)
{
	const struct targets *t = &a->question.targets;
	struct buffer query = { 0 };
	char guid[GUID_TEXT_LEN];
	bool awaits = false;

	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		const struct index_entry *place = NULL;
		const struct port_record *p;

		while (n->port && (p = ports_next_with_key(&a->snapshot->store.ports,
							   n->port->target.key, &place))) {
			bool is_awaited =
				a->question.is_now && awaits_kernel(&a->snapshot->store, p);

			awaits |= is_awaited;
			if (is_awaited || n->port->target.kind != TARGET_HOST)
				buffer_printf(&query, "%s%s%s", query.len ? "," : "peer=",
					      *p->port.host ? "host:" : "",
					      *p->port.host ? p->port.host :
							      guid_format(guid, p->port.guid));
		}
	}
	if (query.len)
		snapshot_load_ports(a->snapshot, query.data);
	buffer_free(&query);
	return awaits;
}

/*
 * Loads all ports of the hosts on the target switches and cables. Only a host's other ports show
 * whether one cable has failed or the host is off.
 */
static void load_hosts_of_places(struct analysis *a)
{
	const struct targets *t = &a->question.targets;
	struct buffer places = { 0 }, hosts = { 0 };
	struct port_list ports;

	buffer_printf(&places, "peer=");
	for (const struct named_target *n = t->all; n < t->all + t->count; n++)
		named_write_switches(n, n->num, &places);
	if (places.len > strlen("peer="))
		snapshot_load_ports(a->snapshot, places.data);
	need_success(
		ports_select(&a->snapshot->store.ports, &(struct filter){ 0 }, PORTS_ALL, &ports));
	for (size_t i = 0; i < ports.count; i++) {
		const struct port_record *p = ports.records[i];

		if (*p->port.host && targets_have_place(t, p->peer_node_guid, p->peer_num))
			buffer_printf(&hosts, "%shost:%s", hosts.len ? "," : "", p->port.host);
	}
	port_list_free(&ports);
	buffer_free(&places);
	if (hosts.len && hosts.len < FILTER_TEXT_MAX) {
		buffer_move(&a->question.hosts_of_places, &hosts);
		buffer_printf(&hosts, "peer=%s", a->question.hosts_of_places.data);
		snapshot_load_ports(a->snapshot, need(hosts.data));
	}
	buffer_free(&hosts);
}

/* No server lists a switch that is forgotten, but its events still have its name. */
static void add_forgotten_switches(struct analysis *a)
{
	const struct timeline *s = &a->timeline;

	for (const struct timeline_event *r = s->records; r < s->records + s->count; r++) {
		if (r->event.type == EVENT_SWITCH_FORGOTTEN &&
		    !store_switch(&a->snapshot->store, r->event.port.node_guid))
			need_success(store_apply(&a->snapshot->store, &r->event));
	}
	targets_find_switches(&a->question.targets, a->snapshot);
}

/* A whole host goes by its name, as a hostlist is far shorter than its GUIDs. */
static void ask_for_routes(struct analysis *a)
{
	struct buffer items = { 0 };
	char **hosts = NULL, guid[GUID_TEXT_LEN];
	size_t count = 0, singles = 0;

	for (struct target_port *s = a->ports; s < a->ports + a->port_count; s++) {
		struct target as_written;
		char *host = s->status.port.host;

		if (s->is_one_rail || !target_parse(host, &as_written) ||
		    as_written.kind != TARGET_HOST)
			buffer_printf(&items, "%s%s", singles++ ? "," : "",
				      guid_format(guid, s->status.port.guid));
		else if (s == a->ports || s->machine != s[-1].machine)
			*(char **)need(ARRAY_APPEND(hosts, count)) = host;
	}
	buffer_printf(&items, "%s", singles && count ? "," : "");
	hostlist_fold(&items, hosts, count);
	a->keys.is_one_host = a->machine_count < 2;
	target_routes_ask(
		&a->keys.routes, a->snapshot, &a->timeline,
		items.len < FILTER_TEXT_MAX && a->question.targets.count ? items.data ?: "" : NULL,
		question_span(&a->question), a->question.is_now);
	buffer_free(&items);
	free(hosts);
}

void analysis_find_present_ports(struct analysis *a)
{
	const struct targets *t = &a->question.targets;

	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		if (n->port)
			add_ports_named(a, &a->snapshot->store, n->text, &n->port->target, 0);
	}
	number_machines(a);
}

void analysis_make(struct analysis *a)
{
	struct question *q = &a->question;
	int64_t deadline = clock_mono() + KERNEL_WAIT_TIME;

	while (a->snapshot->is_live && load_hosts(a) && clock_mono() < deadline)
		poll(NULL, 0, KERNEL_PAUSE_MS);
	if (targets_have_switch(&q->targets))
		load_hosts_of_places(a);
	struct timeline_merge *merge = timeline_read_events(&a->timeline, q, a->snapshot);

	add_forgotten_switches(a);
	find_ports(a);
	number_machines(a);
	paths_find(&a->keys.paths, a->snapshot, &a->keys.leaves, a->machine_count < 2);
	find_places(a);
	timeline_find_faults(merge);
	find_engines(a);
	ask_for_routes(a);
	relevant_find(&a->relevant, &a->timeline, &a->keys, question_span(q).from,
		      question_span(q).until);
	for (size_t i = 0; i < a->relevant.count; i++)
		keep_worst_state(a, a->relevant.all[i].fault);
}

bool analysis_has_rail(const struct analysis *a, const struct rail *rail,
		       bool (*fits)(const struct rail *rail, const struct port *port))
{
	struct meanings names;

	meanings_find(&names, rail->host);
	for (const struct target_port *s = a->ports; s < a->ports + a->port_count; s++) {
		bool is_of_host = !*rail->host;

		for (size_t i = 0; i < names.count; i++)
			is_of_host |= port_has_key(&s->status.port, names.all[i].target.key);
		if (is_of_host && fits(rail, &s->status.port))
			return true;
	}
	return false;
}

bool analysis_lacks_rail(const struct analysis *a, const struct rail *rail)
{
	return !analysis_has_rail(a, rail, rail_has_port) &&
	       analysis_has_rail(a, rail, rail_is_like);
}

void analysis_free(struct analysis *a)
{
	map_free(&a->keys.ports, NULL);
	map_free(&a->keys.leaves, NULL);
	map_free(&a->keys.switches, NULL);
	map_free(&a->keys.cables, NULL);
	map_free(&a->keys.other_ports, NULL);
	map_free(&a->keys.other_leaves, NULL);
	map_free(&a->keys.cable_switches, NULL);
	map_free(&a->keys.cable_ends, NULL);
	paths_free(&a->keys.paths);
	target_routes_free(&a->keys.routes);
	free(a->relevant.all);
	free(a->ports);
	timeline_free(&a->timeline);
	question_free(&a->question);
}
