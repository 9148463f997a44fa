/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/routes/route_tree.h"

void route_tree_free(struct route_tree *tree)
{
	free(tree->hops);
	free(tree->passed);
	*tree = (struct route_tree){ 0 };
}

bool route_tree_begin(struct route_tree *tree, const struct route_map *map,
		      const struct route_node *to, unsigned int lid)
{
	if (tree->room <= map->switches.count || !++tree->stamp) {
		route_tree_free(tree);
		tree->hops = calloc(map->switches.count + 1, sizeof(*tree->hops));
		tree->passed = calloc(map->switches.count + 1, sizeof(*tree->passed));
		if (!tree->hops || !tree->passed)
			return false;
		tree->room = map->switches.count + 1;
		tree->stamp = 1;
	}
	tree->map = map;
	tree->to = to;
	tree->lid = lid;
	tree->passed_count = 0;
	return true;
}

const struct route_hop *route_tree_follow(struct route_tree *tree, const struct route_node *sw)
{
	const struct route_hop *first = &tree->hops[sw->place];
	struct route_hop *hop = &tree->hops[sw->place];
	size_t known = tree->passed_count;

	while (hop->stamp != tree->stamp) {
		hop->stamp = tree->stamp;
		hop->end = sw->place;
		hop->outcome = route_step(sw, tree->to, tree->lid, &hop->out);
		tree->passed[tree->passed_count++] = sw->place;
		if (hop->outcome != OUTCOME_GOES_ON)
			break;
		sw = sw->links[hop->out].far;
		hop = &tree->hops[sw->place];
	}
	/* Only a switch of this very route has no end yet. */
	uint8_t outcome = hop->outcome == OUTCOME_GOES_ON ? OUTCOME_LOOP : hop->outcome;
	uint32_t end = hop->end;

	for (size_t i = known; i < tree->passed_count; i++) {
		tree->hops[tree->passed[i]].outcome = outcome;
		tree->hops[tree->passed[i]].end = end;
	}
	return first;
}

bool route_is_broken(const struct route_node *from, const struct route_node *to)
{
	const struct route_node *sw = route_leaf_of(to) ? route_leaf_of(from) : NULL;
	uint8_t out;

	/* A route that is longer than this has a loop. */
	for (int hops = 0; sw && hops < UINT8_MAX; hops++) {
		enum outcome outcome = route_step(sw, to, to->lid, &out);

		if (outcome != OUTCOME_GOES_ON)
			return outcome_is_broken(outcome);
		sw = sw->links[out].far;
	}
	return sw;
}
