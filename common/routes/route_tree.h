/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows the forwarding tables to one LID. The routes of all senders form a tree, so each switch
 * is looked at once, however many pass through it.
 */
#ifndef IBHERALD_COMMON_ROUTES_ROUTE_TREE_H
#define IBHERALD_COMMON_ROUTES_ROUTE_TREE_H

#include "common/routes/route_map.h"

enum outcome {
	OUTCOME_ARRIVES,
	OUTCOME_UNKNOWN, /* a block has not been read */
	OUTCOME_NO_ENTRY,
	OUTCOME_NO_LINK,
	OUTCOME_WRONG_NODE, /* another end port gets it, or the switch itself */
	OUTCOME_LOOP,
	OUTCOME_GOES_ON, /* to another switch; no route ends so */
};

/* What one switch does with @lid, which is one of @to. @out gets the port of its entry. */
static inline enum outcome route_step(const struct route_node *sw, const struct route_node *to,
				      unsigned int lid, uint8_t *out)
{
	*out = NO_PORT;
	if (lid / LIDS_PER_BLOCK >= sw->blocks || !sw->is_read[lid / LIDS_PER_BLOCK])
		return OUTCOME_UNKNOWN;
	if (lid > sw->top || sw->table[lid] == NO_PORT)
		return OUTCOME_NO_ENTRY;
	*out = sw->table[lid];
	if (!*out)
		return OUTCOME_WRONG_NODE;
	if (*out > sw->port_count || !sw->links[*out].is_up)
		return OUTCOME_NO_LINK;
	if (sw->links[*out].far == to)
		return OUTCOME_ARRIVES;
	return route_is_switch(sw->links[*out].far) ? OUTCOME_GOES_ON : OUTCOME_WRONG_NODE;
}

/* Whether the route from one host's port to the first LID of another is known not to arrive. */
bool route_is_broken(const struct route_node *from, const struct route_node *to);

struct route_hop {
	uint32_t stamp;
	uint32_t end; /* the place of the switch at which its route ends, or of one in its loop */
	uint8_t out, outcome;
};

struct route_tree {
	const struct route_map *map;
	const struct route_node *to;
	unsigned int lid;
	struct route_hop *hops; /* by each switch's place */
	uint32_t *passed; /* the places of the switches that a route has passed */
	size_t passed_count, room;
	uint32_t stamp;
};

/* Begins with another LID. A zeroed @tree will do. Returns false without memory. */
bool route_tree_begin(struct route_tree *tree, const struct route_map *map,
		      const struct route_node *to, unsigned int lid);
/* Adds the route from @sw, and returns how that ends. */
const struct route_hop *route_tree_follow(struct route_tree *tree, const struct route_node *sw);
void route_tree_free(struct route_tree *tree);

static inline bool outcome_is_broken(enum outcome outcome)
{
	return outcome > OUTCOME_UNKNOWN;
}

/* The switch to which the passed switch at @place hands on, or NULL. */
static inline const struct route_node *route_tree_next(const struct route_tree *tree,
						       uint32_t place)
{
	const struct route_node *sw = tree->map->switches.all[place];
	const struct route_hop *hop = &tree->hops[place];

	return hop->end != place || hop->outcome == OUTCOME_LOOP ? sw->links[hop->out].far : NULL;
}

#endif
