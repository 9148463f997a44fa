/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of announce.c that tells of cables. */
#ifndef IBHERALD_PLUGIN_TRACKER_ANNOUNCE_LINKS_H
#define IBHERALD_PLUGIN_TRACKER_ANNOUNCE_LINKS_H

#include "plugin/tracker/physical/reader.h"
#include "plugin/tracker/physical/records.h"
#include "plugin/tracker/publish.h"
#include "plugin/tracker/watch/counters.h"

struct link_announcer {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct counter_watch *counters;
	struct physical_reader *physical;
	struct module_records *records;
	struct publisher *publisher;
};

/* Tells the events that precede those of ports: @c has stopped flapping, is down, up or gone. */
void announce_link(struct link_announcer *a, struct cable *c);
/* Tells the events that follow those of ports: the defects of @c, and that it has been moved. */
void announce_defects(struct link_announcer *a, struct cable *c);
/* Ends every fault that has been told of @c, and withdraws its entry. */
void announce_forget_link(struct link_announcer *a, struct cable *c, enum reason reason);

/* Notes where the cable in @end leads. Returns the switch port that it has left, if any. */
struct end announce_note_peer(struct link_announcer *a, struct end end);
/* Tells that the cable in @end no longer leads to @left. Does nothing if @left.node is NULL. */
void announce_move(struct link_announcer *a, struct end end, struct end left);

#endif
