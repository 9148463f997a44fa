/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state of each cable, from readings of either end. Any reading can take a
 * cable down. The role says what may bring one up.
 *
 * Every reading has its time, so that one which is overtaken on its way cannot
 * undo a newer one.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_LINKS_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_LINKS_H

#include "plugin/tracker/watch/hosts.h"
#include "plugin/tracker/watch/outages.h"
#include "plugin/tracker/watch/traps.h"

#define TRAINING_TIME_MAX (35 * SEC)
/* The cables of a switch that comes back do not all train at once. */
#define RETURN_TIME (TRAINING_TIME_MAX + 5 * SEC)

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

	int64_t switch_cable_fell_at; /* when a cable between two switches last fell */
	int64_t wait_until; /* events wait for urgent reads until then at most */
	unsigned int suspects; /* the switches that may have died, in that time */
	unsigned int edge_depth; /* of the switch that first showed a fall, in that time */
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
/* A probe that was sent at @from found @c Active. */
void links_read_active(struct link_watch *w, struct cable *c, int64_t from);
/* A sweep that began at @from found @c Active, and where it leads. */
void links_swept_active(struct link_watch *w, struct cable *c, int64_t from);
/* A port in which no cable is known was read as @state. */
void links_read_empty(struct link_watch *w, struct end end, enum port_state state);
/* The SM's own port was read as Down. No cable need be known in it yet. */
void links_own_port_down(struct link_watch *w);
/* OpenSM takes @c back to Init, which is no failure if it soon activates it again. */
void links_note_reset(struct link_watch *w, struct cable *c);
/* @c was up, but that was before a time in which it could not be read. */
void links_doubt(struct link_watch *w, struct cable *c);
void links_raise(struct link_watch *w, struct cable *c, unsigned int evidence);
/* Treats each cable of @n that is not up as read down just now, so no older sweep brings it up. */
void links_keep_down(struct link_watch *w, struct node *n);
/* Takes any cable in @end as down, and out of its ports. */
void links_pull_out(struct link_watch *w, struct end end);
/* Finds or adds the cable between @a and @b, and unplugs any other in them. May return NULL. */
struct cable *links_join(struct link_watch *w, struct end a, struct end b);

/* Brings the routes up to date, and asks for the reads that the new ones call for. */
void links_reroute(struct link_watch *w);
/* Whether events should wait for the reads that tell a dead switch from a dead cable. */
bool links_are_in_doubt(struct link_watch *w);
void links_end_doubt(struct link_watch *w);
/*
 * A read of the switch @sw has timed out. If it was not itself in doubt, the loss may be a great
 * one. A patrol has no traps to show its edge, and so reads all cables down to that level.
 */
void links_note_unanswered(struct link_watch *w, const struct node *sw);

/* @sw has just been told as up again, and its cables need a moment to follow. */
void links_switch_returned(struct link_watch *w, struct node *sw);
/* Runs the timers of @n's cables. Returns false once none is running. */
bool links_tick(struct link_watch *w, struct node *n);

#endif
