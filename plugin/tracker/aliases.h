/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The GUIDs of a port's virtual functions. They are further names for the port,
 * so a change of them changes its entry and is no event. A port that is gone
 * keeps those that it had, which is how their watchers learn of it.
 */
#ifndef IBHERALD_TRACKER_ALIASES_H
#define IBHERALD_TRACKER_ALIASES_H

#include "plugin/proto/sweep.h"
#include "plugin/tracker/schedule.h"

/* Takes all that the master has, and puts @all in order. */
void aliases_take_table(struct graph *g, struct alias *all, size_t count);
/* Begins to read those of the adapter @n, where no master says them. */
void aliases_ask(struct scheduler *s, struct node *n);
/* Takes the block that @n has given, or NULL if it has no such block. */
void aliases_take_block(struct scheduler *s, struct node *n, const uint64_t *guids);

#endif
