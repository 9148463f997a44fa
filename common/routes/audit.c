/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/routes/audit.h"

#define FAR_AWAY UINT16_MAX

void audit_free(struct audit *a)
{
	free(a->leaves.all);
	free(a->owners);
	free(a->distances);
	route_tree_free(&a->tree);
	*a = (struct audit){ 0 };
}

static bool has_host(const struct route_node *sw)
{
	for (unsigned int num = 1; num <= sw->port_count; num++) {
		if (sw->links[num].far && route_leaf_of(sw->links[num].far) == sw)
			return true;
	}
	return false;
}

bool audit_begin(struct audit *a, const struct route_map *map)
{
	const struct route_nodes *ports = &map->ports;

	audit_free(a);
	a->map = map;
	for (size_t i = 0; i < ports->count; i++) {
		if (route_leaf_of(ports->all[i]))
			a->lid_count = MAX(a->lid_count,
					   ports->all[i]->lid + route_lid_count(ports->all[i]));
	}
	a->owners = calloc(a->lid_count + 1, sizeof(void *));
	a->leaves.all = calloc(map->switches.count + 1, sizeof(void *));
	a->distances = calloc(map->switches.count + 1, sizeof(*a->distances));
	if (!a->owners || !a->leaves.all || !a->distances ||
	    !route_tree_begin(&a->tree, map, NULL, 0)) {
		audit_free(a);
		return false;
	}
	for (size_t i = 0; i < ports->count; i++) {
		for (unsigned int k = 0;
		     route_leaf_of(ports->all[i]) && k < route_lid_count(ports->all[i]); k++)
			a->owners[ports->all[i]->lid + k] = ports->all[i];
	}
	for (size_t i = 0; i < map->switches.count; i++) {
		if (has_host(map->switches.all[i]))
			a->leaves.all[a->leaves.count++] = map->switches.all[i];
	}
	return true;
}

bool audit_follow(struct audit *a, unsigned int lid)
{
	if (lid >= a->lid_count || !a->owners[lid] ||
	    !route_tree_begin(&a->tree, a->map, a->owners[lid], lid))
		return false;
	for (size_t i = 0; i < a->leaves.count; i++)
		route_tree_follow(&a->tree, a->leaves.all[i]);
	return true;
}

static void measure_distances(struct audit *a, const struct route_node *leaf)
{
	const struct route_nodes *switches = &a->map->switches;
	uint32_t *queue = calloc(switches->count + 1, sizeof(*queue));
	size_t count = 1;

	memset(a->distances, 0xff, switches->count * sizeof(*a->distances));
	a->measured_to = leaf;
	a->distances[leaf->place] = 0;
	if (!queue)
		return;
	queue[0] = leaf->place;
	for (size_t i = 0; i < count; i++) {
		const struct route_node *sw = switches->all[queue[i]];

		for (const struct route_link *l = sw->links; l <= sw->links + sw->port_count; l++) {
			if (!l->is_up || !route_is_switch(l->far) ||
			    a->distances[l->far->place] != FAR_AWAY)
				continue;
			a->distances[l->far->place] = a->distances[sw->place] + 1;
			queue[count++] = l->far->place;
		}
	}
	free(queue);
}

/* In a loop, the switch that is nearest to the destination is one that turns away from it. */
static const struct route_node *nearest_in_loop(struct audit *a, const struct route_node *first)
{
	const struct route_node *leaf = route_leaf_of(a->tree.to), *nearest = first, *sw = first;

	if (leaf && a->measured_to != leaf)
		measure_distances(a, leaf);
	while ((sw = route_tree_next(&a->tree, sw->place)) != first) {
		int order = a->distances[sw->place] - a->distances[nearest->place];

		if (order < 0 || (!order && sw->guid < nearest->guid))
			nearest = sw;
	}
	return nearest;
}

const struct route_node *audit_blame(struct audit *a, const struct route_node *leaf)
{
	const struct route_hop *hop = route_tree_follow(&a->tree, leaf);
	const struct route_node *end = a->map->switches.all[hop->end];

	if (!outcome_is_broken(hop->outcome))
		return NULL;
	return hop->outcome == OUTCOME_LOOP ? nearest_in_loop(a, end) : end;
}

size_t audit_find_breaks(struct audit *a, struct route_break breaks[BREAKS_PER_LID])
{
	const struct route_tree *tree = &a->tree;
	size_t count = 0;

	for (size_t i = 0; i < tree->passed_count; i++) {
		const struct route_hop *hop = &tree->hops[tree->passed[i]];

		if (!outcome_is_broken(hop->outcome) || hop->end != tree->passed[i])
			continue;
		if (count == BREAKS_PER_LID) {
			breaks->is_one_of_many = true;
			return 1;
		}
		const struct route_node *sw = audit_blame(a, a->map->switches.all[hop->end]);

		breaks[count++] = (struct route_break){
			sw,	      tree->to, (uint16_t)tree->lid, tree->hops[sw->place].out,
			hop->outcome, false
		};
	}
	return count;
}
