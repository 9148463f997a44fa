/* SPDX-License-Identifier: BSD-2-Clause */
/* The nodes and cables, and which switches the SM can reach. */
#include <stdlib.h>
#include <string.h>

#include "plugin/tracker/model.h"

/* Twice what a subnet has LIDs for, as ports that are gone are kept a while. */
#define NODES_MAX (2 * (LID_MAX + 1))

struct node *node_find(const struct tracker *t, uint64_t guid)
{
	return index_get(&t->nodes, guid);
}

static struct node_list *list_of(struct tracker *t, const struct node *n)
{
	return is_switch(n) ? &t->switches : &t->ports;
}

static bool list_add(struct tracker *t, struct node *n)
{
	struct node_list *list = list_of(t, n);

	if (list->count == list->size) {
		size_t size = list->size * 2 + 16;
		struct node **all = reallocarray(list->all, size, sizeof(void *));

		if (!all)
			return false;
		list->all = all;
		if (is_switch(n) || !t->search) {
			all = reallocarray(t->search, size + 1, sizeof(void *));
			if (!all)
				return false;
			t->search = all;
		}
		list->size = size;
	}
	n->place = list->count;
	list->all[list->count++] = n;
	return true;
}

static bool make_room(struct node *n, uint8_t num)
{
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
	free(n->slots);
	free(n->hub);
	free(n);
}

/* The root is made before anything says whether the SM runs on a switch. */
static struct node *root_retype(struct tracker *t, uint8_t type, uint8_t num)
{
	struct node *n = t->root;
	uint8_t was = n->type;

	if (n->told || n->slots[0].cable || is_switch(n))
		return NULL;
	struct slot *slots = calloc(num + 1U, sizeof(*slots));
	size_t place = n->place;

	n->type = type;
	if (!slots || !list_add(t, n)) {
		n->type = was;
		free(slots);
		return NULL;
	}
	t->ports.all[place] = t->ports.all[--t->ports.count];
	if (t->ports.all[place] != n)
		t->ports.all[place]->place = place;
	if (n->dirty)
		TAILQ_REMOVE(&t->dirty_ports, n, dirty_link);
	n->dirty = false;
	free(n->slots);
	n->slots = slots;
	n->port.num = num;
	return n;
}

struct node *node_ensure(struct tracker *t, uint64_t guid, uint8_t type, uint8_t num)
{
	struct node *n = node_find(t, guid);

	if (n && is_switch(n) != (type == NODE_SWITCH))
		return n == t->root ? root_retype(t, type, num) : NULL;
	if (n) {
		n->type = type;
		return make_room(n, num) ? n : NULL;
	}
	if (!guid || t->nodes.count >= NODES_MAX)
		return NULL;
	n = calloc(1, sizeof(*n));
	if (!n)
		return NULL;
	n->type = type;
	n->port.guid = guid;
	bool hub = is_switch(n) || !t->root;

	n->hub = hub ? calloc(1, sizeof(*n->hub)) : NULL;
	if ((hub && !n->hub) || !make_room(n, num) || !list_add(t, n)) {
		node_free(n);
		return NULL;
	}
	if (hub)
		n->hub->reach = REACH_NONE;
	index_add(&t->nodes, &n->by_guid, guid, n);
	t->reroute |= hub;
	return n;
}

void node_set_lid(struct tracker *t, struct node *n, uint16_t lid)
{
	if (t->by_lid[n->port.lid] == n)
		t->by_lid[n->port.lid] = NULL;
	n->port.lid = lid <= LID_MAX ? lid : 0;
	if (n->port.lid)
		t->by_lid[n->port.lid] = n;
}

void node_touch(struct tracker *t, struct node *n)
{
	if (n->dirty)
		return;
	n->dirty = true;
	TAILQ_INSERT_TAIL(is_switch(n) ? &t->dirty_switches : &t->dirty_ports, n, dirty_link);
}

void node_time(struct tracker *t, struct node *n)
{
	if (!n->timed)
		TAILQ_INSERT_TAIL(&t->timed, n, timed_link);
	n->timed = true;
}

void cable_touch(struct tracker *t, struct cable *c)
{
	if (!c->dirty)
		TAILQ_INSERT_TAIL(&t->dirty_cables, c, dirty_link);
	c->dirty = true;
}

/* announce() frees it, once it has told that it is gone. */
static void cable_unplug(struct tracker *t, struct cable *c)
{
	for (int i = 0; i < 2; i++) {
		struct node *n = c->end[i].node;

		slot_at(n, c->end[i].num)->cable = NULL;
		if (n->hub && n->hub->last_changed == c)
			n->hub->last_changed = NULL;
		if (n->hub && n->hub->via == c)
			n->hub->via = NULL;
	}
	c->retired = true;
	cable_touch(t, c);
	t->reroute = true;
	t->unsaved = true;
}

static void cable_drop(struct tracker *t, struct cable *c)
{
	TAILQ_REMOVE(&t->dirty_cables, c, dirty_link);
	free(c);
}

static bool end_equal(struct end a, struct end b)
{
	return a.node == b.node && a.num == b.num;
}

static void displace(struct tracker *t, struct cable *c)
{
	if (!c)
		return;
	cable_read_down(t, c, LINK_DOWN, t->now, t->now, BY_SWEEP);
	cable_unplug(t, c);
	if (!is_trunk(c) || c->told != STATE_UP)
		cable_drop(t, c);
}

static bool end_valid(struct end e)
{
	return e.node && (!is_switch(e.node) || (e.num && e.num <= e.node->port.num));
}

struct cable *cable_ensure(struct tracker *t, struct end a, struct end b)
{
	if (!end_valid(a) || !end_valid(b) || slot_at(a.node, a.num) == slot_at(b.node, b.num))
		return NULL;
	struct cable *c = slot_at(a.node, a.num)->cable;

	if (c && ((end_equal(c->end[0], a) && end_equal(c->end[1], b)) ||
		  (end_equal(c->end[0], b) && end_equal(c->end[1], a))))
		return c;
	displace(t, c);
	displace(t, slot_at(b.node, b.num)->cable);
	c = calloc(1, sizeof(*c));
	if (!c)
		return NULL;
	/* The end that events call "port": the host's, or the lower GUID's. */
	bool swap = is_switch(a.node) != is_switch(b.node) ? is_switch(a.node) :
		    !is_switch(a.node)			   ? a.node == t->root :
							     a.node->port.guid > b.node->port.guid;

	c->end[swap] = a;
	c->end[!swap] = b;
	c->state = LINK_INIT;
	slot_at(a.node, a.num)->cable = c;
	slot_at(b.node, b.num)->cable = c;
	return c;
}

void node_remove(struct tracker *t, struct node *n)
{
	struct node_list *list = list_of(t, n);

	foreach_cable(c, n) {
		node_touch(t, far_end(c, n)->node);
		cable_unplug(t, c);
		cable_drop(t, c);
	}
	if (n->dirty)
		TAILQ_REMOVE(is_switch(n) ? &t->dirty_switches : &t->dirty_ports, n, dirty_link);
	if (n->timed)
		TAILQ_REMOVE(&t->timed, n, timed_link);
	probes_forget(t, n);
	host_stop_waiting(t, n);
	node_set_lid(t, n, 0);
	index_remove(&t->nodes, &n->by_guid);
	list->all[n->place] = list->all[--list->count];
	list->all[n->place]->place = n->place;
	node_free(n);
	t->unsaved = true;
}

struct node *node_uplink(const struct tracker *t, const struct node *n)
{
	const struct cable *c = n->slots[0].cable;
	struct node *far = c && n != t->root ? far_end(c, n)->node : NULL;

	return far && far->hub ? far : NULL;
}

bool hub_routable(const struct node *n)
{
	return n->hub->reach < REACH_DOUBTFUL && n->hub->depth < HOPS_MAX;
}

bool hub_seen(const struct node *n)
{
	return n->hub->reach < REACH_DOUBTFUL && !n->silent && !n->stale;
}

static enum reach hop_reach(const struct tracker *t, const struct node *from, const struct cable *c)
{
	if (c->state < LINK_RISING)
		return cable_may_have_risen(t, c) ? REACH_DOUBTFUL : REACH_NONE;
	if (c->state == LINK_RISING || from->silent || from->stale)
		return REACH_DOUBTFUL;
	return c->flapping ? REACH_SHAKY : c->shunned ? REACH_SHUNNED : REACH_GOOD;
}

/* Extends the search by each hop that is no worse than @reach. */
static size_t search(struct tracker *t, size_t found, enum reach reach)
{
	for (size_t i = 0; i < found; i++) {
		struct node *from = t->search[i];

		foreach_cable(c, from) {
			struct node *to = far_end(c, from)->node;

			if (!is_switch(to))
				continue;
			t->routes_broken |= c->state != LINK_UP &&
					    c->routed_in == t->routed_sweep && t->routed_sweep;
			t->routes_broken |= c->disowned && !from->absent_from && !to->absent_from;
			if (to->hub->next_reach != REACH_NONE || hop_reach(t, from, c) > reach)
				continue;
			if (c->state < LINK_RISING)
				cable_verify(t, c);
			to->hub->next_reach = reach;
			to->hub->via = c;
			to->hub->depth = from->hub->depth + 1;
			t->search[found++] = to;
		}
	}
	return found;
}

void graph_reroute(struct tracker *t)
{
	size_t found = 1, all = t->switches.count + !is_switch(t->root);

	if (!t->reroute)
		return;
	t->reroute = false;
	t->routes++;
	t->routes_broken = false;
	for (size_t i = 0; i < t->switches.count; i++) {
		t->switches.all[i]->hub->next_reach = REACH_NONE;
		t->switches.all[i]->hub->via = NULL;
	}
	t->root->hub->reach = t->root->hub->next_reach = REACH_GOOD;
	t->search[0] = t->root;
	for (int reach = REACH_GOOD; reach < REACH_NONE && found < all; reach++)
		found = search(t, found, reach);

	for (size_t i = 0; i < t->switches.count; i++) {
		struct node *n = t->switches.all[i];
		bool was_hidden = n->hub->reach == REACH_DOUBTFUL;

		t->routes_broken |= n->silent && !n->absent_from;
		if (n->hub->reach == n->hub->next_reach)
			continue;
		n->hub->reach = n->hub->next_reach;
		node_touch(t, n);
		/* Its traps could not be followed up while it was hidden. */
		if (was_hidden && hub_routable(n))
			read_switch(t, n, READ_SOON);
	}
}

static void list_free(struct node_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct node *n = list->all[i];

		foreach_cable(c, n) {
			slot_at(c->end[0].node, c->end[0].num)->cable = NULL;
			slot_at(c->end[1].node, c->end[1].num)->cable = NULL;
			free(c);
		}
		node_free(n);
	}
	free(list->all);
}

void graph_free(struct tracker *t)
{
	for (struct cable *c = TAILQ_FIRST(&t->dirty_cables), *next; c; c = next) {
		next = TAILQ_NEXT(c, dirty_link);
		if (c->retired)
			free(c);
	}
	list_free(&t->switches);
	list_free(&t->ports);
	index_free(&t->nodes);
	free(t->search);
}
