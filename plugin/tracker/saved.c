/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/saved.h"
#include <string.h>

/* In a saved port, "up" means that its kernel has answered at some time. */
static enum state saved_host_state(const struct node *n)
{
	if (n->told.host_state == STATE_DOWN)
		return STATE_DOWN;
	return n->host.has_ever_answered ? STATE_UP : STATE_UNKNOWN;
}

/* Each cable is saved with the node at its first end. */
static void collect_links(struct inventory *all, const struct node *n)
{
	for (unsigned int i = 0; i < slot_count(n); i++) {
		const struct cable *c = n->slots[i].cable;

		if (!c || slot_at(c->end[0].node, c->end[0].num) != &n->slots[i])
			continue;
		if (has_been_told(c->end[1].node))
			all->links[all->link_count++] = link_entry(c);
	}
}

struct inventory *saved_collect(const struct announcer *a)
{
	const struct graph *g = a->graph;
	size_t ends = g->ports.count;

	foreach_node(sw, &g->switches)
		ends += sw->port.num;
	struct inventory *all = inventory_new(g->ports.count, ends / 2, g->switches.count);

	if (!all)
		return NULL;
	foreach_node(sw, &g->switches) {
		if (!has_been_told(sw))
			continue;
		all->switches[all->switch_count++] = switch_entry(sw);
		collect_links(all, sw);
	}
	foreach_node(n, &g->ports) {
		if (!has_been_told(n))
			continue;
		const struct node *peer = graph_find(g, n->slots[0].told_peer);
		uint8_t peer_num = n->slots[0].told_peer_num;
		struct port_status status = {
			.port = port_from(&n->port),
			.peer = peer ? peer_from(&peer->port, peer_num) :
				       (struct peer){ .num = peer_num },
			.peer_guid = n->slots[0].told_peer,
			.type = n->type,
			.state = n->told.state,
			.host_state = saved_host_state(n),
			.reason = n->told.reason,
			.forgotten = n->told.forgotten,
			.since = n->told.since,
			.crashed_at = n->told.crashed_at,
			.cause = n->told.cause,
		};

		inventory_add_port(all, &status);
		collect_links(all, n);
	}
	all->master_missing = a->told_master_missing;
	all->master_missed_at = a->master_missed_at;
	all->view_lost = a->told_view_lost;
	all->lost_at = a->lost_at;
	return all;
}

static struct node *restore_node(struct graph *g, const struct port *port, uint8_t type)
{
	struct node *n = graph_ensure(g, port->guid, type, port->num);

	if (!n)
		return NULL;
	/* The graph has its own say in the count of ports. */
	struct port restored = *port;

	restored.num = n->port.num;
	if (!graph_set_port(g, n, &restored))
		return NULL;
	g->may_have_aliases |= n->port.aliases != NULL;
	return n;
}

static void restore_switch(struct announcer *a, const struct switch_status *saved)
{
	struct node *sw = saved->state ? restore_node(a->graph, &saved->port, NODE_SWITCH) : NULL;

	if (!sw)
		return;
	sw->told.state = saved->state;
	sw->told.forgotten = saved->forgotten;
	sw->told.since = saved->since;
	sw->told.cause = saved->event;
	sw->evidence = BY_SWEEP;
	publish_switch(a->publisher, sw);
}

static void restore_port(struct announcer *a, const struct port_status *saved)
{
	uint8_t type = saved->type == NODE_ROUTER ? NODE_ROUTER : NODE_ADAPTER;
	struct node *n = saved->state ? restore_node(a->graph, &saved->port, type) : NULL;

	if (!n)
		return;
	n->told.forgotten = saved->forgotten;
	announce_assume(a, n, saved->state);
	n->told.reason = saved->state == STATE_DOWN ? saved->reason : REASON_NONE;
	n->told.since = saved->since;
	n->told.crashed_at = saved->crashed_at;
	n->told.cause = saved->cause;
	n->slots[0].told_peer = saved->peer_guid;
	n->slots[0].told_peer_num = saved->peer.num;
	n->host.answered = saved->host_state == STATE_UP && saved->state == STATE_UP;
	n->host.has_ever_answered = saved->host_state != STATE_UNKNOWN;
	if (saved->host_state == STATE_DOWN)
		n->host.state = n->told.host_state = STATE_DOWN;
}

static struct end restore_end(struct graph *g, struct link_end end, bool is_on_switch)
{
	struct node *n = graph_find(g, end.guid);

	/* A switch that is known only from events has not said how many ports it has. */
	if (n ? is_switch(n) : is_on_switch)
		n = graph_ensure(g, end.guid, NODE_SWITCH, end.num);
	return (struct end){ n, end.num };
}

static void restore_defects(struct announcer *a, struct cable *c, const struct link_status *saved)
{
	memcpy(c->told.has, saved->has, sizeof(c->told.has));
	memcpy(c->told.defect_since, saved->defect_since, sizeof(c->told.defect_since));
	c->rate = c->told.rate = saved->rate;
	c->best = rate_highest(saved->best, saved->rate);
	if (saved->has[DEFECT_DEGRADED])
		c->ceiling = saved->could_be;
	if (saved->has[DEFECT_ERRORS])
		errors_restore(c, saved->errors, a->now->mono);
	c->flapping = saved->has[DEFECT_FLAPPING];
	c->is_unreliable = saved->has[DEFECT_UNRELIABLE];
	c->failures = saved->failures;
	if (c->flapping || c->is_unreliable)
		graph_start_timer(a->graph, c->end[1].node);
}

static void restore_link(struct announcer *a, const struct link_status *saved)
{
	/* Only a link between switches has a state of its own. */
	bool is_trunk = saved->state != STATE_UNKNOWN;
	struct end first = restore_end(a->graph, saved->end[0], is_trunk);
	struct end second = restore_end(a->graph, saved->end[1], is_trunk);

	if (!graph_can_join(first, second) || graph_cable_at(first) || graph_cable_at(second))
		return;
	struct cable *c = graph_join(a->graph, first, second);

	if (!c)
		return;
	c->state = saved->active ? LINK_UP : LINK_DOWN;
	c->told.state = saved->state;
	c->told.forgotten = saved->forgotten;
	/* A state file need not have the time, and then the link counts as down from now. */
	c->told.since = saved->since;
	if (!saved->since && saved->state == STATE_DOWN)
		c->told.since = a->now->wall;
	c->changed_at = a->now->mono;
	restore_defects(a, c, saved);
	for (int i = 0; i < 2; i++) {
		if (is_switch(c->end[i].node))
			announce_note_peer(a->cables, c->end[i]);
	}
	publish_link(a->publisher, c);
}

void saved_restore(struct announcer *a, const struct inventory *told)
{
	for (size_t i = 0; i < told->switch_count; i++)
		restore_switch(a, &told->switches[i]);
	for (size_t i = 0; i < told->port_count; i++)
		restore_port(a, &told->ports[i]);
	for (size_t i = 0; i < told->link_count; i++)
		restore_link(a, &told->links[i]);
	/* Only an answer ends that. */
	a->role->master_is_missing = a->told_master_missing = told->master_missing;
	a->master_missed_at = told->master_missed_at;
	a->loss_is_inherited = a->told_view_lost = told->view_lost;
	a->lost_at = told->lost_at;
	a->has_baseline = !told->is_partial && (told->port_count || told->switch_count);
}
