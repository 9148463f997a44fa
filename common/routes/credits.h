/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds credit loops. A channel waits for each channel that some route takes next. Channels that
 * wait for each other in a circle can deadlock, if their packets share a virtual lane.
 */
#ifndef IBHERALD_COMMON_ROUTES_CREDITS_H
#define IBHERALD_COMMON_ROUTES_CREDITS_H

#include "common/routes/audit.h"

#define CREDIT_LOOP_MAX 64

/* It holds for one cabling. A zeroed struct has nothing to free. */
struct credits {
	const struct route_map *map;
	size_t *firsts; /* for each switch, the index of its port 0 in the arrays below */
	size_t switch_count, port_count, words;
	/* For each port to a switch, a bit for each port by which what comes in there leaves. */
	uint64_t *turns;
	uint32_t *loads; /* for each port, the LIDs whose routes leave by it */
};

/* Returns false without memory. */
bool credits_begin(struct credits *c, const struct route_map *map);
void credits_add(struct credits *c, const struct route_tree *tree);
/*
 * Finds a loop, and returns how many channels it has: 0 if there is none, or -1 without memory.
 * @loop gets the first CREDIT_LOOP_MAX of them, each of which waits for the next.
 */
int credits_find_loop(const struct credits *c, struct egress loop[CREDIT_LOOP_MAX]);
/* Whether some route may come into @sw by one port and leave by another. */
bool credits_may_turn(const struct credits *c, const struct route_node *sw, unsigned int in,
		      unsigned int out);
void credits_free(struct credits *c);

/* Finds two hosts whose route takes @first and then @second, and gives their LIDs. */
bool credits_find_witness(struct audit *a, struct egress first, struct egress second,
			  uint16_t *from, uint16_t *to);

static inline uint32_t credits_load(const struct credits *c, struct egress channel)
{
	return c->loads[c->firsts[channel.node->place] + channel.out];
}

#endif
