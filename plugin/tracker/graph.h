/* SPDX-License-Identifier: BSD-2-Clause */
/* The nodes and cables, and the lists of those that need attention. This calls no other part. */
#ifndef IBHERALD_PLUGIN_TRACKER_GRAPH_H
#define IBHERALD_PLUGIN_TRACKER_GRAPH_H

#include "common/util/map.h"
#include "plugin/tracker/node.h"

/* The tracker's timers all run on this tick. */
#define TICK (100 * MSEC)

/* This is twice what a subnet has LIDs for, as ports that are gone are kept a while. */
#define NODES_MAX (2 * (LID_MAX + 1))

struct node_list {
	struct node **all;
	size_t count;
};

struct graph {
	struct node *root; /* the SM's own port or switch */
	struct node_list switches, ports;
	struct index by_guid, by_host;
	struct node **by_lid;

	/*
	 * The marked nodes and cables, which may differ from what was told. announce.c checks them.
	 */
	struct node_queue changed_switches, changed_ports;
	TAILQ_HEAD(, cable) changed_cables;
	/* These have a timer running. */
	struct node_queue timed;

	/* The struct node_reply of who is beyond an inactive or duplicate port with no cable, by
	 * its end. */
	struct map inactive_peers;

	/* Counts the changes of cables and of LIDs, not all of which have an event. */
	uint32_t changes;
	bool routes_outdated; /* reach.c has to search again */
	bool may_have_aliases; /* some port has had an alias GUID */
	bool has_planes; /* some port has had several */
	bool unsaved;
};

/* Returns -1 without memory. The graph must be freed even then. */
int graph_init(struct graph *g, uint64_t root_guid);
void graph_free(struct graph *g);

struct node *graph_find(const struct graph *g, uint64_t guid);
struct node *graph_find_lid(const struct graph *g, uint32_t lid);
/* Finds or adds a node. Returns NULL without room, or if the GUID is of another type of node. */
struct node *graph_ensure(struct graph *g, uint64_t guid, uint8_t type, uint8_t num);
/* Frees @n and its cables. No other part may still refer to them. */
void graph_remove(struct graph *g, struct node *n);
void graph_set_lid(struct graph *g, struct node *n, uint16_t lid);
/* @port has the GUID and the number that @n has. Returns false without memory. */
bool graph_set_port(struct graph *g, struct node *n, const struct port *port);

/* Fills in the other ports of the host that @n is a port of, and returns their number. */
size_t graph_siblings(const struct graph *g, const struct node *n,
		      struct node *siblings[HOST_PORTS_MAX]);

/* Whether a cable could join these two ends. */
bool graph_can_join(struct end a, struct end b);
/* The cable in @end, or NULL. The node and its port must exist. */
struct cable *graph_cable_at(struct end end);
/* The cable that joins @a and @b, or NULL. Both ends must exist. */
struct cable *graph_cable_between(struct end a, struct end b);
/* Joins two empty ends with a cable in LINK_INIT. Returns NULL without memory. */
struct cable *graph_join(struct graph *g, struct end a, struct end b);
/* Takes @c out of its ports. It is freed when it leaves the list of changed cables. */
void graph_unplug(struct graph *g, struct cable *c);
/* The hub that an end port is cabled to, or NULL. */
struct node *graph_uplink(const struct graph *g, const struct node *n);

/* Takes a reading of a port of a switch. */
void graph_note_port(struct graph *g, struct end end, enum port_state state, bool is_disabled,
		     uint8_t mtu);
void graph_drop_claim(struct graph *g, struct end end);
void graph_note_inactive_peer(struct graph *g, struct end end, const struct node_reply *who);
/* Who is beyond that inactive port, or NULL if it has not said. */
const struct node_reply *graph_inactive_peer(const struct graph *g, struct end end);

void graph_mark_node(struct graph *g, struct node *n);
void graph_unmark_node(struct graph *g, struct node *n);
void graph_mark_cable(struct graph *g, struct cable *c);
void graph_unmark_cable(struct graph *g, struct cable *c);
void graph_start_timer(struct graph *g, struct node *n);
void graph_stop_timer(struct graph *g, struct node *n);

#define foreach_node(n, list) \
	for (struct node **n##_at = (list)->all, *(n); \
	     n##_at && n##_at < (list)->all + (list)->count && ((n) = *n##_at); n##_at++)

#endif
