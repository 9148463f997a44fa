/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/tracker/announce.h"
#include "plugin/tracker/node_state.h"

static bool counts_as_unknown(const struct announcer *a, const struct node *n)
{
	return !is_switch(n) && n != a->graph->root && is_listed(n) &&
	       n->told.shown == STATE_UNKNOWN;
}

/* Every change of a port's told and shown state comes through here, to keep @unknown_ports. */
static void set_states(struct announcer *a, struct node *n, enum state told, enum state shown)
{
	if (counts_as_unknown(a, n))
		a->unknown_ports--;
	if (shown != n->told.shown && shown != STATE_UP)
		hosts_lose_view(a->hosts, n);
	n->told.state = told;
	n->told.shown = shown;
	if (counts_as_unknown(a, n))
		a->unknown_ports++;
}

void announce_assume(struct announcer *a, struct node *n, enum state state, bool forgotten)
{
	/* The port is first taken out of @unknown_ports, which does not count forgotten ports. */
	set_states(a, n, STATE_UNKNOWN, STATE_UNKNOWN);
	n->told.forgotten = forgotten;
	set_states(a, n, state, STATE_UNKNOWN);
}

/* Notes when a node joins the fabric. A forgotten node that returns counts as new. */
static void note_joined(struct announcer *a, struct node *n)
{
	if (a->has_baseline && !is_listed(n))
		n->told.joined_at = a->now->wall;
}

/* A host's cable is told through its port, and so has the time of the port's down or up. */
static void update_cable_since(struct announcer *a, const struct node *n)
{
	struct cable *c = own_cable(n);

	if (!c)
		return;
	c->told.since = n->told.since;
	/* A first entry waits until the cable itself has been looked at. */
	if (c->told.digest)
		publish_link(a->publisher, c);
}

static void tell_port(struct announcer *a, struct node *n, struct node_state judged)
{
	struct event event = {
		.type = judged.state == STATE_UP ? EVENT_PORT_UP : EVENT_PORT_DOWN,
		.reason = judged.reason,
		.evidence = n->evidence ? n->evidence : BY_SWEEP,
		.is_new = !has_been_told(n),
	};
	/* The starting state is no event. */
	bool needs_event = has_been_told(n) || (a->has_baseline && n != a->graph->root);

	struct end end = { n, n->port.num }, left = { 0 };

	if (judged.state == STATE_UP) {
		left = announce_note_peer(a->cables, end);
		if (left.node)
			n->told.joined_at = 0;
		note_joined(a, n);
		/* A trap 128 in the evidence is left over from when the port went down. */
		if (event.evidence & BY_TRAP_128)
			event.evidence = BY_SWEEP;
	}
	if (judged.reason == REASON_UNREACHABLE) {
		const struct node *sw = graph_uplink(a->graph, n);

		n->told.cause = event.cause = sw->told.cause;
		event.evidence = sw->evidence;
	}
	set_states(a, n, judged.state, judged.state);
	n->told.forgotten = n->planes_have_trained = false;
	n->told.by_event = needs_event;
	n->told.reason = judged.reason;
	n->told.since = a->now->wall;
	n->evidence = 0;
	if (judged.state == STATE_DOWN)
		hosts_reset(a->hosts, n);
	a->graph->unsaved = true;
	if (needs_event)
		publish_port_event(a->publisher, n, &event);
	else
		publish_port(a->publisher, n);
	update_cable_since(a, n);
	announce_move(a->cables, end, left);
}

/*
 * For how long the kernel of @n has not answered. The time is rounded down to tenths of a second,
 * so that the journal's lines repeat more and are quicker to search.
 */
static uint32_t unanswered_ms(const struct announcer *a, const struct node *n)
{
	int64_t unanswered_for = a->now->mono - n->host.unanswered_from;
	int64_t with_link = MAX(a->now->wall - n->told.since, 0);

	return (uint32_t)(MIN(MIN(unanswered_for, with_link), HOUR) / (100 * MSEC) * 100);
}

static void announce_host(struct announcer *a, struct node *n)
{
	bool down = n->host.state == STATE_DOWN;
	bool told_down = n->told.host_state == STATE_DOWN;

	/* A host's first answer gives no event. Only a crash and its end do. */
	if (n->told.shown != STATE_UP || n->host.state == STATE_UNKNOWN || down == told_down)
		return;
	struct event event = {
		.type = down ? EVENT_HOST_DOWN : EVENT_HOST_UP,
		.reason = down ? REASON_NO_ANSWER : REASON_NONE,
		.evidence = down ? BY_HOST_PROBE | BY_PORT_INFO : BY_HOST_PROBE,
		.late_ms = down ? unanswered_ms(a, n) : 0,
	};

	n->told.host_state = n->host.state;
	n->told.crashed_at = down ? a->now->wall - event.late_ms * MSEC : 0;
	n->told.since = a->now->wall;
	publish_port_event(a->publisher, n, &event);
}

/* A port that has fallen is told as down, also if it is up again by now. */
static void announce_fall(struct announcer *a, struct node *n)
{
	if (n == a->graph->root) {
		n->fell = false;
	} else if (role_sees(a->role, n)) {
		if (n->fell && n->told.state == STATE_UP)
			tell_port(a, n, (struct node_state){ STATE_DOWN, REASON_LINK_DOWN });
		n->fell = false;
	}
}

static void announce_port(struct announcer *a, struct node *n)
{
	announce_fall(a, n);
	struct node_state judged = judge_port(a->role, n);

	/* A port that has never been up is not listed. */
	if (!has_been_told(n) && judged.state != STATE_UP)
		return;
	if (judged.state != STATE_UNKNOWN && judged.state != n->told.state)
		tell_port(a, n, judged);
	/* A new reason to be down changes the entry, with no event. */
	if (judged.state == STATE_DOWN && judged.reason != n->told.reason) {
		n->told.reason = judged.reason;
		if (judged.reason == REASON_UNREACHABLE)
			n->told.cause = graph_uplink(a->graph, n)->told.cause;
	}
	/* The SM's own port is never told as down, so it gets no port.up after a move either. */
	if (n == a->graph->root && judged.state == STATE_UP) {
		struct end end = { n, n->port.num };

		announce_move(a->cables, end, announce_note_peer(a->cables, end));
	}
	set_states(a, n, n->told.state, judged.state);
	announce_host(a, n);
	publish_port(a->publisher, n);
	publish_crashed_siblings(a->publisher, n);
}

static void announce_ports(struct announcer *a)
{
	for (struct node *n; (n = TAILQ_FIRST(&a->graph->changed_ports));) {
		bool was_listed = is_listed(n);

		announce_port(a, n);
		graph_unmark_node(a->graph, n);
		/* Its cable gets an entry once both its ends have one. */
		foreach_cable(c, n) {
			if (n->has_planes || (!was_listed && is_listed(n)))
				graph_mark_cable(a->graph, c);
		}
		if (n->has_planes && !n->planes_have_trained)
			graph_start_timer(a->graph, n);
	}
}

static void announce_addresses(struct announcer *a)
{
	struct node *n;

	TAILQ_FOREACH(n, &a->graph->changed_ports, changed_link) {
		if (!n->former)
			continue;
		struct event event = {
			.type = EVENT_ADDRESS_CHANGED,
			.evidence = BY_SWEEP,
			.before = *n->former,
		};
		struct port port = port_from(&n->port);

		free(n->former);
		n->former = NULL;
		if (port_address_differs(&event.before, &port) && is_listed(n))
			publish_port_event(a->publisher, n, &event);
	}
}

static void tell_switch(struct announcer *a, struct node *sw, enum state state)
{
	struct event event = { .type = EVENT_SWITCH_UP,
			       .evidence = BY_SWEEP,
			       .is_new = state == STATE_UP && !has_been_told(sw),
			       .port = port_from(&sw->port) };

	if (state == STATE_DOWN) {
		event.type = EVENT_SWITCH_DOWN;
		event.reason = REASON_UNREACHABLE;
		if (a->links->reach_evidence)
			event.evidence = a->links->reach_evidence;
	}
	sw->told.by_event = has_been_told(sw) || a->has_baseline;
	if (sw->told.by_event)
		publish_event(a->publisher, &event);
	/* A switch's own event stands for its cables. */
	foreach_cable(c, sw) {
		c->fell = false;
		if (joins_switches(c) && c->told.state == STATE_UNKNOWN && c->state == LINK_UP)
			c->told.state = STATE_UP;
	}
	if (sw->told.state == STATE_DOWN)
		links_switch_returned(a->links, sw);
	note_joined(a, sw);
	sw->told.state = state;
	sw->told.forgotten = false;
	sw->told.since = a->now->wall;
	sw->told.cause = event.id;
	sw->evidence = event.evidence;
}

static void judge_cut(struct announcer *a)
{
	bool was_cut_off = a->role->is_cut_off;

	a->role->is_cut_off = reach_is_cut_off(a->links->reach);
	if (!was_cut_off && !a->role->is_cut_off)
		return;
	foreach_node(sw, &a->graph->switches) {
		if (sw->hub->reach != REACH_NONE)
			continue;
		sw->hub->beyond_cut_at = a->now->mono;
		if (was_cut_off != a->role->is_cut_off)
			graph_mark_node(a->graph, sw);
	}
}

static void announce_switches(struct announcer *a)
{
	if (!TAILQ_EMPTY(&a->graph->changed_switches))
		judge_cut(a);
	for (struct node *sw; (sw = TAILQ_FIRST(&a->graph->changed_switches));) {
		enum state state = judge_switch(a->role, sw);

		graph_unmark_node(a->graph, sw);
		if (state != sw->told.state)
			tell_switch(a, sw, state);
		publish_switch(a->publisher, sw);
		foreach_cable(c, sw) {
			if (joins_switches(c))
				graph_mark_cable(a->graph, c);
			else
				graph_mark_node(a->graph, far_end(c, sw)->node);
		}
	}
}

void announce_give_up(struct announcer *a, struct node *sw)
{
	if (sw->told.state == STATE_UP)
		tell_switch(a, sw, STATE_DOWN);
	foreach_cable(c, sw) {
		struct node *n = far_end(c, sw)->node;

		if (!is_switch(n) && n->told.state == STATE_UP)
			tell_port(a, n, (struct node_state){ STATE_DOWN, REASON_UNREACHABLE });
	}
	/* Without its ports, the rest may no longer be most of the fabric. */
	graph_mark_node(a->graph, sw);
}

void announce_forget(struct announcer *a, struct node *n, enum reason reason)
{
	struct event event = { .reason = reason,
			       .evidence = reason == REASON_RETIRED ? BY_ADMINISTRATOR : BY_SWEEP,
			       .port = port_from(&n->port) };

	foreach_cable(c, n)
		announce_forget_link(a->cables, c, reason);
	if (is_switch(n)) {
		event.type = EVENT_SWITCH_FORGOTTEN;
		publish_event(a->publisher, &event);
	} else {
		event.type = EVENT_PORT_FORGOTTEN;
		set_states(a, n, STATE_DOWN, STATE_DOWN);
		n->told.crashed_at = 0;
		publish_port_event(a->publisher, n, &event);
	}
	n->told.forgotten = true;
	unpublish_node(a->publisher, n);
}

/*
 * Switches come first, so that a port's event can name its cause. link.stable
 * comes before a cable's own down or up, and link.flapping after it.
 */
static void announce_fabric(struct announcer *a)
{
	struct cable *c, *next;

	announce_switches(a);
	TAILQ_FOREACH(c, &a->graph->changed_cables, changed_link)
		announce_link(a->cables, c);
	announce_ports(a);
	/* A defect in the starting state does get an event, after the role has been told. */
	for (c = TAILQ_FIRST(&a->graph->changed_cables); c && a->has_baseline; c = next) {
		next = TAILQ_NEXT(c, changed_link);
		if (!c->unplugged) {
			announce_defects(a->cables, c);
			publish_link(a->publisher, c);
		}
		graph_unmark_cable(a->graph, c);
	}
}

/* The evidence for a link that is down, or for a switch that does not answer. */
static unsigned int evidence_of_reads(const struct announcer *a)
{
	return a->scheduler->has_prober ? BY_PORT_INFO : BY_SWEEP;
}

static void tell_role(struct announcer *a, enum role role)
{
	struct event event = {
		.type = event_type_of_role(role),
		.evidence = role == ROLE_ISOLATED ? evidence_of_reads(a) : BY_SM_STATE,
	};

	a->told_role = role;
	if (role != ROLE_STARTING)
		publish_event(a->publisher, &event);
}

/*
 * Publishes each port whose state has not changed, so that a subscriber that acts on sm.master
 * finds it in /v1/ports. The other ports get events.
 */
static void show_unchanged_ports(struct announcer *a)
{
	foreach_node(n, &a->graph->ports) {
		if (has_been_told(n) && !n->fell && judge_port(a->role, n).state == n->told.state) {
			set_states(a, n, n->told.state, n->told.state);
			publish_port(a->publisher, n);
		}
	}
}

void announce_review(struct announcer *a)
{
	foreach_node(sw, &a->graph->switches) {
		graph_mark_node(a->graph, sw);
		/* A marked switch waits for the view, but its entry must show the loss now. */
		if (!role_sees_fabric(a->role))
			publish_switch(a->publisher, sw);
	}
	foreach_node(n, &a->graph->ports)
		graph_mark_node(a->graph, n);
}

/* A subscriber that acts on the first event of a role must find every cable in /v1/links. */
static void publish_changed_links(struct announcer *a)
{
	struct cable *c;

	TAILQ_FOREACH(c, &a->graph->changed_cables, changed_link) {
		if (c->unplugged)
			continue;
		c->told.rate = c->rate;
		publish_link(a->publisher, c);
	}
}

static void announce_role(struct announcer *a, enum role role)
{
	bool sees_fabric = role_sees_fabric(a->role);

	if (sees_fabric) {
		links_end_doubt(a->links);
		show_unchanged_ports(a);
	}
	announce_review(a);
	if (sees_fabric && !a->has_baseline) {
		announce_fabric(a);
		publish_changed_links(a);
		a->has_baseline = true;
	}
	tell_role(a, role);
}

enum reason announce_view_reason(const struct announcer *a)
{
	const struct role_traits *traits = role_traits(a->role);
	/* With two hosts back to back, an SM without its link still sees all there is. */
	bool misses_nothing =
		traits->scope == SEES_NEIGHBOUR && a->has_baseline && !a->unknown_ports;

	if (traits->unknown_reason && !misses_nothing)
		return traits->unknown_reason;
	if (a->unknown_ports)
		return a->role->is_cut_off ? REASON_CUT_OFF : REASON_SWITCH_NOT_RESPONDING;
	/*
	 * An earlier run lost the view, and it is restored once each host has answered or is
	 * judged.
	 */
	if (a->loss_is_inherited && !hosts_held(a->hosts) && hosts_are_unheard(a->hosts))
		return hosts_are_probed(a->hosts) ? REASON_HOSTS_SILENT : REASON_NO_PROBER;
	return hosts_hold_reason(a->hosts);
}

static bool is_held(const struct node *n)
{
	return is_listed(n) && (n->told.shown == STATE_UNKNOWN || n->host.held_for);
}

static unsigned int evidence_of_view(const struct announcer *a, enum reason reason)
{
	if (reason == REASON_STALLED)
		return BY_WATCHDOG;
	if (reason == REASON_HOSTS_SILENT || reason == REASON_NO_PROBER ||
	    reason == REASON_NO_ROUTE)
		return BY_HOST_PROBE;
	if (reason == REASON_SWITCH_NOT_RESPONDING || reason == REASON_ISOLATED ||
	    reason == REASON_CUT_OFF)
		return evidence_of_reads(a);
	return BY_SM_STATE;
}

/* The nearest to the SM of the switches that cannot be seen, as the others may be behind it. */
static struct peer first_unseen_switch(const struct announcer *a)
{
	const struct node *first = NULL;

	foreach_node(sw, &a->graph->switches) {
		if (sw->unresponsive && sw->told.state == STATE_UP &&
		    (!first || sw->hub->sm_depth < first->hub->sm_depth))
			first = sw;
	}
	return first ? peer_from(&first->port, 0) : (struct peer){ 0 };
}

static void announce_view(struct announcer *a)
{
	enum reason reason = announce_view_reason(a);
	bool lost = reason != REASON_NONE;

	if (lost == a->told_view_lost || a->told_role == ROLE_STARTING)
		return;
	struct event event = {
		.type = lost ? EVENT_VIEW_LOST : EVENT_VIEW_RESTORED,
		.reason = reason,
		.evidence = evidence_of_view(a, reason),
		.held.ports = a->unknown_ports + hosts_held(a->hosts),
		.held.hosts = lost ? hosts_count(a->hosts, is_held, SIZE_MAX) : 0,
	};

	if (reason == REASON_SWITCH_NOT_RESPONDING)
		event.peer = first_unseen_switch(a);
	if (reason == REASON_NO_ROUTE)
		event.peer = a->hosts->misrouting_switch;
	a->told_view_lost = lost;
	a->has_told_view = true;
	a->loss_is_inherited = false;
	a->lost_at = lost ? a->now->wall : 0;
	publish_event(a->publisher, &event);
}

/* With no OpenSM beside the engine, nothing else shows a takeover that is too quick for sm.missing.
 */
static void announce_takeover(struct announcer *a)
{
	struct event event = { .type = EVENT_SM_CHANGED,
			       .evidence = BY_SM_STATE,
			       .master = a->role->master };

	if (a->known_master && event.master && a->known_master != event.master &&
	    a->told_role == ROLE_OBSERVER && !a->told_master_missing)
		publish_event(a->publisher, &event);
	a->known_master = event.master ?: a->known_master;
}

static void announce_master(struct announcer *a)
{
	bool is_missing = a->role->master_is_missing;
	struct event event = {
		.type = is_missing ? EVENT_SM_MISSING : EVENT_SM_FOUND,
		.evidence = BY_SM_STATE,
		.master = a->role->master,
	};

	if (is_missing == a->told_master_missing || a->told_role == ROLE_STARTING)
		return;
	if (is_missing && a->role->master_silent_from)
		event.late_ms = (uint32_t)((a->now->mono - a->role->master_silent_from) / MSEC);
	a->has_told_master = true;
	a->told_master_missing = is_missing;
	a->master_missed_at = is_missing ? a->now->wall - event.late_ms * MSEC : 0;
	publish_event(a->publisher, &event);
}

void announce(struct announcer *a)
{
	enum role role = role_now(a->role);

	announce_addresses(a);
	if (role == ROLE_STOPPED) {
		tell_role(a, role);
		return;
	}
	if (role != a->told_role)
		announce_role(a, role);
	else if (role_traits(a->role)->scope != a->shown_scope)
		announce_review(a);
	a->shown_scope = role_traits(a->role)->scope;
	announce_takeover(a);
	announce_master(a);
	if (role_sees_fabric(a->role) && !links_are_in_doubt(a->links))
		announce_fabric(a);
	else
		announce_ports(a);
	announce_view(a);
}

void announce_notice(void *announcer, const struct notice *notice, uint32_t suppressed)
{
	struct announcer *a = announcer;
	const struct node *issuer = graph_find(a->graph, notice->issuer_guid);
	struct event event = {
		.type = EVENT_TRAP_NOTICE,
		.evidence = BY_TRAP,
		.port = { .guid = notice->issuer_guid, .lid = notice->issuer_lid },
		.trap = { *notice, suppressed },
	};

	if (issuer)
		event.port = port_from(&issuer->port);
	if (issuer && is_switch(issuer))
		event.port.num = 0;
	publish_event(a->publisher, &event);
}
