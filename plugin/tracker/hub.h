/* SPDX-License-Identifier: BSD-2-Clause */
/* The extra state of a hub. Each group of fields is headed by the file that writes it. */
#ifndef IBHERALD_PLUGIN_TRACKER_HUB_H
#define IBHERALD_PLUGIN_TRACKER_HUB_H

#include "common/util/base.h"

/* The best way from the SM to a switch, from best to worst. */
enum reach {
	REACH_GOOD,
	REACH_LOSSY, /* over a cable that loses probes */
	REACH_FLAPPING, /* over a cable that flaps */
	REACH_UNCERTAIN, /* past something that cannot be seen, so of no use to probes */
	REACH_NONE,
};

/*
 * What only a hub has. A hub is a node that probes pass through, and whose
 * ports are read to learn of cables: a switch, or the SM's own port.
 *
 * It names its cables by port number, as a pointer could outlive its cable.
 */
struct hub {
	/* reach.c */
	uint8_t reach, next_reach;
	uint8_t via; /* the port by which the route comes in, or 0 if there is none */
	uint16_t depth; /* the hops of the route from the SM */
	uint32_t visited_in; /* the number of the last walk that came by */
	uint16_t sm_depth; /* the hops of the SM's own routes, which may be out of date */
	bool sm_route_broken; /* one of the SM's own routes crosses something that has failed */
	uint64_t island; /* the lowest switch GUID of its island, or 0 if a path may reach it */

	/* explore.c */
	int64_t identified_at;

	/* announce.c */
	int64_t beyond_cut_at; /* when it was last out of reach in a cut-off engine, or 0 */

	/* watch/traps.c */
	uint16_t traps; /* in the present chain, a run of traps at most 5 s apart */
	uint8_t changed_port; /* the last port whose cable changed during that chain, or 0 */
	bool several_changed;
	int64_t trap_at, poll_until;
	int64_t last_look_at; /* it is polled until a poll has begun at this time or later; or 0 */

	/* watch/answers.c */
	int64_t loss_noted_at; /* when a loss was last noted on all the paths to it */

	/* watch/changes.c */
	bool shows_change; /* its PortStateChange, as it was last read */

	/* watch/links.c */
	int64_t checked_for; /* the link watch's @wait_until when its neighbours were last read */
	int64_t returned_at; /* when it came back, while its cables may still be training; or 0 */
};

#endif
