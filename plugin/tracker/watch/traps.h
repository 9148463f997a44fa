/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows a switch's traps. A switch may hold back the next for a second, and is
 * polled meanwhile. OpenSM drops them after ten in a chain, so a switch that
 * sends many is polled for longer.
 */
#ifndef IBHERALD_TRACKER_WATCH_TRAPS_H
#define IBHERALD_TRACKER_WATCH_TRAPS_H

#include "plugin/tracker/schedule.h"

struct trap_watch {
	const struct moment *now;
	struct graph *graph;
	struct scheduler *scheduler;
};

/* @sw has sent trap 128. */
void traps_take(struct trap_watch *w, struct node *sw);
/* Something on @sw was seen to change: the cable in port @num, or if that is 0, any. */
void traps_note_change(struct trap_watch *w, struct node *sw, uint8_t num);
/* Port @num of @sw has been read, and no cable is known in it. */
void traps_note_empty_port(struct trap_watch *w, struct node *sw, uint8_t num, bool has_link);
/* Whether @n has sent a trap so lately that a reading may be its consequence. */
bool traps_are_recent(const struct trap_watch *w, const struct node *n);
/* The cable that a whole chain of traps was about, once that is clear; or NULL. */
struct cable *traps_take_culprit(struct trap_watch *w, struct node *sw);
/* Polls @sw if it needs that. Returns false once it does not. */
bool traps_poll(struct trap_watch *w, struct node *sw);
/* Has @sw polled at the next tick. */
void traps_poll_once_more(struct trap_watch *w, struct node *sw);

#endif
