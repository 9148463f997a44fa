/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Compares what is known with what has been told, and tells the difference.
 * Switches come first, so that a port's event can name its cause.
 */
#include <stdlib.h>
#include <string.h>

#include "plugin/tracker/model.h"

struct verdict {
	enum state state;
	enum reason reason;
};

static struct verdict judge_port(const struct tracker *t, const struct node *n)
{
	const struct cable *c = n->slots[0].cable;
	const struct node *hub = node_uplink(t, n);
	const struct verdict unknown = { STATE_UNKNOWN, REASON_NONE };
	const struct verdict unchanged = { n->told, n->reason };
	bool standby = t->role == ROLE_STANDBY;

	if (!node_in_view(t, n))
		return unknown;
	if (n == t->root)
		return n->silent || !n->routed ? unknown :
						 (struct verdict){ STATE_UP, REASON_NONE };
	if (!hub || c->state == LINK_DOWN || c->flapping)
		return (struct verdict){ STATE_DOWN, REASON_LINK_DOWN };
	if (c->state != LINK_UP)
		return n->told == STATE_DOWN ? unchanged :
					       (struct verdict){ STATE_DOWN, REASON_LINK_DOWN };
	if (is_switch(hub) && hub->told == STATE_DOWN && !standby)
		return (struct verdict){ STATE_DOWN, REASON_UNREACHABLE };
	/* Its switch is about to be judged, and will have it looked at again. */
	if (is_switch(hub) && hub->dirty && !standby)
		return n->told == STATE_UP && n->shown != STATE_UP ? unknown : unchanged;
	if (!hub_seen(hub) || (n->stale && !n->silent))
		return n->told == STATE_DOWN && !standby ? unchanged : unknown;
	if (n->silent)
		return (struct verdict){ STATE_DOWN, REASON_NOT_RESPONDING };
	if (n->told != STATE_UP && (!n->routed || hub->hub->reach == REACH_SHAKY))
		return unchanged;
	return (struct verdict){ STATE_UP, REASON_NONE };
}

static void show(struct tracker *t, struct node *n, enum state state)
{
	if (n->shown == state)
		return;
	if (n != t->root)
		t->unknown += (size_t)(state == STATE_UNKNOWN) - (n->shown == STATE_UNKNOWN);
	n->shown = state;
	if (state == STATE_UP)
		return;
	host_stop_waiting(t, n);
	host_hold(t, n, false);
	if (n->host.state == STATE_UP)
		n->host.state = STATE_UNKNOWN;
}

static void tell_port(struct tracker *t, struct node *n, struct verdict v)
{
	const struct cable *c = n->slots[0].cable;
	struct event event = {
		.type = v.state == STATE_UP ? EVENT_PORT_UP : EVENT_PORT_DOWN,
		.reason = v.reason,
		.evidence = n->evidence ? n->evidence : BY_SWEEP,
	};
	/* The starting state is no event, and neither is a standby's first look. */
	bool quiet = !n->told && (!t->known || t->role != ROLE_MASTER || n == t->root);

	if (v.state == STATE_UP && c) {
		n->peer_guid = far_end(c, n)->node->port.guid;
		n->peer_num = far_end(c, n)->num;
		if (event.evidence & BY_TRAP_128)
			event.evidence = BY_SWEEP;
	}
	if (v.reason == REASON_UNREACHABLE) {
		n->cause = event.cause = node_uplink(t, n)->cause;
		event.evidence = node_uplink(t, n)->evidence;
	}
	if (!n->told && n != t->root)
		t->unknown++;
	n->told = v.state;
	n->reason = v.reason;
	n->since = t->wall;
	n->evidence = 0;
	show(t, n, v.state);
	if (v.state == STATE_DOWN)
		host_reset(t, n);
	t->unsaved = true;
	node_publish(t, n, quiet ? NULL : &event);
}

static bool host_has_news(const struct node *n)
{
	return n->host.state && (n->host.state == STATE_DOWN) != (n->host.told == STATE_DOWN);
}

static void tell_host(struct tracker *t, struct node *n)
{
	bool down = n->host.state == STATE_DOWN;
	struct event event = {
		.type = down ? EVENT_HOST_DOWN : EVENT_HOST_UP,
		.reason = down ? REASON_NO_ANSWER : REASON_NONE,
		.evidence = BY_HOST_PROBE | (down ? BY_PORT_INFO : 0),
	};

	n->host.told = n->host.state;
	n->since = t->wall;
	node_publish(t, n, &event);
}

static void announce_port(struct tracker *t, struct node *n)
{
	if (node_in_view(t, n) || n == t->root) {
		if (n->fell && n->told == STATE_UP && n != t->root)
			tell_port(t, n, (struct verdict){ STATE_DOWN, REASON_LINK_DOWN });
		n->fell = false;
	}
	struct verdict v = judge_port(t, n);

	if (v.state && v.state != n->told && (n->told || v.state == STATE_UP))
		tell_port(t, n, v);
	if (!n->told)
		return;
	if (v.state == STATE_DOWN && v.reason != n->reason) {
		n->reason = v.reason;
		n->cause = v.reason == REASON_UNREACHABLE ? node_uplink(t, n)->cause : n->cause;
	}
	if (n == t->root && v.state && n->slots[0].cable) {
		n->peer_guid = far_end(n->slots[0].cable, n)->node->port.guid;
		n->peer_num = far_end(n->slots[0].cable, n)->num;
	}
	show(t, n, v.state);
	if (n->shown == STATE_UP && host_has_news(n))
		tell_host(t, n);
	node_publish(t, n, NULL);
}

static void announce_ports(struct tracker *t)
{
	for (struct node *n; (n = TAILQ_FIRST(&t->dirty_ports));) {
		announce_port(t, n);
		TAILQ_REMOVE(&t->dirty_ports, n, dirty_link);
		n->dirty = false;
	}
}

static void announce_switch(struct tracker *t, struct node *n)
{
	enum state state = n->told;

	if (n->hub->reach == REACH_NONE && n->told)
		state = STATE_DOWN;
	else if (hub_seen(n) && n->hub->reach < REACH_SHAKY + !n->told && n->routed)
		state = STATE_UP;
	if (state != n->told) {
		struct event event = {
			.type = state == STATE_UP ? EVENT_SWITCH_UP : EVENT_SWITCH_DOWN,
			.reason = state == STATE_UP ? REASON_NONE : REASON_UNREACHABLE,
			.evidence = state == STATE_DOWN && t->reach_evidence ? t->reach_evidence :
									       BY_SWEEP,
			.port = n->port,
		};

		if (n->told || t->known)
			emit(t, &event, NULL);

		/* A switch's own event stands for its cables. */
		foreach_cable(c, n) {
			c->fell = false;
			if (is_trunk(c) && !c->told && c->state == LINK_UP)
				c->told = STATE_UP;
		}
		if (n->told == STATE_DOWN) {
			n->hub->returned_at = t->now;
			node_time(t, n);
		}
		n->told = state;
		n->since = t->wall;
		n->cause = event.id;
		n->evidence = event.evidence;
	}
	foreach_cable(c, n) {
		if (is_trunk(c))
			cable_touch(t, c);
		else
			node_touch(t, far_end(c, n)->node);
	}
}

static void tell_link(struct tracker *t, const struct cable *c, enum event_type type)
{
	const struct node *peer = c->end[1].node;
	bool rises = type == EVENT_LINK_UP || type == EVENT_LINK_DEGRADED;
	struct event event = {
		.type = type,
		.reason = type == EVENT_LINK_DOWN ? REASON_LINK_DOWN : REASON_NONE,
		.evidence = rises || !c->evidence ? BY_SWEEP : c->evidence,
		.port = c->end[0].node->port,
		.peer = { .node_guid = peer->port.node_guid, .num = c->end[1].num },
		.rates = { c->told_rate, c->rate },
	};

	event.port.num = c->end[0].num;
	memcpy(event.peer.name, peer->port.name, NAME_LEN);
	emit(t, &event, NULL);
}

static void announce_trunk(struct tracker *t, struct cable *c)
{
	bool up = c->state == LINK_UP && !c->flapping;
	bool visible = c->end[0].node->told == STATE_UP && c->end[1].node->told == STATE_UP;
	bool returning = c->end[0].node->hub->returned_at || c->end[1].node->hub->returned_at;

	if (c->told == STATE_UP && (c->fell || (!up && (!returning || c->retired))) && visible) {
		tell_link(t, c, EVENT_LINK_DOWN);
		c->told = STATE_DOWN;
	}
	if (c->told != STATE_UP && up && visible) {
		tell_link(t, c, EVENT_LINK_UP);

		c->told = STATE_UP;
	}
	c->fell = false;
}

/* What comes before a cable's own down or up. */
static void announce_stable(struct tracker *t, struct cable *c)
{
	if (c->told_flapping && (!c->flapping || c->retired)) {
		tell_link(t, c, EVENT_LINK_STABLE);
		c->told_flapping = false;
	}
}

/* And what comes after it. */
static void announce_quality(struct tracker *t, struct cable *c)
{
	if (c->flapping && !c->told_flapping) {
		tell_link(t, c, EVENT_LINK_FLAPPING);
		c->told_flapping = true;
	}
	if (c->state != LINK_UP || c->flapping)
		return;
	if (c->rate.lanes < c->told_rate.lanes ||
	    (c->rate.speed && c->rate.speed < c->told_rate.speed))
		tell_link(t, c, EVENT_LINK_DEGRADED);
	c->told_rate = c->rate;
}

static void announce_fabric(struct tracker *t)
{
	struct cable *c, *next;

	for (struct node *n; (n = TAILQ_FIRST(&t->dirty_switches));) {
		TAILQ_REMOVE(&t->dirty_switches, n, dirty_link);
		n->dirty = false;
		announce_switch(t, n);
	}
	TAILQ_FOREACH(c, &t->dirty_cables, dirty_link) {
		announce_stable(t, c);
		if (is_trunk(c))
			announce_trunk(t, c);
	}
	announce_ports(t);
	for (c = TAILQ_FIRST(&t->dirty_cables); c; c = next) {
		next = TAILQ_NEXT(c, dirty_link);
		c->dirty = false;
		if (c->retired)
			free(c);
		else
			announce_quality(t, c);
	}
	TAILQ_INIT(&t->dirty_cables);
}

static void tell_role(struct tracker *t, enum role role)
{
	static const enum event_type types[ROLES] = {
		[ROLE_MASTER] = EVENT_SM_MASTER,
		[ROLE_STANDBY] = EVENT_SM_STANDBY,
		[ROLE_ISOLATED] = EVENT_SM_ISOLATED,
		[ROLE_STOPPED] = EVENT_SM_STOPPED,
	};
	struct event event = {
		.type = types[role],
		.evidence = role != ROLE_ISOLATED ? BY_SM_STATE :
			    t->prober		  ? BY_PORT_INFO :
						    BY_SWEEP,
	};

	t->told_role = role;
	if (role != ROLE_STARTING)
		emit(t, &event, NULL);
}

static void touch_all(struct tracker *t)
{
	for (size_t i = 0; i < t->switches.count; i++)
		node_touch(t, t->switches.all[i]);
	for (size_t i = 0; i < t->ports.count; i++)
		node_touch(t, t->ports.all[i]);
}

/* So that /v1/ports is complete for whoever acts on sm.master. */
static void show_unchanged(struct tracker *t)
{
	for (size_t i = 0; i < t->ports.count; i++) {
		struct node *n = t->ports.all[i];
		struct verdict v = judge_port(t, n);

		if (n->told && !n->fell && v.state == n->told) {
			show(t, n, v.state);
			node_publish(t, n, NULL);
		}
	}
}

static void change_role(struct tracker *t, enum role role)
{
	if (role == ROLE_MASTER) {
		t->confirm_until = 0;
		show_unchanged(t);
	}
	touch_all(t);
	if (role == ROLE_MASTER && !t->known) {
		announce_fabric(t);
		t->known = true;
	}
	tell_role(t, role);
}

static bool is_held(const struct node *n)
{
	return n->told && (n->shown == STATE_UNKNOWN || n->host.held);
}

static void announce_view(struct tracker *t)
{
	struct event event = { .reason = view_reason(t), .evidence = BY_SM_STATE };
	bool lost = event.reason != REASON_NONE;

	if (lost == t->view_told_lost || t->told_role == ROLE_STARTING)
		return;
	event.type = lost ? EVENT_VIEW_LOST : EVENT_VIEW_RESTORED;
	if (event.reason == REASON_HOSTS_SILENT || event.reason == REASON_NO_PROBER)
		event.evidence = BY_HOST_PROBE;
	else if (event.reason == REASON_SWITCH_NOT_RESPONDING || event.reason == REASON_ISOLATED)
		event.evidence = t->prober ? BY_PORT_INFO : BY_SWEEP;
	event.held.ports = t->unknown + t->hosts.held;
	event.held.hosts = lost ? hosts_count(t, is_held, SIZE_MAX) : 0;
	t->view_told_lost = lost;
	emit(t, &event, NULL);
}

void announce(struct tracker *t)
{
	enum role role = current_role(t);

	if (role == ROLE_STOPPED) {
		tell_role(t, role);
		return;
	}
	if (role != t->told_role)
		change_role(t, role);
	if (role == ROLE_MASTER && !probes_confirming(t))
		announce_fabric(t);
	else
		announce_ports(t);
	announce_view(t);
}
