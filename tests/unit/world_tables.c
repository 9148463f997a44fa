/* SPDX-License-Identifier: BSD-2-Clause */
/* The forwarding tables of the world: shortest paths, spread over the ports by LID. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/need.h"
#include "tests/unit/world.h"

#define QUANTUM_2 0xd2f2
#define CONNECTX_7 0x1021

int world_beyond(const struct world *w, int node, unsigned int num)
{
	int index = num <= WORLD_PORTS ? w->nodes[node].cable[num] : 0;
	const struct world_cable *c = index ? &w->cables[index - 1] : NULL;

	if (!c || c->state != PORT_ACTIVE)
		return -1;
	return c->node[c->node[0] == node && c->num[0] == num];
}

/* Gives each switch's hops to @leaf plus 1, in the order of @queue. Returns how many it reaches. */
static int measure(const struct world *w, int leaf, int *hops, int *queue)
{
	int count = 1;

	queue[0] = leaf;
	hops[leaf] = 1;
	for (int i = 0; i < count; i++) {
		for (unsigned int num = 1; num <= w->nodes[queue[i]].ports; num++) {
			int far = world_beyond(w, queue[i], num);

			if (far >= 0 && w->nodes[far].is_switch && !hops[far]) {
				hops[far] = hops[queue[i]] + 1;
				queue[count++] = far;
			}
		}
	}
	return count;
}

static void route_switch(struct world *w, int sw, int leaf, const int *hops)
{
	uint8_t nearer[WORLD_PORTS];
	unsigned int count = 0;

	for (unsigned int num = 1; num <= w->nodes[sw].ports; num++) {
		int far = world_beyond(w, sw, num);

		if (far >= 0 && hops[far] && hops[far] < hops[sw])
			nearer[count++] = (uint8_t)num;
	}
	for (unsigned int num = 1; num <= w->nodes[leaf].ports; num++) {
		int host = world_beyond(w, leaf, num);

		if (host >= 0 && !w->nodes[host].is_switch)
			w->nodes[sw].table[w->nodes[host].lid] =
				count ? nearer[(hops[sw] % 2 ? num : (unsigned int)leaf) % count] :
					(uint8_t)num;
	}
}

static bool has_host(const struct world *w, int sw)
{
	for (unsigned int num = 1; w->nodes[sw].is_switch && num <= w->nodes[sw].ports; num++) {
		if (world_beyond(w, sw, num) >= 0 && !w->nodes[world_beyond(w, sw, num)].is_switch)
			return true;
	}
	return false;
}

void world_route(struct world *w)
{
	size_t nodes = (size_t)w->node_count, size = nodes + 2 * (size_t)LIDS_PER_BLOCK;
	int *hops = need(calloc(nodes, sizeof(*hops))),
	    *queue = need(calloc(nodes, sizeof(*queue)));

	for (struct world_node *n = w->nodes; n < w->nodes + nodes; n++) {
		if (n->is_switch)
			n->table = memset(need(realloc(n->table, size)), NO_PORT, size);
	}
	for (int leaf = 0; leaf < w->node_count; leaf++) {
		int count = has_host(w, leaf) ? measure(w, leaf, hops, queue) : 0;

		for (int i = 0; i < count; i++)
			route_switch(w, queue[i], leaf, hops);
		while (count)
			hops[queue[--count]] = 0;
	}
	free(hops);
	free(queue);
}

struct world *world_pods(struct pod_shape shape)
{
	int cores = shape.spines * shape.uplinks, leaves = shape.pods * shape.leaves;
	struct world *w = world_new(0, (size_t)leaves * (size_t)(shape.hosts + 1) +
					       (size_t)(shape.pods * shape.spines + cores));

	for (int i = 0; i < leaves * shape.hosts; i++) {
		int host = i / shape.hosts / shape.rails * shape.hosts + i % shape.hosts;

		world_host(w, "n", host, -1);
		snprintf(w->nodes[i].name, sizeof(w->nodes[i].name), "n%d mlx5_%d", host,
			 i / shape.hosts % shape.rails);
	}
	int first_core = w->node_count;

	for (int i = 0; i < cores; i++)
		world_switch(w, "core", i);
	for (int pod = 0; pod < shape.pods; pod++) {
		int first_spine = w->node_count;

		for (int i = 0; i < shape.spines * shape.uplinks; i++) {
			if (i % shape.uplinks == 0)
				world_switch(w, "spine", pod * shape.spines + i / shape.uplinks);
			world_cable(w, w->node_count - 1, first_core + i);
		}
		for (int number = pod * shape.leaves; number < (pod + 1) * shape.leaves; number++) {
			int leaf = world_switch(w, "leaf", number);

			for (int i = 0; i < shape.hosts; i++)
				world_cable(w, number * shape.hosts + i, leaf);
			for (int i = 0; i < shape.spines; i++)
				world_cable(w, leaf, first_spine + i);
		}
	}
	return w;
}

struct world *world_large(int pods)
{
	struct world *w = world_pods((struct pod_shape){ pods, POD_LEAVES, LEAF_HOSTS, POD_SPINES,
							 SPINE_UPLINKS, .rails = 8 });

	for (struct world_node *n = w->nodes; n < w->nodes + w->node_count; n++) {
		n->is_recent = n->has_wide_counters = true;
		n->device = n->is_switch ? QUANTUM_2 : CONNECTX_7;
	}
	for (int i = 0; i < w->cable_count; i++) {
		struct module module = { "Vendor", "Part", .was_read = true };

		snprintf(module.serial, sizeof(module.serial), "SN%d", i);
		w->cables[i].ends[0].module = w->cables[i].ends[1].module = module;
	}
	return w;
}

/* The hosts come first among the nodes, then the cores, and then each pod's switches. */
int world_cut_pods(struct world *w, int pods, int first_pod)
{
	int first_core = pods * POD_LEAVES * LEAF_HOSTS;

	for (int i = first_core + LARGE_CORES + first_pod * (POD_SPINES + POD_LEAVES);
	     i < w->node_count; i++) {
		w->nodes[i].mute = true;
		for (unsigned int num = 1; num <= w->nodes[i].ports; num++)
			w->cables[w->nodes[i].cable[num] - 1].state = PORT_DOWN;
	}
	return first_core;
}
