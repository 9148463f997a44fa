/* SPDX-License-Identifier: BSD-2-Clause */
/* The cables, forwarding tables and P_Key tables of a subnet. It changes only by records. */
#ifndef IBHERALD_COMMON_ROUTES_ROUTE_MAP_H
#define IBHERALD_COMMON_ROUTES_ROUTE_MAP_H

#include "common/routes/route_record.h"
#include "common/util/map.h"

struct route_link {
	struct route_node *far; /* or NULL */
	uint8_t far_num;
	bool is_up;
};

/* A node stays in its map until the next reset, so pointers to it do too. */
struct route_node {
	struct index_entry by_guid;
	uint64_t guid;
	uint32_t place; /* its index among the map's switches or ports */
	uint16_t lid, top;
	uint16_t blocks; /* how many @table has room for */
	uint8_t flags, port_count, lmc, pkey_count;
	uint8_t *table;
	bool *is_read; /* for each block */
	uint16_t *pkeys; /* NULL until they have been read */
	struct route_link links[]; /* by port number; an end port has only the first */
};

/* One direction of a cable, also called a channel, by the port from which it leaves. */
struct egress {
	const struct route_node *node;
	uint8_t out; /* 0 on an end port */
};

struct route_nodes {
	struct route_node **all;
	size_t count;
};

/* A zeroed struct knows nothing. It must not be moved. */
struct route_map {
	struct index by_guid;
	struct route_nodes switches, ports;
	struct map stalls; /* the record of each that lasts, by egress_key() */
	uint8_t mode; /* ROUTE_IS_ADAPTIVE, ROUTE_IS_STALE and ROUTE_HAS_STALLS */
	int64_t read_at[TABLE_BLOCKS];
};

/* Returns 1 if the map has changed, 0 if not, and -1 without memory. */
int route_map_apply(struct route_map *map, const struct route_record *record);
void route_map_free(struct route_map *map);
struct route_node *route_map_find(const struct route_map *map, uint64_t guid);

/* A place in the records that would build a map anew, but for its stalls. A zeroed struct is before
 * the first. */
struct route_cursor {
	size_t stage, node, item;
};

/* Gives the next of those records, with no time, or returns false. The map may change meanwhile. */
bool route_map_next(const struct route_map *map, struct route_cursor *at,
		    struct route_record *record);

/* Whether two P_Keys are of one partition, and at least one is that of a full member. */
bool pkeys_can_talk(uint16_t a, uint16_t b);

static inline uint64_t egress_key(uint64_t guid, uint8_t out)
{
	return hash_pair(guid, out);
}

static inline bool route_is_switch(const struct route_node *n)
{
	return n->flags & ROUTE_IS_SWITCH;
}

/* The switch of a host's port that is up and has a LID, or NULL. */
static inline struct route_node *route_leaf_of(const struct route_node *n)
{
	bool is_ready = n->flags & ROUTE_IS_HOST && n->flags & ROUTE_IS_UP && n->lid;
	struct route_node *far = n->links[0].far;

	return is_ready && n->links[0].is_up && far && route_is_switch(far) ? far : NULL;
}

/* What the port @num of a switch is cabled to, or NULL. */
static inline struct route_node *route_beyond(const struct route_node *sw, unsigned int num)
{
	return num && num <= sw->port_count ? sw->links[num].far : NULL;
}

/* The other direction of the cable in that port. Its node is NULL if there is no cable. */
static inline struct egress egress_into(const struct route_node *n, unsigned int num)
{
	const struct route_link *link = &n->links[num];

	return (struct egress){ link->far,
				link->far && route_is_switch(link->far) ? link->far_num : 0 };
}

static inline unsigned int route_lid_count(const struct route_node *n)
{
	return 1U << n->lmc;
}

#endif
