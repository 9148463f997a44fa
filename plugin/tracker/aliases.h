/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The GUIDs of a port's virtual functions. They are further names for the port, so a change of them
 * changes its entry and gives no event. A port that is gone keeps its aliases, so that subscribers
 * who watch an alias learn that the port is down.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_ALIASES_H
#define IBHERALD_PLUGIN_TRACKER_ALIASES_H

#include "plugin/proto/sweep.h"
#include "plugin/tracker/schedule.h"

/* @aliases ends with a 0, or is NULL. */
void aliases_set(struct graph *g, struct node *n, const uint64_t *aliases);
/* Takes the master's whole table of aliases. This sorts @all. */
void aliases_take_table(struct graph *g, struct alias *all, size_t count);
/* Begins to read the aliases from the adapter @n itself, for when there is no master's table. */
void aliases_ask(struct scheduler *s, struct node *n);
/* Takes the block that @n has given, or NULL if it has no such block. */
void aliases_take_block(struct scheduler *s, struct node *n, const uint64_t *guids);

#endif
