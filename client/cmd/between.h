/* SPDX-License-Identifier: BSD-2-Clause */
/* The switches and cables that lie between some hosts. */
#ifndef IBHERALD_CMD_BETWEEN_H
#define IBHERALD_CMD_BETWEEN_H

#include "client/cmd/atlas.h"
#include "common/util/map.h"

/* A zeroed struct has nothing. */
struct between {
	struct map switches; /* by node GUID */
	struct map cables; /* by end_key() of either end */
};

static inline uint64_t end_key(uint64_t node_guid, unsigned int num)
{
	return hash_numbers((uint64_t[]){ node_guid, num }, 2);
}

/*
 * Takes every shortest path between any two of the @leaves, whose keys are node
 * GUIDs, also those that are down. With @peer_is_unknown it takes the cables from
 * each to other switches, and those switches, instead. It loads the links that it needs.
 */
void between_find(struct between *b, struct atlas *atlas, const struct map *leaves,
		  bool peer_is_unknown);
void between_free(struct between *b);

#endif
