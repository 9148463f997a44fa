/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Chooses the key for a probe. A port is sent its own key if that is known, from a sweep or else
 * from the subnet manager's files, so that it does not learn the key of another port. While keys
 * rotate, a port that does not answer is tried with the one before.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_KEYRING_H
#define IBHERALD_PLUGIN_TRACKER_KEYRING_H

#include "common/config/port_keys.h"
#include "plugin/tracker/graph.h"

struct keyring {
	struct graph *graph;

	struct port_keys from_files[KEY_CLASSES], former[KEY_CLASSES];
	uint64_t sm_key; /* the M_Key in OpenSM's options, or 0 */
};

/* Takes ownership of the contents of @keys. M_Keys replace those that sweeps gave. */
void keyring_set_files(struct keyring *k, enum key_class class, struct port_keys *keys);
uint64_t keyring_key_of(const struct keyring *k, enum key_class class, const struct node *n);
/* @n has not answered a probe of that class. */
void keyring_try_other(const struct keyring *k, enum key_class class, struct node *n);
void keyring_free(struct keyring *k);
/* The key for the node across from @end. After each failure there, the next candidate is used. */
uint64_t keyring_key_beyond(const struct keyring *k, struct end end);

#endif
