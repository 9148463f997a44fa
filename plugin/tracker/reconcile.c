/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/tracker/reconcile.h"

/* A sweep drops a node for one lost datagram, and the next often finds it again. */
#define MISSING_GRACE (500 * MSEC)
/*
 * A port that answers probes is still unusable if OpenSM has dropped it. It counts as unresponsive
 * after this long, which allows for two of OpenSM's default 10 s sweeps.
 */
#define MISSING_TIME_MAX (25 * SEC)
/* A large fabric does not fit in the cache, so nodes are fetched this far ahead. */
#define PREFETCH ((size_t)8)

/* Until a sweep has routed the fabric, OpenSM may still replace the LIDs that it has found. */
static bool is_final(const struct sweep *s)
{
	return s->kind == SWEEP_ROUTED;
}

/* The address and name that @n has by this sweep. */
static struct port port_as_found(const struct node *n, const struct sweep *s,
				 const struct sweep_node *found, const char *name)
{
	struct port port = port_from(&n->port);

	if (*name && strcmp(port.name, name) != 0) {
		text_copy(port.name, NAME_LEN, name);
		if (!is_switch(n))
			host_from_name(port.host, name);
	}
	if (s->kind == SWEEP_NAMES || (has_been_told(n) && !is_final(s)))
		return port;
	if (lid_is_unicast(found->lid)) {
		port.lid = found->lid;
		port.lmc = found->lmc & LMC_MAX;
	}
	port.node_guid = found->node_guid;
	port.prefix = s->prefix;
	return port;
}

static void update_address(struct reconciler *r, struct node *n, const struct sweep *s,
			   const struct sweep_node *found)
{
	const char *name = (r->names ? map_get(r->names, found->node_guid) : NULL) ?: found->name;
	bool renamed = *name && strcmp(n->port.name, name) != 0;

	/* Nearly always nothing has changed. */
	if (!renamed && n->port.lid == found->lid && n->port.lmc == found->lmc &&
	    n->port.prefix == s->prefix && n->port.node_guid == found->node_guid)
		return;
	struct port known = port_from(&n->port), port = port_as_found(n, s, found, name);

	/* Without memory the change is left for the next sweep to find. */
	if (port_address_differs(&port, &known)) {
		if (!is_switch(n) && has_been_told(n) && !n->former) {
			n->former = malloc(sizeof(*n->former));
			if (!n->former)
				return;
			*n->former = known;
			n->former->aliases = NULL;
		}
		r->graph->unsaved = true;
		graph_mark_node(r->graph, n);
	}
	graph_set_port(r->graph, n, &port);
}

static void mark_present(struct reconciler *r, struct node *n, const struct sweep *s,
			 const struct sweep_node *found)
{
	bool routed = lid_is_unicast(found->lid);

	n->swept_in = r->sweeps->latest;
	n->device = found->device;
	n->sm_sl = found->sm_sl;
	n->m_key = found->m_key;
	n->has_m_key = true;
	n->has_sm = found->has_sm;
	if (found->changed && s->kind == SWEEP_DISCOVERED && is_switch(n))
		traps_note_change(r->traps, n, 0);
	if (!is_final(s))
		return;
	/* Another port may have had its LID for a while. */
	if (routed && graph_find_lid(r->graph, found->lid) != n)
		graph_set_lid(r->graph, n, found->lid);
	/* A port that OpenSM dropped is not back until its link is Active again. */
	if (!is_switch(n) && n->missing_since && s->ports[found->first_port].state != PORT_ACTIVE)
		return;
	if (!n->missing_since && !n->unseen && !n->unresponsive && !n->awaits_address &&
	    n->routed == routed)
		return;
	if (!n->fell)
		n->evidence = (n->evidence & BY_TRAP_64) | BY_SWEEP;
	graph_mark_node(r->graph, n);
	hosts_stop_awaiting(r->hosts, n);
	n->missing_since = 0;
	n->failures = n->failed_routes = 0;
	n->unseen = n->awaits_address = false;
	n->routed = routed;
	answers_set_unresponsive(r->answers, n, false);
}

/* The end that the sweep found across from @here. Its node is NULL if it found none. */
static struct end far_end_found(const struct reconciler *r, struct end here,
				const struct sweep_port *port)
{
	const struct cable *c = graph_cable_at(here);
	struct node *far = c ? far_end(c, here.node)->node : NULL;

	if (!far || far->port.guid != port->far_guid)
		far = graph_find(r->graph, port->far_guid);
	if (!far || far->swept_in != r->sweeps->latest || port->state <= PORT_DOWN)
		return (struct end){ NULL, 0 };
	return (struct end){ far, port->far_num };
}

/*
 * OpenSM takes a link back to Init if it does not find the node beyond it. Given a @port across
 * from which the sweep found no node, returns whether OpenSM is doing that to @c.
 */
static bool is_being_reset(const struct sweep *s, const struct cable *c,
			   const struct sweep_port *port)
{
	if (c->state != LINK_UP || (s->kind != SWEEP_DISCOVERED && s->kind != SWEEP_ROUTED))
		return false;
	/* Nothing was wrong with the port itself, so OpenSM is about to reset the link. */
	if (port->state == PORT_UNREAD || port->state == PORT_ACTIVE)
		return true;
	/* Otherwise OpenSM may have reset the link already, and its tables show the result. */
	return s->kind == SWEEP_ROUTED && (c->reset_by_sm || port->state != PORT_DOWN);
}

/* The first pass adds new cables, and takes each reading of a cable's end that is not Active. */
static void read_inactive(struct reconciler *r, const struct sweep *s, struct end here,
			  const struct sweep_port *port)
{
	struct end far = far_end_found(r, here, port);
	struct cable *c = far.node ? links_join(r->links, here, far) : graph_cable_at(here);

	graph_note_port(r->graph, here, port->state, port->is_disabled, port->mtu);
	if (!c) {
		links_read_empty(r->links, here, port->state);
		return;
	}
	if (!far.node && is_being_reset(s, c, port)) {
		links_note_reset(r->links, c);
		c->inactive_in = r->sweeps->latest;
		return;
	}
	if (port->state == PORT_UNREAD || port->state == PORT_ACTIVE)
		return;
	struct down_reading reading = {
		.state = port->state == PORT_DOWN ? LINK_DOWN : LINK_INIT,
		.from = s->started,
		.until = s->started,
		.evidence = BY_SWEEP,
	};

	c->inactive_in = r->sweeps->latest;
	if (s->kind == SWEEP_DISCOVERED && reading.state == LINK_INIT)
		c->trained_in = r->sweeps->latest;
	links_read_down(r->links, c, reading);
}

/* The second pass takes the Active cables that the first found inactive at neither end. */
static void read_active(struct reconciler *r, const struct sweep *s, struct end here,
			const struct sweep_port *port)
{
	struct cable *c = graph_cable_at(here);
	uint32_t this_sweep = r->sweeps->latest;

	if (!c || port->state != PORT_ACTIVE || c->inactive_in == this_sweep)
		return;
	if (c->state == LINK_UP)
		c->read_at = MAX(c->read_at, s->started);
	if (c->active_in == this_sweep || far_end(c, here.node)->node->port.guid != port->far_guid)
		return;
	c->active_in = this_sweep;
	c->lossy = false;
	c->reset_by_sm = false;
	rates_take_swept(r->rates, c, port->rate, port->ability);
	links_swept_active(r->links, c, s->started);
}

/* The indexes in the graph's two lists at which the next node of a sweep is expected. */
struct list_cursor {
	size_t next_switch, next_port;
};

/*
 * Sweeps list the nodes in the same order each time, which is mostly the order of the graph's
 * lists. Trying the next node of the list before the hash index spares a cache miss for each node.
 */
static struct node *find_in_turn(const struct graph *g, const struct sweep_node *found,
				 struct list_cursor *expected)
{
	const struct node_list *list = found->type == NODE_SWITCH ? &g->switches : &g->ports;
	size_t *next = found->type == NODE_SWITCH ? &expected->next_switch : &expected->next_port;
	struct node *n = *next < list->count ? list->all[*next] : NULL;

	if (!n || n->port.guid != found->guid)
		n = graph_find(g, found->guid);
	if (n)
		*next = n->place + 1;
	if (*next + 2 * PREFETCH < list->count) {
		const struct node *ahead = list->all[*next + 2 * PREFETCH];

		/* These are the cache lines that a sweep reads. The name is found through them. */
		__builtin_prefetch(ahead);
		__builtin_prefetch(&ahead->port.name);
		__builtin_prefetch(&ahead->awaits_address);
		__builtin_prefetch(list->all[*next + PREFETCH]->port.name);
	}
	return n;
}

/* Returns how many nodes of the graph the sweep has. */
static size_t read_nodes(struct reconciler *r, const struct sweep *s)
{
	struct list_cursor expected = { 0 };
	size_t present = 0;

	for (size_t i = 0; i < s->node_count; i++) {
		const struct sweep_node *found = &s->nodes[i];
		struct node *n = find_in_turn(r->graph, found, &expected);
		bool as_known = n && n->type == found->type && n->port.num == found->num;

		if (!as_known && s->kind != SWEEP_NAMES)
			n = graph_ensure(r->graph, found->guid, found->type, found->num);
		if (!n)
			continue;
		present++;
		update_address(r, n, s, found);
		if (s->kind != SWEEP_NAMES)
			mark_present(r, n, s, found);
	}
	return present;
}

typedef void port_reader(struct reconciler *r, const struct sweep *s, struct end here,
			 const struct sweep_port *port);

static void read_ports(struct reconciler *r, const struct sweep *s, port_reader *reader)
{
	struct list_cursor expected = { 0 };

	for (size_t i = 0; i < s->node_count; i++) {
		const struct sweep_node *found = &s->nodes[i];
		const struct sweep_port *port = &s->ports[found->first_port];
		bool is_hub =
			found->type == NODE_SWITCH || found->guid == r->graph->root->port.guid;

		/* A healthy end port adds nothing to what its hub says of their cable. */
		if (!is_hub && port->state == PORT_ACTIVE)
			continue;
		struct node *n = find_in_turn(r->graph, found, &expected);

		if (!n || n->swept_in != r->sweeps->latest)
			continue;
		for (unsigned int num = is_switch(n) ? 1 : found->num; num <= found->num; num++)
			reader(r, s, (struct end){ n, num }, port++);
	}
}

static void mark_missing(struct reconciler *r, const struct sweep *s, const struct node_list *list)
{
	foreach_node(n, list) {
		bool found_since = role_reads_alone(r->role) && n->answered_at > s->started;

		if (n->swept_in == r->sweeps->latest || n == r->graph->root || found_since)
			continue;
		if (!role_sees_fabric(r->role) && !n->unseen) {
			n->unseen = true;
			graph_mark_node(r->graph, n);
		}
		if (!n->missing_since)
			n->missing_since = r->now->mono;
		n->routed = false;
		if (n->told.state != STATE_DOWN)
			graph_start_timer(r->graph, n);
	}
}

static void record(struct sweeps *sweeps, const struct sweep *s)
{
	sweeps->under_way = s->kind == SWEEP_DISCOVERED;
	if (s->kind == SWEEP_DISCOVERED)
		sweeps->discovered = sweeps->latest;
	else
		sweeps->unfinished_from = 0;
	if (s->kind != SWEEP_ROUTED)
		return;
	sweeps->routed = sweeps->latest;
	sweeps->routed_from = s->started;
	sweeps->routed_at = s->ended;
	sweeps->errors_from = s->errors ? sweeps->errors_from ?: s->ended : 0;
	sweeps->had_errors = s->errors;
	memcpy(sweeps->failed_routing, s->failed_routing, ROUTING_NAME_LEN);
	memcpy(sweeps->used_routing, s->used_routing, ROUTING_NAME_LEN);
	sweeps->unsettled = true;
}

void reconcile_address(struct reconciler *r, struct node *n, const struct sweep_node *found,
		       uint64_t prefix)
{
	update_address(r, n, &(struct sweep){ .kind = SWEEP_ROUTED, .prefix = prefix }, found);
}

/* Takes only the names from a standby's tables, which may be old or incomplete. */
static void read_names(struct reconciler *r, const struct sweep *s)
{
	for (size_t i = 0; i < s->node_count; i++) {
		const struct sweep_node *found = &s->nodes[i];
		struct node *n = graph_find(r->graph, found->guid);

		if (!n) {
			n = graph_ensure(r->graph, found->guid, found->type, found->num);
			if (n)
				n->missing_since = r->now->mono;
		}
		if (n)
			update_address(r, n, &(struct sweep){ .kind = SWEEP_NAMES }, found);
	}
}

void reconcile_sweep(struct reconciler *r, const struct sweep *s)
{
	bool was_isolated = role_is_isolated(r->role);

	if (s->kind == SWEEP_STANDBY) {
		read_names(r, s);
		return;
	}
	r->sweeps->latest++;
	size_t present = read_nodes(r, s);

	if (s->kind == SWEEP_NAMES)
		return;
	read_ports(r, s, read_inactive);
	if (s->kind != SWEEP_DISCOVERED)
		read_ports(r, s, read_active);

	/* A sweep during which the SM's own link was down proves nothing about absent nodes. */
	bool cut_off = s->kind == SWEEP_CUT_OFF || (role_is_isolated(r->role) && !was_isolated);

	if (!cut_off && present < r->graph->by_guid.count) {
		mark_missing(r, s, &r->graph->switches);
		mark_missing(r, s, &r->graph->ports);
	}
	if (s->kind == SWEEP_CUT_OFF)
		links_own_port_down(r->links);
	r->graph->routes_outdated = true;
	record(r->sweeps, s);
}

void reconcile_port_trap(struct reconciler *r, struct node *n, unsigned int trap)
{
	bool is_up = n->told.state == STATE_UP;

	if (trap == TRAP_PORT_NEW && !is_up)
		n->evidence |= BY_TRAP_64;
	/* When its own link is down, OpenSM calls every port gone. */
	if (trap != TRAP_PORT_GONE || !is_up || role_is_isolated(r->role))
		return;
	n->evidence |= BY_TRAP_65;
	if (own_cable(n))
		schedule_cable(r->scheduler, own_cable(n), READ_SOON);
}

bool reconcile_tick(struct reconciler *r, struct node *n)
{
	struct node *hub = n->hub ? n : graph_uplink(r->graph, n);
	bool has_prober = r->scheduler->has_prober;

	if (!n->missing_since || n->unresponsive || n->told.state != STATE_UP)
		return false;
	/* A node that no path reaches is expected to be missing. */
	if (!hub || hub->hub->reach == REACH_NONE)
		return false;
	if (!role_sees_fabric(r->role) || role_reads_alone(r->role))
		return true;
	struct cable *c = n->hub ? NULL : own_cable(n);

	/* A port is also expected to be missing if its cable is down, or its switch is missing. */
	if (c && (c->state != LINK_UP || hub->missing_since))
		return false;
	/* Its cable may have been pulled just after the sweep had read it. */
	if (c && has_prober && c->read_at < n->missing_since) {
		schedule_cable(r->scheduler, c, READ_SOON);
		return true;
	}
	int64_t missing_for = r->now->mono - n->missing_since;

	/* The datagram that OpenSM missed may have been lost anywhere on its way. */
	answers_note_opensm_loss(r->answers, hub);
	bool is_unanswered = !c || !has_prober || answers_confirm_unresponsive(r->answers, n);

	if (missing_for >= (is_unanswered ? MISSING_GRACE : MISSING_TIME_MAX)) {
		n->evidence =
			(n->evidence & BY_TRAP_65) | BY_SWEEP | (has_prober ? BY_PORT_INFO : 0);
		answers_set_unresponsive(r->answers, n, true);
	}
	return true;
}
