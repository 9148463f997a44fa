/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "client/cmd/bearing.h"
#include "client/cmd/die.h"
#include "common/util/array.h"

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

/* Returns BEARINGS if it has nothing to do with the targets. */
static enum bearing bearing_of(const struct concern *c, const struct fault *f)
{
	const struct event *e = &f->event;
	enum subject subject = event_subject(e);
	uint64_t node = e->port.node_guid;

	if (event_types[e->type].flags & EVENT_FOR_ALL)
		return !fault_is_lapse(f) && sm_set_has(&c->engines, e->sm) ? BEARING_MANAGER :
									      BEARINGS;
	if (subject == SUBJECT_SWITCH) {
		if (map_get(&c->leaves, node) || map_get(&c->switches, node))
			return BEARING_OWN;
		if (map_get(&c->between.switches, node))
			return BEARING_BETWEEN;
		return map_get(&c->other_leaves, node) ? BEARING_ALSO : BEARING_NEARBY;
	}
	bool is_of_fabric = subject != SUBJECT_HOST && e->type != EVENT_ADDRESS_CHANGED;
	bool is_other_rail = map_get(&c->other_ports, e->port.guid);
	/* All the rails of a host have one kernel. */
	bool is_own = map_get(&c->ports, e->port.guid) || concerns_cable(&c->cables, e) ||
		      (is_of_fabric && touches(&c->switches, e)) ||
		      (is_other_rail && f->is_whole_host);

	if (!is_own && !(subject == SUBJECT_LINK && concerns_cable(&c->between.cables, e)))
		return is_other_rail || (is_of_fabric && touches(&c->cable_switches, e)) ?
			       BEARING_ALSO :
			       BEARINGS;
	/* That a cable has often failed does not say that it failed then. */
	if (e->type == EVENT_LINK_UNRELIABLE)
		return BEARING_NEARBY;
	return is_own ? BEARING_OWN : BEARING_BETWEEN;
}

static int weight_of(const struct charge *c)
{
	return 2 * (int)c->bearing + (event_state(&c->fault->event) != STATE_DOWN);
}

static int compare_charges(const void *x, const void *y, void *start)
{
	const struct charge *first = x, *second = y;
	const struct fault *a = first->fault, *b = second->fault;
	int64_t from = *(const int64_t *)start;
	int order = weight_of(first) - weight_of(second);

	/* A host that is gone says more than any one of its ports. */
	if (!order)
		order = b->is_whole_host - a->is_whole_host;
	/* Of those that began within the span the first says most, and of the others the last. */
	if (!order && a->from >= from && b->from >= from)
		return compare_numbers((uint64_t)a->from, (uint64_t)b->from);
	return order ? order : compare_numbers((uint64_t)b->from, (uint64_t)a->from);
}

/* A cause bears on the targets as much as anything that it explains. */
static void raise_causes(struct charges *set)
{
	struct map by_id = { 0 };

	for (struct charge *c = set->all; c < set->all + set->count; c++)
		need_success(map_put(&by_id, c->fault->id, c));
	for (struct charge *c = set->all; c < set->all + set->count; c++) {
		struct charge *cause = c->fault->cause ? map_get(&by_id, c->fault->cause) : NULL;

		if (!cause)
			continue;
		c->cause = cause->fault;
		cause->bearing = MIN(cause->bearing, c->bearing);
	}
	map_free(&by_id, NULL);
}

/* Each engine has its own word on a missing master. */
static bool is_repeat(const struct charges *set, const struct fault *f)
{
	for (size_t i = 0; f->event.type == EVENT_SM_MISSING && i < set->count; i++) {
		const struct charge *other = &set->all[i];

		if (other->bearing != BEARINGS && other->fault->event.type == EVENT_SM_MISSING &&
		    fault_overlaps(other->fault, f->from, f->until))
			return true;
	}
	return false;
}

static bool was_steady_master(const struct story *s, uint64_t sm, int64_t time)
{
	bool was_master = false;

	for (const struct record *r = s->records; r < s->records + s->count; r++) {
		const struct event *e = &r->event;

		if (e->sm == sm && event_subject(e) == SUBJECT_SM &&
		    e->time <= time + HANDOVER_TIME)
			was_master = e->type == EVENT_SM_MASTER && e->time < time - HANDOVER_TIME;
	}
	for (const struct fault *f = s->faults; f < s->faults + s->fault_count; f++)
		was_master &=
			!(f->event.sm == sm && fault_is_lapse(f) && fault_overlaps(f, time, time));
	return was_master;
}

/* A standby that is cut off makes itself a master, which is nothing to those that have theirs. */
static bool is_lone_takeover(const struct story *s, const struct concern *c, const struct fault *f)
{
	if (f->event.type != EVENT_SM_MASTER && f->event.type != EVENT_SM_STANDBY)
		return false;
	for (size_t i = 0; i < c->engines.count; i++) {
		if (was_steady_master(s, c->engines.sms[i], f->from))
			return true;
	}
	return false;
}

void charges_find(struct charges *set, const struct story *s, const struct concern *c, int64_t from,
		  int64_t until)
{
	for (const struct fault *f = s->faults; f < s->faults + s->fault_count; f++) {
		if (fault_overlaps(f, from, until) && !is_repeat(set, f) &&
		    !is_lone_takeover(s, c, f))
			*(struct charge *)need(ARRAY_APPEND(set->all, set->count)) =
				(struct charge){ f, bearing_of(c, f), NULL };
	}
	raise_causes(set);
	if (set->count)
		qsort_r(set->all, set->count, sizeof(*set->all), compare_charges, &from);
	while (set->count && set->all[set->count - 1].bearing == BEARINGS)
		set->count--;
}
