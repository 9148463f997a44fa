/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Says which M_Key goes with a probe. A port gets its own key where that is
 * known, from a sweep or else from OpenSM's files, and so learns no other's.
 */
#ifndef IBHERALD_TRACKER_KEYRING_H
#define IBHERALD_TRACKER_KEYRING_H

#include "common/config/m_keys.h"
#include "plugin/tracker/graph.h"

struct keyring {
	struct graph *graph;

	struct m_keys from_files;
	uint64_t sm_key; /* the one in OpenSM's options, or 0 */
};

/* Takes over @keys, which are newer than any that a sweep gave. */
void keyring_set_files(struct keyring *k, struct m_keys *keys);
uint64_t keyring_key_of(const struct keyring *k, const struct node *n);
/* The key for whoever is across from @end. Each failure there moves on to the next guess. */
uint64_t keyring_key_beyond(const struct keyring *k, struct end end);

#endif
