/* SPDX-License-Identifier: BSD-2-Clause */
/* The nodes of a fabric, by their GUIDs and by each name that a table may have for them. */
#ifndef IBHERALD_COMMON_PLAN_FABRIC_NODES_H
#define IBHERALD_COMMON_PLAN_FABRIC_NODES_H

#include "common/plan/cabling.h"

struct fabric_node {
	const struct peer *peer; /* one of its ends */
	bool is_switch;
	bool has_link; /* not all its cables are down */
	unsigned int planned; /* what a comparison has found the plan to say of it */
	struct index_entry by_guid;
};

/* It points into the cabling that it was collected from. A zeroed struct is empty. */
struct fabric_nodes {
	struct fabric_node *all;
	size_t count;
	struct index by_guid, by_name;
	struct index_entry *names;
	size_t name_count;
};

/* Both return -1 without memory. */
int fabric_nodes_collect(struct fabric_nodes *nodes, const struct cabling *fabric);
int fabric_nodes_index_names(struct fabric_nodes *nodes);
/*
 * Returns the first entry of the nodes that @name or a GUID fits, or NULL. Its item is a struct
 * fabric_node, and index_next() gives the others.
 */
const struct index_entry *fabric_nodes_named(const struct fabric_nodes *nodes, const char *name);
void fabric_nodes_free(struct fabric_nodes *nodes);

static inline struct fabric_node *fabric_node_of(const struct fabric_nodes *nodes, uint64_t guid)
{
	return index_get(&nodes->by_guid, guid);
}

#endif
