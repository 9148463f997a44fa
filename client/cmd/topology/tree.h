/* SPDX-License-Identifier: BSD-2-Clause */
/* Reduces a fabric to the tree that a scheduler wants, in which each host has one place. */
#ifndef IBHERALD_CLIENT_CMD_TOPOLOGY_TREE_H
#define IBHERALD_CLIENT_CMD_TOPOLOGY_TREE_H

#include "common/model/store/store.h"
#include "common/util/json.h"

/*
 * Returns a list of branches, with the lowest tier first. Each has a "name", a "tier" and, unless
 * it is a root, a "parent". Those of tier 0 have their "leaves", and their "hosts", each with its
 * "name" and the GUIDs of its "ports". The state of a cable or a switch plays no part.
 */
json_t *topology_tree(const struct store *store);

#endif
