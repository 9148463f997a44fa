/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/routes/credits.h"

#define WORD_BITS 64

void credits_free(struct credits *c)
{
	free(c->firsts);
	free(c->turns);
	free(c->loads);
	*c = (struct credits){ 0 };
}

bool credits_begin(struct credits *c, const struct route_map *map)
{
	credits_free(c);
	c->map = map;
	c->switch_count = map->switches.count;
	c->firsts = calloc(map->switches.count + 1, sizeof(*c->firsts));
	for (size_t i = 0; c->firsts && i < map->switches.count; i++) {
		c->firsts[i] = c->port_count;
		c->port_count += map->switches.all[i]->port_count + 1U;
		c->words = MAX(c->words, map->switches.all[i]->port_count / WORD_BITS + 1U);
	}
	c->turns = calloc(c->port_count * c->words + 1, sizeof(*c->turns));
	c->loads = calloc(c->port_count + 1, sizeof(*c->loads));
	return c->firsts && c->turns && c->loads;
}

static size_t index_of(const struct credits *c, struct egress channel)
{
	return c->firsts[channel.node->place] + channel.out;
}

/* The ports of the next switch, for which @channel waits. */
static uint64_t *turns_after(const struct credits *c, struct egress channel)
{
	const struct route_link *link = &channel.node->links[channel.out];

	return c->turns + index_of(c, (struct egress){ link->far, link->far_num }) * c->words;
}

static void set_bit(uint64_t *bits, unsigned int num)
{
	bits[num / WORD_BITS] |= UINT64_C(1) << num % WORD_BITS;
}

/* A route that breaks has a fault of its own, so only those that arrive count. */
void credits_add(struct credits *c, const struct route_tree *tree)
{
	for (size_t i = 0; i < tree->passed_count; i++) {
		uint32_t place = tree->passed[i];
		const struct route_hop *hop = &tree->hops[place];

		if (hop->outcome != OUTCOME_ARRIVES || hop->end == place)
			continue;
		struct egress channel = { c->map->switches.all[place], hop->out };
		uint32_t next = channel.node->links[hop->out].far->place;

		c->loads[index_of(c, channel)]++;
		set_bit(turns_after(c, channel), tree->hops[next].out);
	}
}

bool credits_may_turn(const struct credits *c, const struct route_node *sw, unsigned int in,
		      unsigned int out)
{
	if (sw->place >= c->switch_count || !route_is_switch(sw->links[in].far))
		return true;
	return c->turns[(c->firsts[sw->place] + in) * c->words + out / WORD_BITS] >>
		       out % WORD_BITS &
	       1;
}

struct loop_search {
	const struct credits *credits;
	uint64_t *done; /* for each switch, a bit for each channel that needs no further look */
	bool *is_open; /* for each channel, whether it is on the stack */
	struct egress *list; /* the stack, and later the queue */
	uint32_t *parents; /* for each place in the queue */
};

/* The first channel that @channel waits for and that is not done. Its switch is NULL if none is. */
static struct egress next_channel(const struct loop_search *s, struct egress channel)
{
	const struct route_node *next = channel.node->links[channel.out].far;
	const uint64_t *turns = turns_after(s->credits, channel);
	const uint64_t *done = s->done + next->place * s->credits->words;

	for (size_t i = 0; i < s->credits->words; i++) {
		if (turns[i] & ~done[i])
			return (struct egress){ next, (uint8_t)(i * WORD_BITS +
								(size_t)__builtin_ctzll(
									turns[i] & ~done[i])) };
	}
	return (struct egress){ 0 };
}

static void mark_done(const struct loop_search *s, struct egress channel)
{
	set_bit(s->done + channel.node->place * s->credits->words, channel.out);
}

/* A channel to a host is in no loop. */
static void begin_search(const struct loop_search *s)
{
	const struct route_nodes *switches = &s->credits->map->switches;

	memset(s->done, 0, switches->count * s->credits->words * sizeof(*s->done));
	for (size_t i = 0; i < switches->count; i++) {
		for (unsigned int out = 1; out <= switches->all[i]->port_count; out++) {
			const struct route_node *far = switches->all[i]->links[out].far;

			if (far && !route_is_switch(far))
				mark_done(s, (struct egress){ switches->all[i], (uint8_t)out });
		}
	}
}

/* Searches depth first, and returns a channel that is in a loop, or one with no switch. */
static struct egress search_from(const struct loop_search *s, struct egress first)
{
	size_t depth = 1;

	s->list[0] = first;
	while (depth) {
		struct egress top = s->list[depth - 1], next = next_channel(s, top);

		s->is_open[index_of(s->credits, top)] = next.node;
		if (!next.node)
			mark_done(s, s->list[--depth]);
		else if (s->is_open[index_of(s->credits, next)])
			return next;
		else
			s->list[depth++] = next;
	}
	return (struct egress){ 0 };
}

static int write_loop(const struct loop_search *s, uint32_t last, struct egress *loop)
{
	int count = 1;

	for (uint32_t at = last; at; at = s->parents[at])
		count++;
	for (int i = count - 1; i >= 0; i--, last = s->parents[last]) {
		if (i < CREDIT_LOOP_MAX)
			loop[i] = s->list[last];
	}
	return count;
}

/* Searches breadth first for the shortest loop through @first, which is in one. */
static int shortest_loop(const struct loop_search *s, struct egress first, struct egress *loop)
{
	uint32_t count = 1;

	begin_search(s);
	s->list[0] = first;
	for (uint32_t at = 0; at < count; at++) {
		for (struct egress next; (next = next_channel(s, s->list[at])).node;) {
			if (next.node == first.node && next.out == first.out)
				return write_loop(s, at, loop);
			mark_done(s, next);
			s->parents[count] = at;
			s->list[count++] = next;
		}
	}
	return 0;
}

static int search_all(const struct loop_search *s, struct egress *loop)
{
	const struct route_nodes *switches = &s->credits->map->switches;

	begin_search(s);
	for (size_t i = 0; i < switches->count; i++) {
		for (unsigned int out = 1; out <= switches->all[i]->port_count; out++) {
			struct egress first = { switches->all[i], (uint8_t)out }, found = { 0 };

			if (first.node->links[out].far && credits_load(s->credits, first))
				found = search_from(s, first);
			if (found.node)
				return shortest_loop(s, found, loop);
		}
	}
	return 0;
}

int credits_find_loop(const struct credits *c, struct egress loop[CREDIT_LOOP_MAX])
{
	struct loop_search s = { c, calloc(c->map->switches.count * c->words + 1, sizeof(*s.done)),
				 calloc(c->port_count + 1, sizeof(*s.is_open)),
				 calloc(c->port_count + 1, sizeof(*s.list)),
				 calloc(c->port_count + 1, sizeof(*s.parents)) };
	int count = s.done && s.is_open && s.list && s.parents ? search_all(&s, loop) : -1;

	free(s.done);
	free(s.is_open);
	free(s.list);
	free(s.parents);
	return count;
}

static bool takes(const struct route_node *to, unsigned int lid, struct egress channel)
{
	uint8_t out;

	return route_step(channel.node, to, lid, &out) == OUTCOME_GOES_ON && out == channel.out;
}

/* The LID of a host on @leaf, if the route from there arrives by way of @sw; or else 0. */
static uint16_t sender_through(const struct route_tree *tree, const struct route_node *leaf,
			       const struct route_node *sw)
{
	const struct route_node *at =
		tree->hops[leaf->place].outcome == OUTCOME_ARRIVES ? leaf : NULL;

	while (at && at != sw)
		at = route_tree_next(tree, at->place);
	for (unsigned int num = 1; at && num <= leaf->port_count; num++) {
		if (leaf->links[num].far && route_leaf_of(leaf->links[num].far))
			return leaf->links[num].far->lid;
	}
	return 0;
}

bool credits_find_witness(struct audit *a, struct egress first, struct egress second,
			  uint16_t *from, uint16_t *to)
{
	for (unsigned int lid = 1; lid < a->lid_count; lid++) {
		if (!a->owners[lid] || !takes(a->owners[lid], lid, first) ||
		    !takes(a->owners[lid], lid, second) || !audit_follow(a, lid))
			continue;
		*to = (uint16_t)lid;
		for (size_t i = 0; i < a->leaves.count; i++) {
			*from = sender_through(&a->tree, a->leaves.all[i], first.node);
			if (*from)
				return true;
		}
	}
	return false;
}
