/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/congested.h"
#include "common/ask/unchecked.h"
#include "common/faults/fault_text.h"
#include "common/model/address/place.h"
#include "common/model/store/host.h"
#include "common/util/array.h"
#include "common/util/hostlist_fold.h"
#include "common/util/need.h"
#include "common/util/text.h"

#define SENTENCE_LEN (EVENT_TEXT_LEN + 100)

/* Many targets may have the same caveat, which is listed once. */
static void PRINTF_LIKE(2, 3) add(struct unchecked *u, const char *format, ...)
{
	char text[SENTENCE_LEN];
	json_t *other;
	va_list args;
	size_t i;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	json_array_foreach(u->list, i, other) {
		if (!strcmp(json_get_text(other, "text"), text))
			return;
	}
	need_success(json_array_append_new(u->list, json_pack("{ss}", "text", text)));
}

/* Why an engine of that subnet has its view lost now, or NULL. */
static const char *lost_view_of(const struct analysis *a, uint64_t guid)
{
	const struct coverage *c = &a->timeline.coverage;
	struct sm_set engines = snapshot_engines_of(a->snapshot, guid, &c->engines);

	for (const struct lapse *l = c->lapses; l < c->lapses + c->count; l++) {
		if (l->reason && l->span.until == NEVER && sm_set_has(&engines, l->sm))
			return reason_names[l->reason];
	}
	return NULL;
}

/* A broken route hides only the kernels of the ports that it holds. */
static bool is_hidden_only_elsewhere(const struct analysis *a, uint64_t guid)
{
	const char *lost_for = a->question.is_now ? lost_view_of(a, guid) : NULL;
	const struct port_record *p = ports_find(&a->snapshot->store.ports, guid);

	return lost_for == reason_names[REASON_NO_ROUTE] && (!p || p->reason != REASON_NO_ROUTE);
}

/* A gap in one journal does not matter if engines with whole journals watched all the span. */
static bool is_hidden_by_gap(struct analysis *a, uint64_t guid)
{
	struct timeline *t = &a->timeline;
	struct span span = question_span(&a->question);
	struct sm_set whole = { 0 };

	if (!t->has_gap || (a->question.is_now && t->present_is_live))
		return false;
	struct sm_set engines = snapshot_engines_of(a->snapshot, guid, &t->coverage.engines);

	for (size_t i = 0; i < engines.count; i++) {
		if (!sm_set_has(&t->with_gap, engines.sms[i]))
			sm_set_add(&whole, engines.sms[i]);
	}
	struct spans holes = coverage_holes(&t->coverage, &whole, NEEDS_WHOLE_VIEW);
	bool is_hidden = t->coverage.has_failed || spans_within(&holes, span.from, span.until);

	free(holes.all);
	return is_hidden;
}

static void check_coverage(struct unchecked *u, struct analysis *a, uint64_t guid)
{
	const struct question *q = &a->question;
	struct spans holes = analysis_holes(
		a, guid, is_hidden_only_elsewhere(a, guid) ? NEEDS_ANY_VIEW : NEEDS_WHOLE_VIEW);
	struct span span = question_span(q);
	int64_t unwatched = spans_within(&holes, span.from, span.until);
	const char *lost_for = unwatched && q->is_now ? lost_view_of(a, guid) : NULL;
	char when[LOCAL_TIME_LEN];

	if (lost_for)
		add(u, "the view of the fabric is lost (%s)", lost_for);
	else if (span.from < spans_beginning(&holes))
		add(u, "the journal begins only at %s",
		    local_time(when, spans_beginning(&holes), false));
	else if (unwatched)
		add(u, "the fabric %s not watched%s", q->is_now ? "is" : "was",
		    unwatched < span.until - span.from ? " all that time" : "");
	if (is_hidden_by_gap(a, guid))
		add(u, "the journal has a gap there");
	free(holes.all);
}

static void check_view(struct unchecked *u, struct analysis *a)
{
	const struct question *q = &a->question;

	if (q->from > clock_wall()) {
		add(u, "that time is in the future");
		return;
	}
	for (size_t i = 0; i < a->port_count; i++)
		check_coverage(u, a, a->ports[i].status.port.guid);
	for (const struct named_target *n = q->targets.all; n < q->targets.all + q->targets.count;
	     n++) {
		for (size_t i = 0; i < n->switch_count; i++)
			check_coverage(u, a, n->switches[i]);
	}
	for (size_t i = 0; !json_array_size(u->list) && i < a->port_count; i++) {
		if (a->ports[i].status.state == STATE_UNKNOWN)
			add(u, "%s %s not in view", a->ports[i].status.port.name,
			    q->is_now ? "is" : "was");
	}
}

/* A link stays up when its kernel dies, so only an answer shows that the kernel was alive. */
static bool was_unheard(const struct analysis *a, const struct port *port)
{
	struct host_view host;

	host_find(&host, &a->snapshot->store.ports, port);
	const struct stored_finding *accepted = store_finding(
		&a->snapshot->store,
		&(struct event){ .type = EVENT_CHECK_ACCEPTED,
				 .port = host.count ? port_from(&host.ports[0]->port) : *port });

	/* The site knows that it has no kernel to answer, and the answer has that as a note. */
	if (accepted && accepted->event.still == EVENT_CHECK_NO_KERNEL)
		return false;
	bool is_unheard = host_is_unheard(&host) && host_condition(&host) != CONDITION_CRASHED;

	if (a->question.is_now && a->timeline.present_is_live)
		return is_unheard;
	/* A saved state says whether a kernel has ever answered. */
	return (is_unheard && !a->timeline.present_is_live) ||
	       host_was_unheard(&host, question_span(&a->question).from);
}

static void check_kernels(struct unchecked *u, const struct analysis *a)
{
	struct buffer folded = { 0 };
	char **names = NULL, name[NAME_LEN];
	size_t count = 0;

	for (const struct target_port *s = a->ports; s < a->ports + a->port_count; s++) {
		if ((s == a->ports || s->machine != s[-1].machine) &&
		    was_unheard(a, &s->status.port))
			*(char **)need(ARRAY_APPEND(names, count)) =
				need(strdup(host_name(name, &s->status.port)));
	}
	hostlist_fold(&folded, names, count);
	if (count)
		add(u, "the kernel of %.200s %s, so a crash would not show",
		    (char *)need(folded.data),
		    a->question.is_now ? "has not answered a probe" :
					 "is not known to have answered probes then");
	while (count)
		free(names[--count]);
	free(names);
	buffer_free(&folded);
}

/*
 * Paths between the targets are found in today's cabling, which lacks forgotten switches and
 * cables.
 */
static void check_paths(struct unchecked *u, const struct analysis *a)
{
	const struct timeline *s = &a->timeline;
	const struct map *leaves = &a->keys.leaves;
	struct span span = question_span(&a->question);
	char name[NAME_LEN];

	for (const struct fault *f = s->faults; f < s->faults + s->fault_count; f++) {
		const struct event *e = &f->event;
		bool is_uplink =
			e->type == EVENT_LINK_DOWN &&
			(map_get(leaves, e->port.node_guid) || map_get(leaves, e->peer.node_guid));

		if ((is_uplink || e->type == EVENT_SWITCH_DOWN) && leaves->index.count > 1 &&
		    !fault_is_open(f) && event_types[f->ending].flags & EVENT_FORGETS &&
		    fault_overlaps(f, span.from, span.until))
			add(u, "%s %s was down and is gone now, so it may have been on the way",
			    is_uplink ? "a cable of" : "switch",
			    switch_short_name(name, e->port.name));
	}
}

static void check_found_later(struct unchecked *u, const struct fault *f)
{
	char when[LOCAL_TIME_LEN], text[EVENT_TEXT_LEN];

	if (!f)
		return;
	fault_text(f, TENSE_PRESENT, text);
	add(u, "a fault that was found at %s may have begun by then: %s",
	    local_time(when, f->event.time, false), text);
}

static void check_routes(struct unchecked *u, const struct analysis *a)
{
	if (!relevant_has_fault(&a->relevant) && target_routes_are_broken(&a->keys.routes) &&
	    !a->keys.is_one_host)
		add(u, "a route between them was broken when it was %s",
		    a->question.is_now ? "last read, and may be changing" :
					 "read then, while the routes were changing");
}

static void check_rails(struct unchecked *u, const struct analysis *a)
{
	const struct rails *rails = &a->question.rails;

	for (const struct rail *r = rails->all; r < rails->all + rails->count; r++) {
		if (analysis_lacks_rail(a, r))
			add(u, "%s of %s is not known on the fabric", r->device,
			    *r->host ? r->host : "those hosts");
	}
}

/* Whether a cable is known to have been in that port at the end of the span. */
static bool had_cable(const struct analysis *a, const struct switch_status *sw, unsigned int num)
{
	const struct timeline *s = &a->timeline;
	uint64_t place = end_key(sw->port.node_guid, num);

	/* The first change after the span says what was there before it. */
	for (const struct timeline_event *r = s->records; r < s->records + s->count; r++) {
		const struct event *e = &r->event;
		bool is_move = e->type == EVENT_LINK_MOVED;

		if (e->time <= a->question.until)
			continue;
		if (is_move && end_key(e->old_peer.node_guid, e->old_peer.num) == place)
			return true;
		if (end_key(e->peer.node_guid, e->peer.num) == place && e->type != EVENT_PORT_UP)
			return !is_move && !e->is_new;
		if (end_key(e->peer.node_guid, e->peer.num) == place && e->is_new)
			return false;
	}
	return store_link(&a->snapshot->store, (struct link_end){ sw->port.guid, num });
}

/* An empty switch port is neither healthy nor at fault, and its cable may have been moved. */
static void check_places(struct unchecked *u, const struct analysis *a)
{
	const struct targets *t = &a->question.targets;
	char name[NAME_LEN];

	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; n->num && i < n->switch_count; i++) {
			const struct switch_status *sw =
				store_switch(&a->snapshot->store, n->switches[i]);

			if (!had_cable(a, sw, n->num))
				add(u, "no cable is known in %s port %u%s",
				    switch_short_name(name, sw->port.name), n->num,
				    a->question.is_now ? "" : " then");
		}
	}
}

/* After a switch's return its cables get some time to train, in which they are no fault yet. */
static void check_training(struct unchecked *u, const struct analysis *a)
{
	const struct store *store = &a->snapshot->store;
	char name[NAME_LEN];
	struct link_view view;

	foreach_stored_link(link, store) {
		if (!link_view_of(store, link, &view) || !view.joins_switches ||
		    view.state != STATE_UNKNOWN || view.since > question_span(&a->question).until)
			continue;
		struct fault down = { .event = link_as_event(&view) };

		if (bearing_of(&a->keys, &down) <= BEARING_BETWEEN)
			add(u, "the cable in %s port %u has not come up yet",
			    switch_short_name(name, view.ends[0].name), view.ends[0].num);
	}
}

static void check_inspection(struct unchecked *u, const struct analysis *a)
{
	const struct sm_set *engines = &a->keys.engines;
	size_t waiting = 0;

	for (size_t i = 0; i < engines->count; i++)
		waiting += sm_set_has(&a->snapshot->uninspected, engines->sms[i]);
	if (waiting && waiting == engines->count && a->question.is_now)
		add(u, "ibherald has just started, and has not inspected the fabric yet");
}

/* An absent server, or counters that are not read, are mentioned but do not rule out "healthy". */
static void check_sources(struct unchecked *u, const struct snapshot *s)
{
	if (s->absent)
		add(u, "any further subnet that an absent server watches: %s", s->absent);
	if (s->lacks_counters)
		add(u, "the error counters of cables, which are not read");
}

static void check_traffic(struct unchecked *u, const struct analysis *a)
{
	struct buffer stuck = { 0 };

	congested_name_stuck(&stuck, a);
	if (stuck.len && a->port_count)
		add(u,
		    "congestion where counters are stuck at their maximum or are not answered, as at %s",
		    stuck.data);
	else if (a->port_count && !a->snapshot->lacks_counters &&
		 !target_routes_traffic(&a->keys.routes))
		add(u, "congestion, as %s",
		    a->question.is_now ? "traffic is not read" :
					 "the traffic of that time is not known");
	buffer_free(&stuck);
}

static bool gives_bit_errors(const struct link_status *link)
{
	return bit_errors_were_read(&link->health[0].bits) ||
	       bit_errors_were_read(&link->health[1].bits);
}

/* On a fabric whose ports give no bit errors at all, nobody expects them to be checked. */
static void check_bit_errors(struct unchecked *u, const struct analysis *a)
{
	const struct store *store = &a->snapshot->store;
	const struct port *first = NULL;
	bool are_usual = false;
	size_t count = 0;

	foreach_stored_link(link, store)
		are_usual |= gives_bit_errors(link);
	for (size_t i = 0; are_usual && i < a->port_count; i++) {
		const struct port *port = &a->ports[i].status.port;
		const struct link_status *link =
			store_link(store, (struct link_end){ port->guid, port->num });

		if (!link || !link->active ||
		    (bit_errors_were_read(&link->health[0].bits) &&
		     bit_errors_were_read(&link->health[1].bits)))
			continue;
		first = first ?: port;
		count++;
	}
	if (first)
		add(u, "bit errors on the cable of %s%s, where an end does not give them",
		    first->name, count > 1 ? " and others" : "");
}

struct unchecked unchecked_find(struct analysis *a)
{
	struct unchecked u = { need(json_array()), 0 };

	if (a->question.unchecked.len)
		add(&u, "%s", a->question.unchecked.data);
	check_view(&u, a);
	if (!json_array_size(u.list))
		check_kernels(&u, a);
	if (!json_array_size(u.list) && a->snapshot->is_live)
		check_training(&u, a);
	if (!json_array_size(u.list))
		check_inspection(&u, a);
	check_found_later(&u, a->relevant.found_later);
	if (!json_array_size(u.list))
		check_routes(&u, a);
	check_paths(&u, a);
	check_rails(&u, a);
	check_places(&u, a);
	u.serious_count = json_array_size(u.list);
	for (size_t i = 0; i < u.serious_count; i++)
		json_object_set(json_array_get(u.list, i), "serious", json_true());
	check_sources(&u, a->snapshot);
	if (a->machine_count > 1 && !u.serious_count && !target_routes_are_known(&a->keys.routes))
		add(&u, "the routes between them, whose tables %s not known",
		    a->question.is_now ? "are" : "of that time are");
	if (!u.serious_count)
		check_traffic(&u, a);
	if (!u.serious_count && a->question.is_now)
		check_bit_errors(&u, a);
	return u;
}
