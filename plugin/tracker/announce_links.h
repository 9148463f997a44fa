/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of announce.c that tells of cables. */
#ifndef IBHERALD_TRACKER_ANNOUNCE_LINKS_H
#define IBHERALD_TRACKER_ANNOUNCE_LINKS_H

#include "plugin/tracker/publish.h"
#include "plugin/tracker/watch/counters.h"

struct link_announcer {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct counter_watch *counters;
	struct publisher *publisher;
};

/* Tells what comes before the events of ports: that @c has settled, is down or up, or is gone. */
void announce_link(struct link_announcer *a, struct cable *c);
/* Tells what comes after them: its defects, and that it has been moved. */
void announce_defects(struct link_announcer *a, struct cable *c);
/* Ends whatever has been told of @c, and takes back its entry. */
void announce_forget_link(struct link_announcer *a, struct cable *c, enum reason reason);

/* Notes where the cable in @end leads. Returns the switch port that it has left, if any. */
struct end announce_note_peer(struct link_announcer *a, struct end end);
/* Tells that the cable in @end no longer leads to @left, unless that has no node. */
void announce_move(struct link_announcer *a, struct end end, struct end left);

#endif
