/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/tracker/forget.h"

#define TIDY_INTERVAL (60 * SEC)
#define SEARCH_INTERVAL (500 * MSEC)
/* Beyond this many nodes, those that are gone make room for new ones. */
#define EVICTION_THRESHOLD (NODES_MAX * 3 / 4)

bool forget_is_possible(const struct forgetter *f)
{
	/* A cable that waits to be told still points at its nodes. */
	return role_sees_fabric(f->role) && f->announcer->told_role == role_now(f->role) &&
	       TAILQ_EMPTY(&f->graph->changed_cables);
}

/* A node with a flapping cable is told as down, but is not gone. */
static bool is_gone(const struct node *n)
{
	if (!is_listed(n) || n->told.state != STATE_DOWN)
		return false;
	foreach_cable(c, n) {
		if (c->flapping)
			return false;
	}
	return true;
}

static bool retire_port(struct forgetter *f, struct node *n)
{
	if (is_gone(n))
		announce_forget(f->announcer, n, REASON_RETIRED);
	return n->told.forgotten;
}

static bool retire_switch(struct forgetter *f, struct node *sw)
{
	if (is_listed(sw) && role_is_cut_off_from(f->role, sw))
		announce_give_up(f->announcer, sw);
	if (!is_gone(sw))
		return sw->told.forgotten;
	foreach_cable(c, sw) {
		if (!joins_switches(c))
			retire_port(f, far_end(c, sw)->node);
	}
	announce_forget(f->announcer, sw, REASON_RETIRED);
	return true;
}

static bool retire_cable(struct forgetter *f, struct node *sw, struct cable *c)
{
	bool has_record = c->told.state == STATE_DOWN && !c->told.forgotten;

	if (!joins_switches(c) && retire_port(f, far_end(c, sw)->node))
		return true;
	for (int defect = 0; defect < DEFECTS; defect++)
		has_record = has_record || c->told.has[defect];
	has_record = has_record || errors_are_unjudged(c) || has_bit_errors(c) ||
		     c->end[0].node->former_pkeys;
	forget_former_pkeys(c->end[0].node);
	if (c->flapping || (!has_record && !c->failures.count))
		return c->told.forgotten || sw->told.forgotten;
	announce_forget_link(f->announcer->cables, c, REASON_RETIRED);
	/* A cable that is up gets its entry again. */
	graph_mark_cable(f->graph, c);
	f->graph->unsaved = true;
	return true;
}

bool forget_now(struct forgetter *f, struct link_end end)
{
	struct node *n = graph_find(f->graph, end.guid);

	if (!n || !is_switch(n))
		return n && retire_port(f, n);
	if (!end.num)
		return retire_switch(f, n);

	struct cable *c = end.num <= n->port.num ? slot_at(n, end.num)->cable : NULL;

	return c && retire_cable(f, n, c);
}

/* The node new to the fabric that is up in the switch port to which @slot last led, or NULL. */
static const struct node *new_node_in_place_of(const struct graph *g, const struct slot *slot)
{
	const struct node *sw = graph_find(g, slot->told_peer);

	if (slot->cable || !sw || !is_switch(sw) || slot->told_peer_num > sw->port.num)
		return NULL;
	const struct cable *c = slot_at(sw, slot->told_peer_num)->cable;
	const struct node *n = c && c->state == LINK_UP ? far_end(c, sw)->node : NULL;

	return n && n->told.joined_at && n->told.state == STATE_UP ? n : NULL;
}

/*
 * Whether a new port with the same name has come up since @old went down. Machines made from one
 * image may share a name, so the name counts only if no third port has it.
 */
static bool is_replaced_by_name(const struct graph *g, const struct node *old)
{
	const struct node *same_name = NULL;
	size_t looked_at = 0;

	if (!*old->port.host || (own_cable(old) && own_cable(old)->state != LINK_DOWN))
		return false;
	index_foreach(e, &g->by_host, old->by_host.key) {
		const struct node *n = e->item;

		if (++looked_at > HOST_PORTS_MAX)
			return false;
		if (n == old || !is_listed(n) || n->port.num != old->port.num ||
		    strcmp(n->port.name, old->port.name) != 0)
			continue;
		if (same_name)
			return false;
		same_name = n;
	}
	return same_name && same_name->told.state == STATE_UP && same_name->told.joined_at &&
	       same_name->told.joined_at >= old->told.since;
}

static bool port_is_replaced(const struct graph *g, const struct node *old)
{
	const struct node *n = new_node_in_place_of(g, &old->slots[0]);

	return (n && !is_switch(n)) || is_replaced_by_name(g, old);
}

/* A switch is replaced if one new switch has taken most of its cables to other switches. */
static bool switch_is_replaced(const struct graph *g, const struct node *old)
{
	const struct node *successor = NULL;
	unsigned int places = 0, taken = 0;

	for (unsigned int num = 1; num <= old->port.num; num++) {
		const struct node *peer = graph_find(g, old->slots[num].told_peer);
		const struct node *n = new_node_in_place_of(g, &old->slots[num]);

		if (peer && is_switch(peer) && peer->told.state == STATE_UP)
			places++;
		if (!successor && n && is_switch(n))
			successor = n;
		if (n && n == successor)
			taken++;
	}
	return old->hub->reach == REACH_NONE && 2 * taken > places;
}

/* A host that has not come up on the new switch is still down, and now for want of a link. */
static void unplug_hosts(struct forgetter *f, struct node *sw)
{
	foreach_cable(c, sw) {
		if (!joins_switches(c))
			graph_unplug(f->graph, c);
	}
}

/*
 * Only a node that is new to the fabric replaces another. A known node in a new place has been
 * moved or swapped, which says nothing of the node that was there before.
 */
static void forget_replaced(struct forgetter *f)
{
	foreach_node(n, &f->graph->ports) {
		if (is_gone(n) && port_is_replaced(f->graph, n))
			announce_forget(f->announcer, n, REASON_REPLACED);
	}
	foreach_node(sw, &f->graph->switches) {
		if (!is_gone(sw) || !switch_is_replaced(f->graph, sw))
			continue;
		announce_forget(f->announcer, sw, REASON_REPLACED);
		unplug_hosts(f, sw);
	}
}

static void remove_node(struct forgetter *f, struct node *n)
{
	hosts_reset(f->hosts, n);
	counters_forget(f->counters, n);
	schedule_forget(f->scheduler, n);
	graph_remove(f->graph, n);
}

/* Removes the missing nodes that subscribers were never told of, which needs no event. */
static void remove_untold_nodes(struct forgetter *f, const struct node_list *list)
{
	/* From the end, as the last node takes the place of one that is removed. */
	for (size_t i = list->count; i--;) {
		struct node *n = list->all[i];

		if (n != f->graph->root && !has_been_told(n) && n->missing_since)
			remove_node(f, n);
	}
}

/* What is forgotten already comes first, as dropping its record ends no fault. */
static int compare_ages(const void *a, const void *b)
{
	const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;

	if (x->told.forgotten != y->told.forgotten)
		return x->told.forgotten ? -1 : 1;
	return compare_numbers((uint64_t)x->told.since, (uint64_t)y->told.since);
}

static void collect_absent(const struct forgetter *f, const struct node_list *list,
			   struct node_list *absent)
{
	foreach_node(n, list) {
		bool is_absent = n->missing_since || role_reads_alone(f->role);

		if (n != f->graph->root && is_absent && (n->told.forgotten || is_gone(n)))
			absent->all[absent->count++] = n;
	}
}

static void make_room(struct forgetter *f)
{
	struct graph *g = f->graph;
	struct node_list absent = { calloc(g->by_guid.count, sizeof(void *)), 0 };

	if (!absent.all)
		return;
	collect_absent(f, &g->ports, &absent);
	collect_absent(f, &g->switches, &absent);
	qsort(absent.all, absent.count, sizeof(void *), compare_ages);
	for (size_t i = 0; i < absent.count && g->by_guid.count > EVICTION_THRESHOLD; i++) {
		if (is_listed(absent.all[i]))
			announce_forget(f->announcer, absent.all[i], REASON_TABLE_FULL);
		remove_node(f, absent.all[i]);
	}
	free(absent.all);
}

void forget_tick(struct forgetter *f)
{
	const struct event_id *latest = &f->announcer->publisher->latest;

	if (!forget_is_possible(f))
		return;
	if (f->now->mono >= f->tidy_at) {
		f->tidy_at = f->now->mono + TIDY_INTERVAL;
		remove_untold_nodes(f, &f->graph->ports);
		remove_untold_nodes(f, &f->graph->switches);
		if (f->graph->by_guid.count > EVICTION_THRESHOLD)
			make_room(f);
	}
	/* Nothing is replaced without an event, so a quiet fabric is spared the search. */
	if (f->now->mono >= f->search_at && !id_equal(f->searched_after, *latest)) {
		f->search_at = f->now->mono + SEARCH_INTERVAL;
		f->searched_after = *latest;
		forget_replaced(f);
	}
}
