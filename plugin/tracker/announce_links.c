/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/announce_links.h"

#include <string.h>

#include "plugin/tracker/node_state.h"
#include "plugin/tracker/physical/readings.h"
#include "plugin/tracker/planes.h"
#include "plugin/tracker/watch/links.h"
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

/* If @c has stayed down after its switch came back, the time since that return; otherwise 0. */
static int64_t time_missed(const struct link_announcer *a, const struct cable *c)
{
	int64_t since_return =
		a->now->wall - MAX(c->end[0].node->told.since, c->end[1].node->told.since);
	bool has_stayed_down = c->fell_at && a->now->mono - c->fell_at > since_return;

	return has_stayed_down && since_return < 2 * RETURN_TIME ? MAX(since_return, 0) : 0;
}

static void tell_state(struct link_announcer *a, struct cable *c, enum state state)
{
	struct event event = event_between(c->end[0], c->end[1],
					   state == STATE_UP ? EVENT_LINK_UP : EVENT_LINK_DOWN);

	event.is_new = c->told.state == STATE_UNKNOWN;
	if (state == STATE_DOWN) {
		event.reason = REASON_LINK_DOWN;
		event.caveats = c->state == LINK_INIT ? CAVEAT_NOT_ACTIVATED : 0;
		event.caveats |= is_disabled(c) ? CAVEAT_DISABLED : 0;
		event.caveats |= c->is_management ? CAVEAT_MANAGEMENT : 0;
		event.evidence = c->evidence ? c->evidence : BY_SWEEP;
		event.late_ms = (uint32_t)(time_missed(a, c) / MSEC);
	}
	publish_event(a->publisher, &event);
	c->told.state = state;
	c->told.since = a->now->wall - event.late_ms * MSEC;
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
	if (defect == DEFECT_DEGRADED && c->end[0].node->has_planes && !is_degraded(c)) {
		struct plane_rates rates = plane_rates(c->end[0].node);

		event.rates.before = has_it ? rates.could_be : c->told.rate;
		event.rates.after = rates.now;
	} else if (defect == DEFECT_DEGRADED) {
		event.rates.before = has_it ? rate_highest(could_be(c), c->rate) : c->told.rate;
		event.rates.after = c->rate;
	} else if (defect == DEFECT_ERRORS) {
		event.evidence = BY_COUNTERS;
		event.errors =
			c->error_history ? c->error_history->errors : (struct error_count){ 0 };
		event.late_ms = has_it ? errors_unread_ms(c, a->now->mono) : 0;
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

static void tell_cleared(struct link_announcer *a, const struct cable *c, enum reason reason)
{
	struct event event = event_between(c->end[0], c->end[1], EVENT_LINK_CLEARED);

	event.reason = reason;
	event.evidence = reason == REASON_RETIRED ? BY_ADMINISTRATOR : BY_COUNTERS;
	if (reason == REASON_REPLACED && c->physical->removed)
		memcpy(event.removed, c->physical->removed, sizeof(event.removed));
	publish_event(a->publisher, &event);
}

/* Whatever comes in the place of @c has a clean record. */
static void close_record(struct link_announcer *a, struct cable *c, enum reason reason)
{
	for (int defect = 0; defect < DEFECTS; defect++)
		tell_defect(a, c, defect, false, reason);
	c->is_unreliable = false;
	c->failures = (struct failures){ 0 };
	errors_forget(c);
	readings_excuse(c);
}

/* A module has another serial number than the one that was in its place. */
static void follow_modules(struct link_announcer *a, struct cable *c)
{
	struct physical *p = c->physical;

	if (p->is_replaced) {
		tell_cleared(a, c, REASON_REPLACED);
		close_record(a, c, REASON_REPLACED);
		/* The link fell for the exchange. */
		c->unjudged_falls = 0;
	}
	if (p->has_new_module)
		records_bring_along(a->records, c);
	p->is_replaced = p->has_new_module = false;
	free(p->removed);
	p->removed = NULL;
}

void announce_forget_link(struct link_announcer *a, struct cable *c, enum reason reason)
{
	/* If a cable that is up is retired, no other event may say that its record is closed. */
	if (reason == REASON_RETIRED && c->state == LINK_UP &&
	    (c->failures.count || has_bit_errors(c)))
		tell_cleared(a, c, reason);
	close_record(a, c, reason == REASON_TABLE_FULL ? REASON_FORGOTTEN : reason);
	c->best = c->rate;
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

/* A port that has lost every plane is down, which its own event says. */
static void announce_lost_plane(struct link_announcer *a, struct cable *c)
{
	const struct node *n = c->end[0].node;

	if (n->told.shown != STATE_UP || !n->planes_have_trained)
		return;
	tell_defect(a, c, DEFECT_DEGRADED, true, REASON_NONE);
	c->told.rate = plane_rates(n).now;
}

void announce_defects(struct link_announcer *a, struct cable *c)
{
	if (c->flapping)
		tell_defect(a, c, DEFECT_FLAPPING, true, REASON_NONE);
	if (!is_listed(c->end[0].node) || !is_listed(c->end[1].node))
		return;
	if (c->physical)
		follow_modules(a, c);
	records_note(a->records, c);
	a->physical->has_news = true;
	tell_defect(a, c, DEFECT_ERRORS, is_erring(c), REASON_NONE);
	tell_defect(a, c, DEFECT_UNRELIABLE, c->is_unreliable, REASON_NONE);
	if (is_lost_plane(c)) {
		announce_lost_plane(a, c);
		return;
	}
	if (c->state != LINK_UP || c->flapping)
		return;
	if (is_switch(c->end[1].node))
		announce_place(a, c);
	if (!c->speed_in_doubt)
		tell_defect(a, c, DEFECT_DEGRADED, is_degraded(c), REASON_NONE);
	c->told.rate = c->rate;
	counters_note_up(a->counters, c);
}
