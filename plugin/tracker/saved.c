/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/saved.h"
#include <string.h>

#include "plugin/tracker/physical/readings.h"
#include "plugin/tracker/planes.h"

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
		if (!has_been_told(c->end[1].node))
			continue;
		all->links[all->link_count] = link_entry(c);
		errors_save_judged(c, all->links[all->link_count++].counters);
	}
}

struct inventory *saved_collect(const struct announcer *a)
{
	const struct graph *g = a->graph;
	size_t ends = 0;

	foreach_node(n, &g->ports)
		ends += slot_count(n);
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
			.unheard_until = hosts_unheard_until(a->hosts, n),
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

/*
 * The functions below restore the state. Either the tracker has observed nothing yet, or the saved
 * state came late and the tracker has seen the whole fabric. In the second case, what this run has
 * seen or told takes precedence.
 */
static struct node *restore_node(struct announcer *a, const struct port *port, uint8_t type)
{
	struct graph *g = a->graph;
	struct node *n = graph_find(g, port->guid), *lid_owner = graph_find_lid(g, port->lid);

	if (n && a->has_baseline)
		return is_switch(n) == (type == NODE_SWITCH) ? n : NULL;
	n = graph_ensure(g, port->guid, type, port->num);
	if (!n)
		return NULL;
	/* The graph may know of more ports than were saved, and its count is kept. */
	struct port restored = *port;

	restored.num = n->port.num;
	if (!graph_set_port(g, n, &restored))
		return NULL;
	g->may_have_aliases |= n->port.aliases != NULL;
	if (!a->has_baseline)
		return n;
	n->missing_since = a->now->mono;
	n->unseen = true;
	if (lid_owner)
		graph_set_lid(g, lid_owner, port->lid);
	return n;
}

static void restore_switch(struct announcer *a, const struct switch_status *saved)
{
	struct node *sw = saved->state ? restore_node(a, &saved->port, NODE_SWITCH) : NULL;

	if (!sw || sw->told.by_event)
		return;
	sw->told.state = saved->state;
	sw->told.forgotten = saved->forgotten;
	sw->told.since = saved->since;
	sw->told.cause = saved->event;
	sw->evidence = BY_SWEEP;
	publish_switch(a->publisher, sw);
}

static void restore_host(struct node *n, const struct port_status *saved)
{
	if (saved->host_state == STATE_UNKNOWN || n->told.host_state != STATE_UNKNOWN)
		return;
	n->host.has_ever_answered = true;
	if (saved->host_state == STATE_UP) {
		n->host.answered |= saved->state == STATE_UP && !n->told.by_event;
		return;
	}
	n->told.host_state = STATE_DOWN;
	n->told.crashed_at = saved->crashed_at;
	if (n->host.state != STATE_UP)
		n->host.state = STATE_DOWN;
}

static void restore_port(struct announcer *a, const struct port_status *saved)
{
	uint8_t type = saved->type == NODE_ROUTER ? NODE_ROUTER : NODE_ADAPTER;
	struct node *n = saved->state ? restore_node(a, &saved->port, type) : NULL;

	if (!n)
		return;
	if (!n->host.has_ever_answered || saved->unheard_until != NEVER)
		n->host.unheard_until = MAX(n->host.unheard_until, saved->unheard_until);
	else
		n->host.unheard_until = a->now->wall;
	restore_host(n, saved);
	if (n->told.by_event)
		return;
	if (n->told.state != saved->state) {
		announce_assume(a, n, saved->state, saved->forgotten);
		n->slots[0].told_peer = saved->peer_guid;
		n->slots[0].told_peer_num = saved->peer.num;
	}
	n->told.reason = saved->state == STATE_DOWN ? saved->reason : REASON_NONE;
	n->told.since = saved->since;
	n->told.cause = saved->cause;
}

static struct end restore_end(struct graph *g, struct link_end end, bool is_on_switch)
{
	struct node *n = graph_find(g, end.guid);

	/* A switch that is known only from events has not said how many ports it has. */
	if (n ? is_switch(n) : is_on_switch)
		n = graph_ensure(g, end.guid, NODE_SWITCH, end.num);
	else if (n)
		planes_add(g, n, end.num);
	return (struct end){ n, end.num };
}

/*
 * Restores @defect with the time that the earlier run gave it. Returns true if only the earlier run
 * has told of the defect.
 */
static bool restore_defect(struct cable *c, const struct link_status *saved, enum defect defect)
{
	bool is_new = saved->has[defect] && !c->told.has[defect];

	if (saved->has[defect] && (is_new || saved->defect_since[defect])) {
		c->told.has[defect] = true;
		c->told.defect_since[defect] = saved->defect_since[defect];
	}
	return is_new;
}

static void restore_defects(struct announcer *a, struct cable *c, const struct link_status *saved)
{
	/* A lost plane was told with the rates of its whole port. */
	bool has_ports_rate = saved->is_plane && saved->has[DEFECT_DEGRADED];
	struct rate rate = has_ports_rate ? saved->best : saved->rate;

	c->is_management |= saved->is_management;
	if (!c->rate.lanes)
		c->rate = c->told.rate = rate;
	c->best = rate_highest(c->best, rate_highest(saved->best, rate));
	if (restore_defect(c, saved, DEFECT_DEGRADED) && !c->ceiling.lanes && !has_ports_rate)
		c->ceiling = saved->could_be;
	errors_restore_judged(c, saved->counters);
	if (restore_defect(c, saved, DEFECT_ERRORS))
		errors_restore(c, saved->errors, a->now->mono);
	if (restore_defect(c, saved, DEFECT_FLAPPING)) {
		c->flapping = true;
		c->changed_at = a->now->mono;
	}
	c->is_unreliable |= restore_defect(c, saved, DEFECT_UNRELIABLE);
	if (saved->failures.count >= c->failures.count)
		c->failures = saved->failures;
	if (c->flapping || c->is_unreliable)
		graph_start_timer(a->graph, c->end[1].node);
}

/* What this run has read stands, but a module that it has read may have replaced the saved one. */
static void restore_health(struct cable *c, const struct link_status *saved)
{
	for (int i = 0; i < 2; i++) {
		const struct link_health *health = &saved->health[i];

		if (!link_health_is_known(health) || !ensure_physical(c))
			continue;
		struct link_health *shown = &c->physical->ends[i].shown;

		c->physical->ends[i].saved_falls = saved->counters[i].values[COUNTER_LINK_DOWNED];
		c->physical->ends[i].earlier_bits = health->bits;
		if (!bit_errors_were_read(&shown->bits))
			shown->bits = health->bits;
		if (!shown->module.was_read)
			shown->module = health->module;
		else if (*health->module.serial && !module_is_same(&health->module, &shown->module))
			readings_note_replaced(c->physical, saved->health);
	}
}

/* A cable that the tracker would have found by now is not up, whatever it was. */
static struct cable *restore_cable(struct announcer *a, struct end first, struct end second,
				   bool was_active)
{
	if (graph_cable_at(first) || graph_cable_at(second))
		return graph_cable_between(first, second);
	struct cable *c = graph_join(a->graph, first, second);

	if (!c)
		return NULL;
	bool is_missed = a->has_baseline && (!c->end[0].node->unseen || !c->end[1].node->unseen);

	c->state = was_active && !is_missed ? LINK_UP : LINK_DOWN;
	c->changed_at = a->now->mono;
	for (int i = 0; i < 2; i++) {
		if (is_switch(c->end[i].node))
			announce_note_peer(a->cables, c->end[i]);
	}
	return c;
}

static void restore_link(struct announcer *a, const struct link_status *saved)
{
	/* Only a link between switches has a state of its own. */
	bool is_trunk = saved->state != STATE_UNKNOWN;
	struct end first = restore_end(a->graph, saved->end[0], is_trunk);
	struct end second = restore_end(a->graph, saved->end[1], is_trunk);
	struct cable *c = graph_can_join(first, second) ?
				  restore_cable(a, first, second, saved->active) :
				  NULL;

	if (!c)
		return;
	if (is_trunk ? !c->told.since : !c->end[0].node->told.by_event) {
		c->told.state = saved->state;
		c->told.forgotten = saved->forgotten;
		/* If the state file lacks the time, the link counts as down from now. */
		c->told.since = saved->since;
		if (!saved->since && saved->state == STATE_DOWN)
			c->told.since = a->now->wall;
	}
	restore_defects(a, c, saved);
	restore_health(c, saved);
	publish_link(a->publisher, c);
}

static void restore_view(struct announcer *a, const struct inventory *told)
{
	if (told->master_missing && !a->has_told_master) {
		a->told_master_missing = true;
		a->master_missed_at = told->master_missed_at;
		/* The master stays missing unless one has answered in this run. */
		a->role->master_is_missing = !a->role->master_answered_at;
	}
	if (told->view_lost && !a->has_told_view) {
		a->loss_is_inherited = a->told_view_lost = true;
		a->lost_at = told->lost_at;
	}
}

void saved_restore(struct announcer *a, const struct inventory *told)
{
	for (size_t i = 0; i < told->switch_count; i++)
		restore_switch(a, &told->switches[i]);
	for (size_t i = 0; i < told->port_count; i++)
		restore_port(a, &told->ports[i]);
	for (size_t i = 0; i < told->link_count; i++)
		restore_link(a, &told->links[i]);
	restore_view(a, told);
	if (a->has_baseline) {
		a->graph->routes_outdated = a->graph->unsaved = true;
		announce_review(a);
	}
	a->has_baseline |= !told->is_partial && (told->port_count || told->switch_count);
}
