/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "plugin/tracker/planes.h"

static bool is_plane_number(uint8_t num)
{
	return num >= 1 && num <= PLANES_MAX;
}

bool planes_add(struct graph *g, struct node *n, uint8_t num)
{
	if (is_switch(n) || !is_plane_number(num) || !is_plane_number(n->port.num))
		return false;
	if (n->has_planes || num == n->port.num)
		return n->has_planes;
	struct slot *slots = reallocarray(n->slots, PLANES_MAX, sizeof(*slots));

	if (!slots)
		return false;
	memset(slots + 1, 0, (PLANES_MAX - 1) * sizeof(*slots));
	n->slots = slots;
	n->has_planes = g->has_planes = true;
	return true;
}

static void renumber(struct node *n, uint8_t num)
{
	struct slot by_plane[PLANES_MAX];

	for (uint8_t plane = 1; plane <= PLANES_MAX; plane++)
		by_plane[plane - 1] = *slot_at(n, plane);
	n->port.num = num;
	for (uint8_t plane = 1; plane <= PLANES_MAX; plane++)
		*slot_at(n, plane) = by_plane[plane - 1];
}

void planes_use(struct graph *g, uint8_t num)
{
	if (num == g->root->port.num || !planes_add(g, g->root, num))
		return;
	renumber(g->root, num);
	g->routes_outdated = true;
}

void planes_take_lowest(struct node *n, uint8_t num)
{
	if (num < n->port.num && !n->hub && !has_been_told(n))
		renumber(n, num);
}

/* From 0 for a plane that is down, to 3 for one that works and is in view. */
static int worth_of(const struct cable *c)
{
	const struct hub *hub = c->end[1].node->hub;

	if (!is_active(c) || c->flapping)
		return 0;
	if (!hub || hub->reach == REACH_NONE)
		return 1;
	return c->state == LINK_UP && hub->reach < REACH_UNCERTAIN &&
			       !c->end[1].node->unresponsive ?
		       3 :
		       2;
}

bool plane_works(const struct cable *c)
{
	return worth_of(c) >= 2;
}

struct cable *best_plane(const struct node *n)
{
	struct cable *best = NULL;

	foreach_cable(c, n) {
		if (!best || worth_of(c) > worth_of(best))
			best = c;
	}
	return best;
}

struct plane_rates plane_rates(const struct node *n)
{
	struct plane_rates rates = { 0 };

	foreach_cable(c, n) {
		rates.could_be.lanes += c->rate.lanes;
		rates.could_be.speed = rates.now.speed = MAX(rates.now.speed, c->rate.speed);
		if (plane_works(c))
			rates.now.lanes += c->rate.lanes;
	}
	return rates;
}
