/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "plugin/tracker/reach.h"

void reach_free(struct reach_map *map)
{
	free(map->queue);
}

static bool reach_is_usable(enum reach reach)
{
	return reach < REACH_UNCERTAIN;
}

bool hub_is_routable(const struct node *n)
{
	return reach_is_usable(n->hub->reach) && n->hub->depth < HOPS_MAX;
}

bool hub_is_seen(const struct node *n)
{
	return reach_is_usable(n->hub->reach) && !n->unresponsive && !n->unseen;
}

/* The best that a route can be once it has left @from by @c. */
static enum reach hop_reach(const struct reach_guide *guide, const struct node *from,
			    const struct cable *c)
{
	if (!is_active(c))
		return guide->may_be_up(guide->arg, c) ? REACH_UNCERTAIN : REACH_NONE;
	if (c->state == LINK_RISING || from->unresponsive || from->unseen)
		return REACH_UNCERTAIN;
	if (c->flapping)
		return REACH_FLAPPING;
	return c->lossy ? REACH_LOSSY : REACH_GOOD;
}

/* How far a search has come. The hubs that it has found are in the map's queue. */
struct reach_search {
	size_t found, hubs;
	enum reach reach; /* the worst kind of hop that the search takes in this pass */
};

/* Extends the search from the hubs found so far. Returns the best hop that it had to leave out. */
static enum reach extend_search(struct reach_map *map, const struct reach_guide *guide,
				struct reach_search *s)
{
	enum reach best_left_out = REACH_NONE;

	for (size_t i = 0; i < s->found && s->found < s->hubs; i++) {
		struct node *from = map->queue[i];

		foreach_cable(c, from) {
			const struct end *to = far_end(c, from);
			struct hub *hub = to->node->hub;

			if (!is_switch(to->node) || hub->next_reach != REACH_NONE ||
			    is_spare_plane(c))
				continue;
			enum reach hop = hop_reach(guide, from, c);

			if (hop > s->reach) {
				best_left_out = MIN(best_left_out, hop);
				continue;
			}
			if (!is_active(c))
				guide->depends_on(guide->arg, c);
			hub->next_reach = s->reach;
			hub->via = to->num;
			hub->depth = from->hub->depth + 1;
			map->queue[s->found++] = to->node;
		}
	}
	return best_left_out;
}

static bool make_room(struct reach_map *map, size_t hubs)
{
	if (hubs <= map->queue_size)
		return true;
	struct node **queue = reallocarray(map->queue, hubs, sizeof(void *));

	if (!queue)
		return false;
	map->queue = queue;
	map->queue_size = hubs;
	return true;
}

/*
 * An island is a group of switches that no path reaches, but that may still reach each other. Puts
 * the island of @first in the queue and returns its size. Returns 0 if @first is within reach, or
 * if this walk has already visited it.
 */
static size_t list_island(struct reach_map *map, struct node *first)
{
	size_t found = 0;

	if (first->hub->next_reach != REACH_NONE || first->hub->visited_in == map->walks)
		return 0;
	first->hub->visited_in = map->walks;
	map->queue[found++] = first;
	for (size_t i = 0; i < found; i++) {
		foreach_cable(c, map->queue[i]) {
			struct node *to = far_end(c, map->queue[i])->node;

			if (!is_switch(to) || !is_active(c) || to->hub->next_reach != REACH_NONE ||
			    to->hub->visited_in == map->walks)
				continue;
			to->hub->visited_in = map->walks;
			map->queue[found++] = to;
		}
	}
	return found;
}

static void name_islands(struct reach_map *map)
{
	map->walks++;
	foreach_node(sw, &map->graph->switches) {
		size_t size = list_island(map, sw);
		uint64_t lowest = UINT64_MAX;

		for (size_t i = 0; i < size; i++)
			lowest = MIN(lowest, map->queue[i]->port.guid);
		for (size_t i = 0; i < size; i++) {
			if (map->queue[i]->hub->island != lowest)
				graph_mark_node(map->graph, map->queue[i]);
			map->queue[i]->hub->island = lowest;
		}
		if (sw->hub->next_reach != REACH_NONE)
			sw->hub->island = 0;
	}
}

void reach_update(struct reach_map *map, const struct reach_guide *guide)
{
	struct graph *g = map->graph;
	size_t hubs = g->switches.count + (is_switch(g->root) ? 0 : 1);
	struct reach_search search = { .found = 1, .hubs = hubs, .reach = REACH_GOOD };

	if (!g->routes_outdated || !make_room(map, hubs))
		return;
	g->routes_outdated = false;
	map->version++;
	foreach_node(sw, &g->switches) {
		sw->hub->next_reach = REACH_NONE;
		sw->hub->via = 0;
	}
	g->root->hub->reach = g->root->hub->next_reach = REACH_GOOD;
	map->queue[0] = g->root;
	while (search.reach != REACH_NONE)
		search.reach = extend_search(map, guide, &search);
	name_islands(map);

	foreach_node(sw, &g->switches) {
		enum reach before = sw->hub->reach;

		if (sw->hub->next_reach == before)
			continue;
		sw->hub->reach = sw->hub->next_reach;
		graph_mark_node(g, sw);
		if (!reach_is_usable(before) && hub_is_routable(sw))
			guide->opened(guide->arg, sw, before);
	}
}

static size_t count_listed_ports(const struct node *sw)
{
	size_t count = 0;

	foreach_cable(c, sw)
		count += !joins_switches(c) && is_listed(far_end(c, sw)->node);
	return count;
}

bool reach_is_cut_off(struct reach_map *map)
{
	const struct node_list *switches = &map->graph->switches;
	size_t largest = 0, reached = 0;

	/* If the last search found no memory, the queue may be too short. */
	if (map->queue_size < switches->count)
		return false;
	map->walks++;
	foreach_node(sw, switches) {
		size_t ports = 0;

		for (size_t i = list_island(map, sw); i--;)
			ports += count_listed_ports(map->queue[i]);
		largest = MAX(largest, ports);
	}
	/* The events of a dead leaf switch wait for this loop, so it stops as soon as it can. */
	for (size_t i = 0; i < switches->count && reached < largest; i++) {
		if (switches->all[i]->hub->reach != REACH_NONE)
			reached += count_listed_ports(switches->all[i]);
	}
	return reached < largest;
}

struct cable *reach_last_cable(const struct reach_map *map, const struct node *n)
{
	if (n == map->graph->root)
		return NULL;
	return n->hub ? n->slots[n->hub->via].cable : own_cable(n);
}

bool reach_route(const struct reach_map *map, const struct node *n, struct probe *probe)
{
	const struct node *hub = n->hub ? n : graph_uplink(map->graph, n);

	if (n == map->graph->root)
		return true;
	if (map->graph->routes_outdated || !hub || !hub_is_routable(hub))
		return false;
	if (n != hub && !is_active(own_cable(n)))
		return false;
	probe->hops = hub->hub->depth + (n == hub ? 0 : 1);
	for (int hop = probe->hops; hop > 0; hop--) {
		const struct end *from = far_end(reach_last_cable(map, n), n);

		probe->path[hop] = from->num;
		n = from->node;
	}
	return true;
}

void reach_avoid_route(const struct reach_map *map, const struct node *n)
{
	if (map->graph->routes_outdated || !hub_is_routable(n))
		return;
	for (struct cable *c; (c = reach_last_cable(map, n)); n = far_end(c, n)->node)
		c->lossy |= joins_switches(c);
	map->graph->routes_outdated = true;
}

void reach_walk_paths(struct reach_map *map, struct node *n,
		      void (*visit)(void *arg, struct cable *c), void *arg)
{
	size_t found = 0;

	n->hub->visited_in = ++map->walks;
	map->queue[found++] = n;
	for (size_t i = 0; i < found; i++) {
		struct node *from = map->queue[i];

		foreach_cable(c, from) {
			struct node *to = far_end(c, from)->node;
			bool leads_to_root = to->hub && to->hub->depth + 1 == from->hub->depth;

			if (!leads_to_root || c->state != LINK_UP || !hub_is_seen(to))
				continue;
			visit(arg, c);
			if (to->hub->visited_in != map->walks) {
				to->hub->visited_in = map->walks;
				map->queue[found++] = to;
			}
		}
	}
}

void reach_mark_sm_routes(struct reach_map *map,
			  enum sm_use (*use_of)(void *arg, const struct cable *c), void *arg)
{
	struct graph *g = map->graph;
	size_t found = 0;

	foreach_node(sw, &g->switches)
		sw->hub->sm_route_broken = sw != g->root;
	/* If the last search found no memory, the queue may be too short. */
	if (g->routes_outdated)
		return;
	g->root->hub->visited_in = ++map->walks;
	map->queue[found++] = g->root;
	for (size_t i = 0; i < found; i++) {
		const struct node *from = map->queue[i];
		bool leaves_broken = from->hub->sm_route_broken || from->unresponsive;

		foreach_cable(c, from) {
			struct node *to = far_end(c, from)->node;
			enum sm_use use =
				is_switch(to) && !is_spare_plane(c) ? use_of(arg, c) : SM_AVOIDS;

			if (use == SM_AVOIDS)
				continue;
			if (to->hub->visited_in != map->walks) {
				to->hub->visited_in = map->walks;
				to->hub->sm_depth = from->hub->sm_depth + 1;
				to->hub->sm_route_broken = false;
				map->queue[found++] = to;
			}
			bool is_shortest = to->hub->sm_depth == from->hub->sm_depth + 1;

			if (is_shortest && (leaves_broken || use == SM_USES_IN_VAIN))
				to->hub->sm_route_broken = true;
		}
	}
}
