/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reconciles the graph with OpenSM's tables. A sweep takes time, so what it
 * says of a cable counts only if nothing newer than its start says otherwise.
 */
#include <string.h>

#include "plugin/tracker/model.h"

/* A sweep drops a node for one lost datagram, and the next often finds it again. */
#define ABSENCE_GRACE (500 * MSEC)

#define PREFETCH ((size_t)8)

static bool moved(const struct port *a, const struct port *b)
{
	return a->lid != b->lid || a->lmc != b->lmc || a->prefix != b->prefix ||
	       strcmp(a->name, b->name) != 0;
}

static void update_node(struct tracker *t, struct node *n, const struct sweep *s,
			const struct sweep_node *found)
{
	bool renamed = *found->name && strcmp(n->port.name, found->name) != 0;

	/* Nearly always nothing has changed. */
	if (!renamed && n->port.lid == found->lid && n->port.lmc == found->lmc &&
	    n->port.prefix == s->prefix && n->port.node_guid == found->node_guid)
		return;
	struct port before = n->port;

	if (renamed) {
		memcpy(n->port.name, found->name, NAME_LEN);
		if (!is_switch(n))
			host_from_name(n->port.host, found->name);
	}
	/* The LIDs found by discovery may yet be replaced. */
	if (s->kind == SWEEP_ROUTED || s->kind == SWEEP_STANDBY || !n->told) {
		bool addressed = found->lid && found->lid <= LID_MAX;

		if (s->kind != SWEEP_NAMES && addressed) {
			node_set_lid(t, n, found->lid);
			n->port.lmc = found->lmc & LMC_MAX;
		}
		n->port.node_guid = found->node_guid;
		n->port.prefix = s->prefix;
	}
	if (!moved(&before, &n->port))
		return;
	t->unsaved = true;
	node_touch(t, n);
	if (is_switch(n) || !n->told)
		return;
	struct event event = { .type = EVENT_ADDRESS_CHANGED,
			       .evidence = BY_SWEEP,
			       .before = before };

	node_publish(t, n, &event);
}

static void mark_present(struct tracker *t, struct node *n, const struct sweep *s,
			 const struct sweep_node *found)
{
	bool routed = found->lid && found->lid <= LID_MAX;

	n->swept_in = t->sweeps;
	if (found->changed && s->kind == SWEEP_DISCOVERED && is_switch(n))
		switch_changed(t, n, NULL);
	if (s->kind != SWEEP_ROUTED && s->kind != SWEEP_STANDBY)
		return;
	/* Another port may have had its LID for a while. */
	if (routed && t->by_lid[found->lid] != n)
		node_set_lid(t, n, found->lid);
	/* A port that OpenSM dropped is not back until its link is Active again. */
	if (!is_switch(n) && n->absent_from && s->ports[found->first_port].state < PORT_ACTIVE)
		return;
	if (n->absent_from || n->stale || n->silent || n->routed != routed) {
		if (!n->fell)
			n->evidence = (n->evidence & BY_TRAP_64) | BY_SWEEP;
		node_touch(t, n);
		host_stop_waiting(t, n);
		n->absent_from = 0;
		n->failures = 0;
		n->stale = false;
		n->routed = routed;
		node_set_silent(t, n, false);
	}
}

/* The cable in a port, once the graph has been brought into line with it. */
static struct cable *cable_found(struct tracker *t, struct end here, const struct sweep_port *port,
				 bool *linked)
{
	struct cable *c = slot_at(here.node, here.num)->cable;
	struct node *known = c ? far_end(c, here.node)->node : NULL;
	struct end far = { known && known->port.guid == port->far_guid ?
				   known :
				   node_find(t, port->far_guid),
			   port->far_num };

	*linked = far.node && far.node->swept_in == t->sweeps && port->state > PORT_DOWN;
	if (!*linked || (far.node == known && far_end(c, here.node)->num == far.num &&
			 near_end(c, here.node)->num == here.num))
		return c;
	return cable_ensure(t, here, far);
}

static void read_inactive(struct tracker *t, const struct sweep *s, struct end here,
			  const struct sweep_port *port)
{
	bool linked;
	struct cable *c = cable_found(t, here, port, &linked);

	if (!c)
		return;
	/* Discovery has failed to cross this cable, so OpenSM is about to reset it. */
	bool lost = !linked && (port->state == PORT_UNREAD || port->state >= PORT_ACTIVE);
	/* Or it has, and its tables show the outcome. */
	bool reset =
		s->kind == SWEEP_ROUTED && !linked && (c->disowned || port->state != PORT_DOWN);

	if (c->state == LINK_UP && s->kind <= SWEEP_ROUTED && (lost || reset)) {
		c->disowned = true;
		c->doubted_in = t->sweeps;
		return;
	}
	if (port->state == PORT_UNREAD || port->state >= PORT_ACTIVE)
		return;
	c->doubted_in = t->sweeps;
	if (s->kind == SWEEP_DISCOVERED && port->state != PORT_DOWN)
		c->trained_in = t->sweeps;
	cable_read_down(t, c, port->state == PORT_DOWN ? LINK_DOWN : LINK_INIT, s->started,
			s->started, BY_SWEEP);
}

static void read_active(struct tracker *t, const struct sweep *s, struct end here,
			const struct sweep_port *port)
{
	struct cable *c = slot_at(here.node, here.num)->cable;

	if (!c || port->state < PORT_ACTIVE || c->doubted_in == t->sweeps)
		return;
	if (c->state == LINK_UP)
		c->read_at = MAX(c->read_at, s->started);
	if (c->routed_in == t->sweeps || far_end(c, here.node)->node->port.guid != port->far_guid)
		return;
	c->routed_in = t->sweeps;
	c->shunned = c->disowned = false;
	if (port->rate.lanes &&
	    (port->rate.lanes != c->rate.lanes || port->rate.speed != c->rate.speed)) {
		c->rate = port->rate;
		cable_touch(t, c);
	}
	if (c->down_at <= s->started)
		cable_raise(t, c, BY_SWEEP);
	else if (c->state != LINK_UP)
		cable_verify(t, c);
}

typedef void port_reader(struct tracker *t, const struct sweep *s, struct end here,
			 const struct sweep_port *port);

/*
 * Sweeps list the nodes in the same order each time, which is mostly that of
 * our lists. Trying the next there first spares a cache miss for each.
 */
static struct node *find_in_turn(struct tracker *t, const struct sweep_node *found,
				 size_t places[2])
{
	bool sw = found->type == NODE_SWITCH;
	const struct node_list *list = sw ? &t->switches : &t->ports;
	struct node *n = places[sw] < list->count ? list->all[places[sw]] : NULL;

	if (!n || n->port.guid != found->guid)
		n = node_find(t, found->guid);
	if (n)
		places[sw] = n->place + 1;
	/* A large fabric does not fit in the cache. */
	if (places[sw] + PREFETCH < list->count) {
		__builtin_prefetch(list->all[places[sw] + PREFETCH]);
		__builtin_prefetch(list->all[places[sw] + PREFETCH]->port.name + 16);
	}
	return n;
}

static void read_ports(struct tracker *t, const struct sweep *s, port_reader *reader)
{
	size_t places[2] = { 0 };

	for (size_t i = 0; i < s->node_count; i++) {
		const struct sweep_node *found = &s->nodes[i];
		const struct sweep_port *port = &s->ports[found->first_port];

		/* A healthy port adds nothing to what its switch says of their cable. */
		if (found->type != NODE_SWITCH && port->state == PORT_ACTIVE &&
		    found->guid != t->root->port.guid)
			continue;
		struct node *n = find_in_turn(t, found, places);

		if (!n || n->swept_in != t->sweeps)
			continue;
		for (unsigned int num = is_switch(n) ? 1 : found->num; num <= found->num; num++)
			reader(t, s, (struct end){ n, num }, port++);
	}
}

static void mark_absent(struct tracker *t, const struct sweep *s, const struct node_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct node *n = list->all[i];

		if (n->swept_in == t->sweeps || n == t->root)
			continue;
		if (current_role(t) != ROLE_MASTER && !n->stale) {
			n->stale = true;
			node_touch(t, n);
		}
		if (s->kind == SWEEP_STANDBY)
			continue;
		if (!n->absent_from)
			n->absent_from = t->now;
		n->routed = false;
		if (n->told != STATE_DOWN)
			node_time(t, n);
	}
}

bool absence_tick(struct tracker *t, struct node *n)
{
	const struct node *hub = n->hub ? n : node_uplink(t, n);

	if (!n->absent_from || n->silent || n->told != STATE_UP || !hub ||
	    hub->hub->reach == REACH_NONE)
		return false;
	if (current_role(t) != ROLE_MASTER)
		return true;
	struct cable *c = n->hub ? NULL : n->slots[0].cable;

	/* Behind a switch that is missing too, a port's absence says nothing. */
	if (c && (hub->absent_from || c->state != LINK_UP))
		return false;
	/* Its cable may have been pulled just after the sweep had read it. */
	if (c && t->prober && c->read_at < n->absent_from) {
		read_cable(t, c, READ_SOON);
	} else if (t->now - n->absent_from >= ABSENCE_GRACE) {
		n->evidence =
			(n->evidence & BY_TRAP_65) | BY_SWEEP | (t->prober ? BY_PORT_INFO : 0);
		node_set_silent(t, n, true);
	}
	return true;
}

void tracker_sweep_started(struct tracker *t)
{
	t->sweeping = true;
}

static void finish(struct tracker *t, const struct sweep *s, size_t present, bool was_cut)
{
	/* Also a sweep that began before the link went down ends with it down. */
	if (s->kind != SWEEP_CUT_OFF && !(t->cut && !was_cut) && present < t->nodes.count) {
		mark_absent(t, s, &t->switches);
		mark_absent(t, s, &t->ports);
	}
	t->reroute = true;
	t->tick_at = t->now;
	t->sweeping = s->kind == SWEEP_DISCOVERED;
	if (t->sweeping)
		t->discovered_sweep = t->sweeps;
	if (s->kind == SWEEP_CUT_OFF)
		root_read_down(t);
	if (s->kind == SWEEP_STANDBY)
		tracker_standby(t, t->master);
	if (s->kind != SWEEP_ROUTED)
		return;
	t->promoted = true;
	t->routed_sweep = t->sweeps;
	t->routed_at = s->ended;
	t->sweep_errors = s->errors;
}

void tracker_sweep(struct tracker *t, const struct sweep *s)
{
	size_t places[2] = { 0 }, present = 0;
	bool was_cut = t->cut;

	t->sweeps++;
	for (size_t i = 0; i < s->node_count; i++) {
		const struct sweep_node *found = &s->nodes[i];
		struct node *n = find_in_turn(t, found, places);

		if (s->kind != SWEEP_NAMES &&
		    (!n || n->type != found->type || n->port.num != found->num))
			n = node_ensure(t, found->guid, found->type, found->num);

		if (!n)
			continue;
		present++;
		update_node(t, n, s, found);
		if (s->kind != SWEEP_NAMES)
			mark_present(t, n, s, found);
	}
	if (s->kind == SWEEP_NAMES)
		return;
	read_ports(t, s, read_inactive);
	if (s->kind != SWEEP_DISCOVERED)
		read_ports(t, s, read_active);
	finish(t, s, present, was_cut);
}
