/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which switches the SM can reach, and by which route. One search from the
 * SM's port gives both the directed routes for probes and what is cut off.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_REACH_H
#define IBHERALD_PLUGIN_TRACKER_REACH_H

#include "plugin/proto/probe.h"
#include "plugin/tracker/graph.h"

struct reach_map {
	struct graph *graph;

	struct node **queue; /* for a search, with room for @queue_size hubs */
	size_t queue_size;
	uint32_t version; /* counts the searches */
	uint32_t walks;
};

/* The callbacks through which a search consults and informs its caller. */
struct reach_guide {
	void *arg;
	/* Whether a cable that was last read as not Active may have come up since. */
	bool (*may_be_up)(void *arg, const struct cable *c);
	/* The best route to some switch crosses @c, for which may_be_up() has returned true. */
	void (*depends_on)(void *arg, struct cable *c);
	/* Probes could not get to @sw, whose reach was @before, and now they can. */
	void (*opened)(void *arg, struct node *sw, enum reach before);
};

void reach_free(struct reach_map *map);
/* Searches again if the routes are outdated. Marks each switch whose reach or island changes. */
void reach_update(struct reach_map *map, const struct reach_guide *guide);

/*
 * Whether one island, a group of joined switches that no path reaches, has more end ports than all
 * the switches within reach. Dead leaf switches are separate islands, so they do not add up.
 */
bool reach_is_cut_off(struct reach_map *map);

/* Whether a directed route leads to the hub @n. */
bool hub_is_routable(const struct node *n);
/* Whether what the hub @n last said about its ports can be taken as current. */
bool hub_is_seen(const struct node *n);
/* The cable by which a probe comes to @n, or NULL. */
struct cable *reach_last_cable(const struct reach_map *map, const struct node *n);
/* Fills in the directed route to @n. Returns false if there is none. */
bool reach_route(const struct reach_map *map, const struct node *n, struct probe *probe);
/* Marks the present route to the hub @n as lossy, so that probes take another if there is one. */
void reach_avoid_route(const struct reach_map *map, const struct node *n);
/* Visits each cable that lies on any shortest path to the routable hub @n. */
void reach_walk_paths(struct reach_map *map, struct node *n,
		      void (*visit)(void *arg, struct cable *c), void *arg);

/* How the SM's routes, which host probes follow, use a cable. */
enum sm_use { SM_AVOIDS, SM_USES, SM_USES_IN_VAIN };

/* Marks each switch to which one of the SM's shortest routes crosses something that has failed. */
void reach_mark_sm_routes(struct reach_map *map,
			  enum sm_use (*use_of)(void *arg, const struct cable *c), void *arg);

#endif
