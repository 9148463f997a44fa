/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/store/apply.h"
#include "common/util/base.h"

/* An event names the far end by its node, but the store knows ends by their port. */
static struct link_end peer_end(const struct store *store, const struct peer *peer)
{
	const struct switch_status *sw = store_switch(store, peer->node_guid);
	const struct index_entry *place = NULL;
	const struct port_record *port;

	if (sw)
		return (struct link_end){ sw->port.guid, peer->num };
	while ((port = ports_next_with_key(&store->ports, peer->node_guid, &place))) {
		if (port->port.num == peer->num)
			return (struct link_end){ port->port.guid, peer->num };
	}
	/*
	 * The peer is a switch that the store lacks. Nearly every switch's port GUID is its node
	 * GUID.
	 */
	return (struct link_end){ peer->node_guid, peer->num };
}

static struct link_end own_end(const struct event *e)
{
	return (struct link_end){ e->port.guid, e->port.num };
}

/* The link from the event's port to its peer, as the store has it or else as a new one. */
static struct link_status link_of(const struct store *store, const struct event *e)
{
	struct link_end near = own_end(e), far = peer_end(store, &e->peer);
	const struct link_status *known = store_link(store, near);

	if (known && known == store_link(store, far))
		return *known;
	return (struct link_status){ .end = { near, far } };
}

/* A port's down or up also says whether its cable is active. */
static int apply_to_own_cable(struct store *store, const struct event *e)
{
	const struct link_status *known = store_link(store, own_end(e));
	struct link_status link;

	if (e->type != EVENT_PORT_DOWN && e->peer.node_guid)
		link = link_of(store, e);
	else if (known)
		link = *known;
	else
		return 0;
	if (event_subject(e) == SUBJECT_PORT)
		link.since = e->time;
	link.active = e->reason != REASON_LINK_DOWN;
	link.in_init = e->caveats & CAVEAT_NOT_ACTIVATED;
	link.is_disabled = e->caveats & CAVEAT_DISABLED;
	return store_set_link(store, &link);
}

static void change_port_state(struct port_status *p, const struct event *e)
{
	if (event_subject(e) == SUBJECT_HOST) {
		p->state = STATE_UP;
		p->host_state = event_state(e);
		p->crashed_at = p->host_state == STATE_DOWN ? event_began_at(e) : 0;
	} else {
		p->state = event_state(e);
		/*
		 * A crashed host stays crashed when its link changes, but a live one must answer
		 * again.
		 */
		if (p->host_state == STATE_UP)
			p->host_state = STATE_UNKNOWN;
	}
	p->reason = e->reason;
	if (p->reason == REASON_NONE && p->host_state == STATE_DOWN)
		p->reason = REASON_NO_ANSWER;
	p->caveats = e->caveats;
	p->island = 0;
	p->cause = e->cause;
	p->since = e->time;
}

static int apply_to_port(struct store *store, const struct event *e)
{
	const struct port_record *known = ports_find(&store->ports, e->port.guid);
	struct port_status p = known ? status_from(known) : (struct port_status){ 0 };

	if (!e->port.guid)
		return 0;
	p.port = e->port;
	p.peer = e->peer;
	p.peer_guid = peer_end(store, &e->peer).guid;
	p.forgotten = event_forgets(e);
	if (p.forgotten) {
		p.state = STATE_DOWN;
		p.crashed_at = 0;
	}
	if (event_state(e) == STATE_UNKNOWN)
		return ports_set(&store->ports, &p);
	change_port_state(&p, e);
	if (ports_set(&store->ports, &p) < 0)
		return -1;
	return apply_to_own_cable(store, e);
}

static void change_defect(struct link_status *link, const struct event *e)
{
	enum defect defect = event_types[e->type].defect;

	link->has[defect] = event_begins_defect(e);
	link->defect_since[defect] = link->has[defect] ? e->time : 0;
	if (e->type == EVENT_LINK_DEGRADED && !link->best.lanes)
		link->best = e->rates.before;
	if (event_types[e->type].detail == DETAIL_RATES) {
		link->rate = e->rates.after;
		link->could_be = event_begins_defect(e) ? e->rates.before : e->rates.after;
	}
	if (e->type == EVENT_LINK_ERRORS)
		link->errors = e->errors;
	if (e->type == EVENT_LINK_UNRELIABLE) {
		link->failures.count = e->failures;
		link->failures.at[0] = (uint32_t)(e->time / SEC);
	}
}

static int apply_to_link(struct store *store, const struct event *e)
{
	struct link_status link = link_of(store, e);

	if (event_state(e) != STATE_UNKNOWN) {
		link.state = event_state(e);
		link.active = link.state == STATE_UP;
		link.in_init = e->caveats & CAVEAT_NOT_ACTIVATED;
		link.is_disabled = e->caveats & CAVEAT_DISABLED;
		link.since = event_began_at(e);
		link.forgotten = false;
	}
	if (event_forgets(e)) {
		link.state = STATE_DOWN;
		link.forgotten = true;
	}
	if (e->type == EVENT_LINK_CLEARED)
		link.failures = (struct failures){ 0 };
	if (event_changes_defect(e))
		change_defect(&link, e);
	return store_set_link(store, &link);
}

static int apply_to_switch(struct store *store, const struct event *e)
{
	const struct switch_status *known = store_switch(store, e->port.node_guid);
	struct switch_status sw = { .port = e->port };

	if (known)
		sw = *known;
	else
		sw.port.guid = e->port.node_guid;
	sw.forgotten = event_forgets(e);
	sw.state = sw.forgotten ? STATE_DOWN : event_state(e);
	if (!sw.forgotten) {
		sw.since = e->time;
		sw.event = e->id;
	}
	return store_set_switch(store, &sw);
}

int store_apply(struct store *store, const struct event *e)
{
	switch (event_subject(e)) {
	case SUBJECT_PORT:
	case SUBJECT_HOST:
		return apply_to_port(store, e);
	case SUBJECT_LINK:
		/*
		 * The up event that accompanies a move has already recorded the cable's new ends.
		 */
		if (e->type == EVENT_LINK_MOVED)
			return 0;
		return apply_to_link(store, e);
	case SUBJECT_SWITCH:
		return apply_to_switch(store, e);
	case SUBJECT_FINDING:
		return store_take_finding(store, e);
	case SUBJECT_MASTER:
		store->master_missing = e->type == EVENT_SM_MISSING;
		return 0;
	case SUBJECT_VIEW:
		store->view_lost = e->type == EVENT_VIEW_LOST;
		return 0;
	default:
		return 0;
	}
}
