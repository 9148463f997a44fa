/* SPDX-License-Identifier: BSD-2-Clause */
/* The switches and cables that lie between some hosts. */
#ifndef IBHERALD_COMMON_ASK_PATHS_H
#define IBHERALD_COMMON_ASK_PATHS_H

#include "common/ask/snapshot.h"
#include "common/util/map.h"

/* A zeroed struct has nothing. */
struct paths {
	struct map switches; /* by node GUID */
	struct map cables; /* by end_key() of either end */
};

static inline uint64_t end_key(uint64_t node_guid, unsigned int num)
{
	return hash_numbers((uint64_t[]){ node_guid, num }, 2);
}

/*
 * Finds every shortest path between any two of the switches in @leaves, whose keys are node GUIDs.
 * Cables that are down count too. With @peer_is_unknown it finds instead each leaf's cables to
 * other switches, and those switches. It loads the links that it needs.
 */
void paths_find(struct paths *paths, struct snapshot *snapshot, const struct map *leaves,
		bool peer_is_unknown);
void paths_free(struct paths *paths);

#endif
