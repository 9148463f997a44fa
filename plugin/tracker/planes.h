/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The planes of an XDR port. Each is a cable of the graph, and the port is up while any of them
 * works. Each that is lost meanwhile is degraded, with the width that the port has left.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_PLANES_H
#define IBHERALD_PLUGIN_TRACKER_PLANES_H

#include "plugin/tracker/graph.h"

/*
 * @n has answered with the port number @num. If that is not its own it is a further plane, which
 * gets a slot. Returns whether @num is one of several planes.
 */
bool planes_add(struct graph *g, struct node *n, uint8_t num);
/* The prober now uses the plane @num of the SM's own port. */
void planes_use(struct graph *g, uint8_t num);
/* A port that has not been told yet takes the number of its lowest plane, on every engine alike. */
void planes_take_lowest(struct node *n, uint8_t num);

bool plane_works(const struct cable *c);

static inline bool is_lost_plane(const struct cable *c)
{
	return c->end[0].node->has_planes && !plane_works(c);
}

/* The lanes of a port's planes together. */
struct plane_rates {
	struct rate now, could_be;
};

struct plane_rates plane_rates(const struct node *n);

#endif
