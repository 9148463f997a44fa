/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/announce_links.h"
#include "plugin/tracker/verdict.h"
#include "plugin/tracker/watch/rates.h"

static struct event event_between(struct end near, struct end far, enum event_type type)
{
	struct event event = { .type = type,
			       .evidence = BY_SWEEP,
			       .port = port_from(&near.node->port),
			       .peer = peer_from(&far.node->port, far.num) };

	event.port.num = near.num;
	return event;
}

static void tell_state(struct link_announcer *a, struct cable *c, enum state state)
{
	struct event event = event_between(c->end[0], c->end[1],
					   state == STATE_UP ? EVENT_LINK_UP : EVENT_LINK_DOWN);

	event.is_new = c->told.state == STATE_UNKNOWN;
	if (state == STATE_DOWN) {
		event.reason = REASON_LINK_DOWN;
		event.caveats = c->state == LINK_INIT ? CAVEAT_NOT_ACTIVATED : 0;
		event.evidence = c->evidence ? c->evidence : BY_SWEEP;
	}
	publish_event(a->publisher, &event);
	c->told.state = state;
	c->told.since = a->now->wall;
	c->told.forgotten = false;
}

/* With a @reason, a defect ends because the cable is gone. */
static void tell_defect(struct link_announcer *a, struct cable *c, enum defect defect, bool has_it,
			enum reason reason)
{
	if (c->told.has[defect] == has_it)
		return;
	struct event event =
		event_between(c->end[0], c->end[1], event_type_of_defect(defect, has_it));

	event.reason = reason;
	if (defect == DEFECT_DEGRADED) {
		event.rates.before = has_it ? rate_highest(could_be(c), c->rate) : c->told.rate;
		event.rates.after = c->rate;
	} else if (defect == DEFECT_ERRORS) {
		event.evidence = BY_COUNTERS;
		event.errors = c->wear ? c->wear->errors : (struct error_count){ 0 };
	} else {
		event.evidence = c->evidence ? c->evidence : BY_SWEEP;
		event.failures = c->failures.count;
	}
	publish_event(a->publisher, &event);
	c->told.has[defect] = has_it;
	c->told.defect_since[defect] = has_it ? event.time : 0;
}

/* The down and up of a cable between switches. A host's cable is told through its port. */
static void announce_state(struct link_announcer *a, struct cable *c)
{
	const struct node *first = c->end[0].node, *second = c->end[1].node;
	bool up = c->state == LINK_UP && !c->flapping, fell = c->fell;
	bool may_be_training =
		!c->unplugged && (first->hub->returned_at || second->hub->returned_at);

	c->fell = false;
	if (first->told.state != STATE_UP || second->told.state != STATE_UP)
		return;
	if (c->told.state == STATE_UP &&
	    (fell || (!up && !may_be_training && !is_being_checked(a->role, c))))
		tell_state(a, c, STATE_DOWN);
	if (c->told.state != STATE_UP && up)
		tell_state(a, c, STATE_UP);
}

void announce_forget_link(struct link_announcer *a, struct cable *c, enum reason reason)
{
	/* A cable that is up may have no event but this to say that it is a new one. */
	if (reason == REASON_RETIRED && c->state == LINK_UP && c->failures.count) {
		struct event event = event_between(c->end[0], c->end[1], EVENT_LINK_CLEARED);

		event.reason = reason;
		event.evidence = BY_ADMINISTRATOR;
		publish_event(a->publisher, &event);
	}
	for (int defect = 0; defect < DEFECTS; defect++)
		tell_defect(a, c, defect, false,
			    reason == REASON_TABLE_FULL ? REASON_FORGOTTEN : reason);
	/* Whatever comes back in its place has a clean record. */
	c->best = c->rate;
	c->is_unreliable = false;
	c->failures = (struct failures){ 0 };
	if (c->wear)
		c->wear->is_erring = false;
	if (c->told.state == STATE_DOWN && !c->told.forgotten) {
		struct event event = event_between(c->end[0], c->end[1], EVENT_LINK_FORGOTTEN);

		event.reason = reason;
		if (reason == REASON_RETIRED)
			event.evidence = BY_ADMINISTRATOR;
		publish_event(a->publisher, &event);
		c->told.forgotten = true;
	}
	unpublish_link(a->publisher, c);
}

void announce_link(struct link_announcer *a, struct cable *c)
{
	if (!c->flapping || c->unplugged)
		tell_defect(a, c, DEFECT_FLAPPING, false, REASON_NONE);
	if (joins_switches(c))
		announce_state(a, c);
	if (c->unplugged)
		announce_forget_link(a, c, REASON_REPLACED);
}

struct end announce_note_peer(struct link_announcer *a, struct end end)
{
	struct slot *slot = slot_at(end.node, end.num);
	struct end left = { graph_find(a->graph, slot->told_peer), slot->told_peer_num };

	if (!slot->cable)
		return (struct end){ 0 };
	struct end far = slot->cable->end[1 - end_index(slot->cable, end)];
	bool has_moved = left.node && (left.node != far.node || left.num != far.num);

	slot->told_peer = far.node->port.guid;
	slot->told_peer_num = far.num;
	return has_moved && is_switch(left.node) && is_switch(far.node) ? left : (struct end){ 0 };
}

void announce_move(struct link_announcer *a, struct end end, struct end left)
{
	if (!left.node)
		return;
	const struct cable *c = graph_cable_at(end);
	int near = end_index(c, end);
	struct event event = event_between(c->end[near], c->end[1 - near], EVENT_LINK_MOVED);

	event.old_peer = peer_from(&left.node->port, left.num);
	publish_event(a->publisher, &event);
}

/* If both ends have had other peers, one event says it. A host's move is told with its port. */
static void announce_place(struct link_announcer *a, const struct cable *c)
{
	struct end second_left = announce_note_peer(a, c->end[1]);

	if (!joins_switches(c))
		return;
	struct end first_left = announce_note_peer(a, c->end[0]);

	if (first_left.node)
		announce_move(a, c->end[0], first_left);
	else
		announce_move(a, c->end[1], second_left);
}

void announce_defects(struct link_announcer *a, struct cable *c)
{
	if (c->flapping)
		tell_defect(a, c, DEFECT_FLAPPING, true, REASON_NONE);
	if (!is_listed(c->end[0].node) || !is_listed(c->end[1].node))
		return;
	tell_defect(a, c, DEFECT_ERRORS, is_erring(c), REASON_NONE);
	tell_defect(a, c, DEFECT_UNRELIABLE, c->is_unreliable, REASON_NONE);
	if (c->state != LINK_UP || c->flapping)
		return;
	if (is_switch(c->end[1].node))
		announce_place(a, c);
	if (!c->speed_in_doubt)
		tell_defect(a, c, DEFECT_DEGRADED, is_degraded(c), REASON_NONE);
	c->told.rate = c->rate;
	counters_note_up(a->counters, c);
}
