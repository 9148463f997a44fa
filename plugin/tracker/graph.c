/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/model/store/host_set.h"
#include "common/util/array.h"
#include "plugin/tracker/graph.h"
#include "plugin/tracker/physical/physical.h"

struct node *graph_find(const struct graph *g, uint64_t guid)
{
	return index_get(&g->by_guid, guid);
}

struct node *graph_find_lid(const struct graph *g, uint32_t lid)
{
	return lid <= LID_MAX ? g->by_lid[lid] : NULL;
}

void graph_set_lid(struct graph *g, struct node *n, uint16_t lid)
{
	g->changes += lid != n->port.lid;
	if (g->by_lid[n->port.lid] == n)
		g->by_lid[n->port.lid] = NULL;
	n->port.lid = lid <= LID_MAX ? lid : 0;
	if (n->port.lid)
		g->by_lid[n->port.lid] = n;
}

bool graph_set_port(struct graph *g, struct node *n, const struct port *port)
{
	uint16_t old_lid = n->port.lid;

	if (!compact_port_set(&n->port, port))
		return false;
	n->port.lid = old_lid;
	if (port->lid != old_lid)
		graph_set_lid(g, n, port->lid);
	index_remove(&g->by_host, &n->by_host);
	index_add(&g->by_host, &n->by_host, host_key(&n->port), n);
	return true;
}

size_t graph_siblings(const struct graph *g, const struct node *n,
		      struct node *siblings[HOST_PORTS_MAX])
{
	struct port own = port_from(&n->port);
	size_t count = 0, looked_at = 0;

	/* Thousands of machines may have one name, so the search is limited. */
	for (const struct index_entry *e = index_first(&g->by_host, n->by_host.key);
	     e && looked_at++ < HOST_PORTS_MAX; e = index_next(e)) {
		struct node *other = e->item;
		struct port port = port_from(&other->port);

		if (other != n && is_listed(other) && ports_are_of_one_host(&own, &port))
			siblings[count++] = other;
	}
	return count;
}

static struct node_queue *changed_list(struct graph *g, const struct node *n)
{
	return is_switch(n) ? &g->changed_switches : &g->changed_ports;
}

static uint64_t key_of_end(struct end end)
{
	return hash_pair(end.node->port.guid, end.num);
}

void graph_drop_claim(struct graph *g, struct end end)
{
	struct slot *slot = slot_at(end.node, end.num);

	if (slot->claim == CLAIM_DUPLICATE)
		free(map_remove(&g->inactive_peers, key_of_end(end)));
	slot->claim = CLAIM_NONE;
}

void graph_note_port(struct graph *g, struct end end, enum port_state state, bool is_disabled,
		     uint8_t mtu)
{
	struct slot *slot = slot_at(end.node, end.num);
	bool is_inactive = state == PORT_INIT || state == PORT_ARMED;

	if (!is_switch(end.node) || !end.num || state == PORT_UNREAD)
		return;
	if (state != PORT_ACTIVE)
		graph_drop_claim(g, end);
	if (slot->is_inactive && !is_inactive) {
		free(map_remove(&g->inactive_peers, key_of_end(end)));
		slot->inactive_tries = 0;
	}
	if (slot->cable && slot->is_disabled != is_disabled) {
		graph_mark_cable(g, slot->cable);
		graph_mark_node(g, far_end(slot->cable, end.node)->node);
	}
	slot->is_inactive = is_inactive;
	slot->is_disabled = is_disabled;
	slot->mtu = state == PORT_ACTIVE ? mtu : 0;
}

void graph_note_inactive_peer(struct graph *g, struct end end, const struct node_reply *who)
{
	struct node_reply *copy = malloc(sizeof(*copy));

	free(map_remove(&g->inactive_peers, key_of_end(end)));
	if (copy && map_put(&g->inactive_peers, key_of_end(end), copy) == 0)
		*copy = *who;
	else
		free(copy);
}

const struct node_reply *graph_inactive_peer(const struct graph *g, struct end end)
{
	return map_get(&g->inactive_peers, key_of_end(end));
}

void graph_mark_node(struct graph *g, struct node *n)
{
	if (!n->changed)
		TAILQ_INSERT_TAIL(changed_list(g, n), n, changed_link);
	n->changed = true;
}

void graph_unmark_node(struct graph *g, struct node *n)
{
	if (n->changed)
		TAILQ_REMOVE(changed_list(g, n), n, changed_link);
	n->changed = false;
}

void graph_mark_cable(struct graph *g, struct cable *c)
{
	if (!c->changed)
		TAILQ_INSERT_TAIL(&g->changed_cables, c, changed_link);
	c->changed = true;
}

static void cable_free(struct cable *c)
{
	free(c->error_history);
	free(c->traffic);
	if (c->physical)
		free(c->physical->removed);
	free(c->physical);
	free(c);
}

void graph_unmark_cable(struct graph *g, struct cable *c)
{
	if (c->changed)
		TAILQ_REMOVE(&g->changed_cables, c, changed_link);
	c->changed = false;
	if (c->unplugged)
		cable_free(c);
}

void graph_start_timer(struct graph *g, struct node *n)
{
	if (!n->timed)
		TAILQ_INSERT_TAIL(&g->timed, n, timed_link);
	n->timed = true;
}

void graph_stop_timer(struct graph *g, struct node *n)
{
	if (n->timed)
		TAILQ_REMOVE(&g->timed, n, timed_link);
	n->timed = false;
}

static bool list_add(struct node_list *list, struct node *n)
{
	struct node **added = ARRAY_APPEND(list->all, list->count);

	if (!added)
		return false;
	*added = n;
	n->place = (uint32_t)list->count - 1;
	return true;
}

/* The last node of the list moves into the gap. */
static void list_remove(struct node_list *list, uint32_t place)
{
	list->count--;
	if (place == list->count)
		return;
	list->all[place] = list->all[list->count];
	list->all[place]->place = place;
}

/* Sets an end port's number to @num, or gives a switch at least @num ports. */
static bool set_port_count(struct node *n, uint8_t num)
{
	if (n->has_planes)
		return true;
	unsigned int have = n->slots ? slot_count(n) : 0;
	unsigned int need = is_switch(n) ? num + 1U : 1;

	if (need > have) {
		struct slot *slots = reallocarray(n->slots, need, sizeof(*slots));

		if (!slots)
			return false;
		memset(slots + have, 0, (need - have) * sizeof(*slots));
		n->slots = slots;
	}
	if (need >= have)
		n->port.num = num;
	return true;
}

static void node_free(struct node *n)
{
	compact_port_free(&n->port);
	free(n->aliases_read);
	forget_former_pkeys(n);
	free(n->former);
	free(n->slots);
	free(n->hub);
	free(n);
}

static struct node *node_add(struct graph *g, uint64_t guid, uint8_t type, uint8_t num)
{
	bool is_hub = type == NODE_SWITCH || !g->root;
	struct node *n = guid && g->by_guid.count < NODES_MAX ? calloc(1, sizeof(*n)) : NULL;

	if (!n)
		return NULL;
	n->type = type;
	n->hub = is_hub ? calloc(1, sizeof(*n->hub)) : NULL;
	if ((is_hub && !n->hub) || !compact_port_set(&n->port, &(struct port){ .guid = guid }) ||
	    !set_port_count(n, num) || !list_add(is_switch(n) ? &g->switches : &g->ports, n)) {
		node_free(n);
		return NULL;
	}
	if (is_hub) {
		n->hub->reach = REACH_NONE;
		g->routes_outdated = true;
	}
	index_add(&g->by_guid, &n->by_guid, guid, n);
	index_add(&g->by_host, &n->by_host, guid, n);
	return n;
}

/* The root begins as an adapter, before anything says that the SM runs on a switch. */
static struct node *make_root_a_switch(struct graph *g, uint8_t ports)
{
	struct node *n = g->root;
	uint32_t place_among_ports = n->place;

	if (has_been_told(n) || own_cable(n))
		return NULL;
	struct slot *slots = calloc(ports + 1U, sizeof(*slots));

	if (!slots || !list_add(&g->switches, n)) {
		free(slots);
		return NULL;
	}
	list_remove(&g->ports, place_among_ports);
	graph_unmark_node(g, n);
	free(n->slots);
	n->slots = slots;
	n->type = NODE_SWITCH;
	n->port.num = ports;
	return n;
}

struct node *graph_ensure(struct graph *g, uint64_t guid, uint8_t type, uint8_t num)
{
	struct node *n = graph_find(g, guid);

	if (!n)
		return node_add(g, guid, type, num);
	if (is_switch(n) == (type == NODE_SWITCH)) {
		n->type = type;
		return set_port_count(n, num) ? n : NULL;
	}
	return n == g->root && type == NODE_SWITCH ? make_root_a_switch(g, num) : NULL;
}

static bool end_exists(struct end e)
{
	if (!e.node)
		return false;
	return !is_switch(e.node) || (e.num >= 1 && e.num <= e.node->port.num);
}

bool graph_can_join(struct end a, struct end b)
{
	return end_exists(a) && end_exists(b) && slot_at(a.node, a.num) != slot_at(b.node, b.num);
}

struct cable *graph_cable_at(struct end end)
{
	return slot_at(end.node, end.num)->cable;
}

static bool end_equal(struct end a, struct end b)
{
	return a.node == b.node && a.num == b.num;
}

struct cable *graph_cable_between(struct end a, struct end b)
{
	struct cable *c = graph_cable_at(a);

	if (c && end_equal(c->end[0], a) && end_equal(c->end[1], b))
		return c;
	if (c && end_equal(c->end[0], b) && end_equal(c->end[1], a))
		return c;
	return NULL;
}

/* Whether @a is the end that events call "port". */
static bool comes_first(const struct graph *g, const struct node *a, const struct node *b)
{
	if (is_switch(a) && is_switch(b))
		return a->port.guid <= b->port.guid;
	if (is_switch(a) || is_switch(b))
		return is_switch(b);
	return a != g->root;
}

struct cable *graph_join(struct graph *g, struct end a, struct end b)
{
	struct cable *c = calloc(1, sizeof(*c));
	bool in_order = comes_first(g, a.node, b.node);

	if (!c)
		return NULL;
	c->end[0] = in_order ? a : b;
	c->end[1] = in_order ? b : a;
	c->state = LINK_INIT;
	slot_at(a.node, a.num)->cable = c;
	slot_at(b.node, b.num)->cable = c;
	g->changes++;
	return c;
}

static void empty_ports(const struct cable *c)
{
	for (int i = 0; i < 2; i++)
		slot_at(c->end[i].node, c->end[i].num)->cable = NULL;
}

void graph_unplug(struct graph *g, struct cable *c)
{
	empty_ports(c);
	c->unplugged = true;
	g->changes++;
	/* An end port is judged by way of its switch, and now has none. */
	if (!is_switch(c->end[0].node))
		graph_mark_node(g, c->end[0].node);
	graph_mark_cable(g, c);
	g->routes_outdated = true;
	g->unsaved = true;
}

struct node *graph_uplink(const struct graph *g, const struct node *n)
{
	if (n == g->root || !own_cable(n))
		return NULL;
	struct node *far = far_end(own_cable(n), n)->node;

	return far->hub ? far : NULL;
}

void graph_remove(struct graph *g, struct node *n)
{
	foreach_cable(c, n) {
		graph_mark_node(g, far_end(c, n)->node);
		graph_unplug(g, c);
		graph_unmark_cable(g, c);
	}
	graph_unmark_node(g, n);
	graph_stop_timer(g, n);
	graph_set_lid(g, n, 0);
	index_remove(&g->by_guid, &n->by_guid);
	index_remove(&g->by_host, &n->by_host);
	list_remove(is_switch(n) ? &g->switches : &g->ports, n->place);
	node_free(n);
	g->unsaved = true;
}

int graph_init(struct graph *g, uint64_t root_guid)
{
	*g = (struct graph){ .by_lid = calloc(LID_MAX + 1, sizeof(void *)) };
	TAILQ_INIT(&g->changed_switches);
	TAILQ_INIT(&g->changed_ports);
	TAILQ_INIT(&g->changed_cables);
	TAILQ_INIT(&g->timed);
	/* An adapter takes port number 0 to mean the port that is asked. */
	if (g->by_lid)
		g->root = node_add(g, root_guid, NODE_ADAPTER, 0);
	return g->root ? 0 : -1;
}

static void list_free(struct node_list *list)
{
	foreach_node(n, list) {
		foreach_cable(c, n) {
			empty_ports(c);
			cable_free(c);
		}
		node_free(n);
	}
	free(list->all);
}

void graph_free(struct graph *g)
{
	for (struct cable *c = TAILQ_FIRST(&g->changed_cables), *next; c; c = next) {
		next = TAILQ_NEXT(c, changed_link);
		if (c->unplugged)
			cable_free(c);
	}
	list_free(&g->switches);
	list_free(&g->ports);
	map_free(&g->inactive_peers, free);
	index_free(&g->by_guid);
	index_free(&g->by_host);
	free(g->by_lid);
}
