/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/reach.h"
#include "plugin/tracker/verdict.h"

static const struct verdict up = { STATE_UP, REASON_NONE };
static const struct verdict unknown = { STATE_UNKNOWN, REASON_NONE };

static struct verdict down(enum reason reason)
{
	return (struct verdict){ STATE_DOWN, reason };
}

static struct verdict as_told(const struct node *n)
{
	return (struct verdict){ n->told.state, n->told.reason };
}

/* Judges a port whose own cable is Active, by what lies between it and the SM. */
static struct verdict judge_linked_port(const struct role_machine *role, const struct node *n,
					const struct node *hub)
{
	bool switch_is_judged = is_switch(hub) && role_sees(role, hub);

	if (switch_is_judged && hub->told.state == STATE_DOWN)
		return down(REASON_UNREACHABLE);
	/* Its switch is about to be judged, and will have it looked at again. */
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

struct verdict judge_port(const struct role_machine *role, const struct node *n)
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
