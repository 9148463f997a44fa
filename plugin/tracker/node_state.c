/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/node_state.h"
#include "plugin/tracker/reach.h"

static const struct node_state up = { STATE_UP, REASON_NONE };
static const struct node_state unknown = { STATE_UNKNOWN, REASON_NONE };

static struct node_state down(enum reason reason)
{
	return (struct node_state){ STATE_DOWN, reason };
}

static struct node_state as_told(const struct node *n)
{
	return (struct node_state){ n->told.state, n->told.reason };
}

/* Judges a port whose own cable is Active, by what lies between it and the SM. */
static struct node_state judge_linked_port(const struct role_machine *role, const struct node *n,
					   const struct node *hub)
{
	bool switch_is_judged = is_switch(hub) && role_sees(role, hub);

	if (switch_is_judged && hub->told.state == STATE_DOWN)
		return down(REASON_UNREACHABLE);
	/* The switch is about to be judged, which marks this port to be judged again. */
	if (switch_is_judged && hub->changed) {
		bool hidden = n->told.state == STATE_UP && n->told.shown != STATE_UP;

		return hidden ? unknown : as_told(n);
	}
	if (!hub_is_seen(hub) || (n->unseen && !n->unresponsive) || own_cable(n)->state != LINK_UP)
		return n->told.state == STATE_DOWN ? as_told(n) : unknown;
	if (n->unresponsive)
		return down(REASON_NOT_RESPONDING);
	bool may_come_up = n->routed && !n->awaits_address && !role_surveys(role) &&
			   hub->hub->reach != REACH_FLAPPING;

	return n->told.state == STATE_UP || may_come_up ? up : as_told(n);
}

struct node_state judge_port(const struct role_machine *role, const struct node *n)
{
	const struct node *hub = graph_uplink(role->graph, n);
	const struct cable *c = own_cable(n);

	if (!role_sees(role, n))
		return unknown;
	if (n == role->graph->root)
		return n->routed && !n->unresponsive ? up : unknown;
	if (!hub || c->state == LINK_DOWN || c->flapping)
		return down(REASON_LINK_DOWN);

	/* A cable on its way up does not change why its port is down. */
	if (c->state != LINK_UP && !is_being_checked(role, c))
		return n->told.state == STATE_DOWN ? as_told(n) : down(REASON_LINK_DOWN);
	return judge_linked_port(role, n, hub);
}

enum state judge_switch(const struct role_machine *role, const struct node *sw)
{
	/* A switch does not come back over a flapping cable, but it may first be found over one. */
	bool held_by_flapping = has_been_told(sw) && sw->hub->reach == REACH_FLAPPING;

	if (has_been_told(sw) && sw->hub->reach == REACH_NONE && !role_is_cut_off_from(role, sw))
		return STATE_DOWN;
	if (hub_is_seen(sw) && sw->routed && !sw->awaits_address && !held_by_flapping)
		return STATE_UP;
	return sw->told.state;
}
