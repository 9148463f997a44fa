/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads a switch's ports when it sends trap 128. A switch may send no further trap for a second,
 * and is polled meanwhile. OpenSM drops a switch's traps after ten in a chain, which is a run of
 * traps at most 5 s apart, so a switch that sends many is polled for longer.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_TRAPS_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_TRAPS_H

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
/*
 * If @sw has sent a chain of ten traps, and only one of its cables was seen to change, returns that
 * cable. Otherwise returns NULL. It gives an answer at most once for each trap.
 */
struct cable *traps_take_blamed_cable(struct trap_watch *w, struct node *sw);
/* Polls @sw while its traps may be getting dropped. Returns false once that is over. */
bool traps_poll(struct trap_watch *w, struct node *sw);
/* Has @sw polled at the next tick. */
void traps_poll_once_more(struct trap_watch *w, struct node *sw);

#endif
