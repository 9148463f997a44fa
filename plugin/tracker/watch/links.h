/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state of each cable, from readings of either end. Any reading can take a
 * cable down. The role says what may bring one up.
 *
 * Every reading has its time, so that one which is overtaken on its way cannot
 * undo a newer one.
 */
#ifndef IBHERALD_TRACKER_WATCH_LINKS_H
#define IBHERALD_TRACKER_WATCH_LINKS_H

#include "plugin/tracker/watch/hosts.h"
#include "plugin/tracker/watch/traps.h"
#include "plugin/tracker/watch/outages.h"

struct link_watch {
	const struct moment *now;
	struct graph *graph;
	struct role_machine *role;
	const struct sweeps *sweeps;
	struct reach_map *reach;
	struct scheduler *scheduler;
	struct trap_watch *traps;
	struct host_watch *hosts;
	struct outage_watch *outages;

	int64_t switch_cable_fell_at; /* the last of those between two switches */
	int64_t wait_until; /* for urgent reads, before anything is told */
	uint16_t reach_evidence; /* for the last change that bears on reach */
};

/* A cable was seen not to be Active, at some time from @from to @until. */
struct down_reading {
	enum link_state state; /* LINK_DOWN or LINK_INIT */
	int64_t from, until;
	unsigned int evidence;
	const struct node *reporter; /* the hub that has just said so, or NULL */
};

void links_read_down(struct link_watch *w, struct cable *c, struct down_reading reading);
/* A probe that was sent at @from found it Active. */
void links_read_active(struct link_watch *w, struct cable *c, int64_t from);
/* A sweep that began at @from found it Active, and where it leads. */
void links_swept_active(struct link_watch *w, struct cable *c, int64_t from);
/* A port in which no cable is known was read as @state. */
void links_read_empty(struct link_watch *w, struct end end, enum port_state state);
/* The SM's own port was read as Down. No cable need be known in it yet. */
void links_own_port_down(struct link_watch *w);
/* @c was up, but that was before a time in which it could not be read. */
/* OpenSM takes @c back to Init, which is no failure if it soon activates it again. */
void links_note_reset(struct link_watch *w, struct cable *c);
void links_doubt(struct link_watch *w, struct cable *c);
void links_raise(struct link_watch *w, struct cable *c, unsigned int evidence);
/* Counts each cable of @n that is not up as read so just now, so that no older sweep raises it. */
void links_keep_down(struct link_watch *w, struct node *n);
/* The cable between two ends. Whatever else was in them has been pulled. May be NULL. */
struct cable *links_join(struct link_watch *w, struct end a, struct end b);

/* Brings the routes up to date, and asks for the reads that the new ones call for. */
void links_reroute(struct link_watch *w);
/* Whether events should wait for the reads that tell a dead switch from a dead cable. */
bool links_are_in_doubt(struct link_watch *w);
void links_end_doubt(struct link_watch *w);

/* @sw has just been told as up again, and its cables need a moment to follow. */
void links_switch_returned(struct link_watch *w, struct node *sw);
/* Runs the timers of @n's cables. Returns false once none is running. */
bool links_tick(struct link_watch *w, struct node *n);

#endif
