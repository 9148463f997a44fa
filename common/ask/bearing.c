/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/ask/bearing.h"
#include "common/util/array.h"
#include "common/util/need.h"

/* Two subnet managers tell of one handover within this time of each other. */
#define HANDOVER_TIME (10 * SEC)

static bool concerns_cable(const struct map *cables, const struct event *e)
{
	return map_get(cables, end_key(e->port.node_guid, e->port.num)) ||
	       map_get(cables, end_key(e->peer.node_guid, e->peer.num));
}

static bool touches(const struct map *switches, const struct event *e)
{
	return map_get(switches, e->port.node_guid) || map_get(switches, e->peer.node_guid);
}

/*
 * For a fault of a switch, of a cable between switches, or of the routes. A host alone has routes
 * to everywhere, of which only the cables of its leaf count.
 */
static enum bearing bearing_by_routes(const struct target_keys *keys, const struct fault *f,
				      bool is_on_shortest_path)
{
	if (!is_on_shortest_path && keys->is_one_host)
		return BEARINGS;
	enum route_use use = target_routes_use(&keys->routes, f);

	if (use == ROUTES_USE || (use == ROUTES_NOT_KNOWN && is_on_shortest_path))
		return BEARING_BETWEEN;
	return is_on_shortest_path ? BEARING_AVOIDED : BEARINGS;
}

static enum bearing bearing_of_break(const struct target_keys *keys, const struct fault *f)
{
	const struct port *subject = &f->event.port;
	enum route_use use = target_routes_use(&keys->routes, f);
	bool is_near = finding_is_of_fabric(&f->event) ||
		       map_get(&keys->leaves, subject->node_guid) ||
		       map_get(&keys->paths.switches, subject->node_guid);

	if (map_get(&keys->switches, subject->node_guid) || map_get(&keys->ports, subject->guid))
		return BEARING_OWN;
	return keys->ports.index.count &&
			       (use >= ROUTES_MAY_USE || (use == ROUTES_NOT_KNOWN && is_near)) ?
		       BEARING_BETWEEN :
		       BEARINGS;
}

static enum bearing bearing_of_finding(const struct target_keys *keys, const struct fault *f)
{
	const struct event *e = &f->event;
	enum concern concerns = fault_kinds[e->type].concerns;
	bool is_other_rail = map_get(&keys->other_ports, e->port.guid);

	if (concerns == CONCERNS_ROUTES)
		return bearing_of_break(keys, f);
	/* Hosts on one switch send nothing into a credit loop. */
	if (e->type == EVENT_CHECK_CREDIT_LOOP && !keys->is_one_host &&
	    keys->leaves.index.count == 1)
		return BEARING_NEARBY;
	/* For a host's past, the stalls on its routes say more exactly what it met. */
	if (concerns == CONCERNS_TRAFFIC)
		return (keys->routes.is_now && map_get(&keys->ports, e->port.guid)) ||
				       concerns_cable(&keys->cables, e) ||
				       touches(&keys->switches, e) ?
			       BEARING_CONGESTED :
			       BEARINGS;
	if (concerns != CONCERNS_SUBJECT)
		return concerns == CONCERNS_ALL && sm_set_has(&keys->engines, e->sm) ?
			       BEARING_MANAGER :
			       BEARINGS;
	/* One that has no peer is about the whole host. */
	if (map_get(&keys->ports, e->port.guid) || (is_other_rail && !e->peer.node_guid) ||
	    concerns_cable(&keys->cables, e) || touches(&keys->switches, e))
		return BEARING_OWN;
	if (!e->port.num && map_get(&keys->leaves, e->port.node_guid))
		return e->type == EVENT_CHECK_MISSING_UPLINK ? BEARING_AVOIDED : BEARING_OWN;
	if (e->port.num && e->port.guid == e->port.node_guid && !*e->port.host)
		return bearing_by_routes(keys, f, concerns_cable(&keys->paths.cables, e));
	return is_other_rail ? BEARING_ALSO : BEARINGS;
}

static enum bearing bearing_of_event(const struct target_keys *keys, const struct fault *f)
{
	const struct event *e = &f->event;
	enum subject subject = event_subject(e);
	uint64_t node = e->port.node_guid;

	/* An isolated engine reports the loss of its own link only as a lost view. */
	if (e->type == EVENT_VIEW_LOST && e->reason == REASON_ISOLATED &&
	    (map_get(&keys->ports, e->sm) || map_get(&keys->cable_ends, e->sm)))
		return BEARING_OWN;
	if (event_types[e->type].flags & EVENT_FOR_ALL)
		return !fault_is_unwatched_time(f) && sm_set_has(&keys->engines, e->sm) ?
			       BEARING_MANAGER :
			       BEARINGS;
	if (subject == SUBJECT_SWITCH) {
		if (map_get(&keys->leaves, node) || map_get(&keys->switches, node))
			return BEARING_OWN;
		enum bearing bearing =
			bearing_by_routes(keys, f, map_get(&keys->paths.switches, node));

		if (bearing != BEARINGS)
			return bearing;
		return map_get(&keys->other_leaves, node) ? BEARING_ALSO : BEARING_NEARBY;
	}
	bool is_of_fabric = subject != SUBJECT_HOST && e->type != EVENT_ADDRESS_CHANGED;
	bool is_other_rail = map_get(&keys->other_ports, e->port.guid);
	/* All the rails of a host have one kernel. */
	bool is_own = map_get(&keys->ports, e->port.guid) || concerns_cable(&keys->cables, e) ||
		      (is_of_fabric && touches(&keys->switches, e)) ||
		      (is_other_rail && f->is_whole_host);

	enum bearing bearing = BEARING_OWN;

	if (!is_own && subject == SUBJECT_LINK && !*e->port.host)
		bearing = bearing_by_routes(keys, f, concerns_cable(&keys->paths.cables, e));
	else if (!is_own)
		bearing = BEARINGS;
	if (bearing == BEARINGS)
		return is_other_rail || (is_of_fabric && touches(&keys->cable_switches, e)) ?
			       BEARING_ALSO :
			       BEARINGS;
	/* That a cable has often failed does not say that it failed then. */
	if (e->type == EVENT_LINK_UNRELIABLE)
		return BEARING_NEARBY;
	return bearing;
}

/* A note is only mentioned, unless a target's own port is out of service. */
enum bearing bearing_of(const struct target_keys *keys, const struct fault *f)
{
	const struct event *e = &f->event;
	enum bearing bearing =
		event_is_finding(e) ? bearing_of_finding(keys, f) : bearing_of_event(keys, f);
	bool is_only_a_note =
		fault_severity(f) == SEVERITY_NOTE &&
		(event_is_finding(e) || e->caveats & CAVEAT_DISABLED) &&
		!(type_takes_port_away(e->type) && map_get(&keys->ports, e->port.guid));

	return is_only_a_note && bearing < BEARING_NEARBY && bearing != BEARING_CONGESTED ?
		       BEARING_NEARBY :
		       bearing;
}

static int weight_of(const struct relevant_fault *c)
{
	return 2 * (int)c->bearing + (event_state(&c->fault->event) != STATE_DOWN);
}

static int compare_relevant(const void *x, const void *y, void *start)
{
	const struct relevant_fault *first = x, *second = y;
	const struct fault *a = first->fault, *b = second->fault;
	int64_t from = *(const int64_t *)start;
	int order = weight_of(first) - weight_of(second);

	/* A host that is gone says more than any one of its ports. */
	if (!order)
		order = b->is_whole_host - a->is_whole_host;
	/*
	 * Faults that began within the span come first, oldest first; then the rest, newest first.
	 */
	if (!order && a->from >= from && b->from >= from)
		return compare_numbers((uint64_t)a->from, (uint64_t)b->from);
	return order ? order : compare_numbers((uint64_t)b->from, (uint64_t)a->from);
}

/* A cause bears on the targets as much as anything that it explains. */
static void raise_causes(struct relevant *set)
{
	struct map by_id = { 0 };

	for (struct relevant_fault *c = set->all; c < set->all + set->count; c++)
		need_success(map_put(&by_id, c->fault->id, c));
	for (struct relevant_fault *c = set->all; c < set->all + set->count; c++) {
		struct relevant_fault *cause =
			c->fault->cause ? map_get(&by_id, c->fault->cause) : NULL;

		if (!cause)
			continue;
		c->cause = cause->fault;
		cause->bearing = MIN(cause->bearing, c->bearing);
	}
	map_free(&by_id, NULL);
}

/*
 * Every engine reports a missing master, so a report that overlaps an earlier one is a duplicate.
 */
static bool is_duplicate(const struct relevant *set, const struct fault *f)
{
	for (size_t i = 0; f->event.type == EVENT_SM_MISSING && i < set->count; i++) {
		const struct relevant_fault *other = &set->all[i];

		if (other->bearing != BEARINGS && other->fault->event.type == EVENT_SM_MISSING &&
		    fault_overlaps(other->fault, f->from, f->until))
			return true;
	}
	return false;
}

static bool was_steady_master(const struct timeline *timeline, uint64_t sm, int64_t time)
{
	bool was_master = false;

	for (const struct timeline_event *r = timeline->records;
	     r < timeline->records + timeline->count; r++) {
		const struct event *e = &r->event;

		if (e->sm == sm && event_subject(e) == SUBJECT_SM &&
		    e->time <= time + HANDOVER_TIME)
			was_master = e->type == EVENT_SM_MASTER && e->time < time - HANDOVER_TIME;
	}
	for (const struct fault *f = timeline->faults; f < timeline->faults + timeline->fault_count;
	     f++)
		was_master &= !(f->event.sm == sm && fault_is_unwatched_time(f) &&
				fault_overlaps(f, time, time));
	return was_master;
}

/*
 * A standby that is cut off makes itself a master. That does not concern the targets if their own
 * master stayed in place.
 */
static bool is_takeover_elsewhere(const struct timeline *timeline, const struct target_keys *keys,
				  const struct fault *f)
{
	if (f->event.type != EVENT_SM_MASTER && f->event.type != EVENT_SM_STANDBY)
		return false;
	for (size_t i = 0; i < keys->engines.count; i++) {
		if (was_steady_master(timeline, keys->engines.sms[i], f->from))
			return true;
	}
	return false;
}

static bool may_have_begun_later(const struct target_keys *keys, const struct fault *f,
				 int64_t until)
{
	return fault_kinds[f->event.type].begins_unseen && !keys->routes.is_now &&
	       f->event.time > until;
}

void relevant_find(struct relevant *set, const struct timeline *timeline,
		   const struct target_keys *keys, int64_t from, int64_t until)
{
	for (const struct fault *f = timeline->faults; f < timeline->faults + timeline->fault_count;
	     f++) {
		if (!fault_overlaps(f, from, until) || is_duplicate(set, f) ||
		    is_takeover_elsewhere(timeline, keys, f))
			continue;
		enum bearing bearing = bearing_of(keys, f);

		if (!may_have_begun_later(keys, f, until))
			*(struct relevant_fault *)need(ARRAY_APPEND(set->all, set->count)) =
				(struct relevant_fault){ f, bearing, NULL };
		else if (bearing <= BEARING_BETWEEN && !set->found_later)
			set->found_later = f;
	}
	raise_causes(set);
	if (set->count)
		qsort_r(set->all, set->count, sizeof(*set->all), compare_relevant, &from);
	while (set->count && set->all[set->count - 1].bearing == BEARINGS)
		set->count--;
}
