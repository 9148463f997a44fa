/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Counts the times that each cable went down by its own fault, and calls it unreliable after three
 * in 12 hours. Each fall is judged a moment later, once it is clear whether a switch has died or a
 * host is rebooting. docs/cables.md has the rules.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_OUTAGES_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_OUTAGES_H

#include "plugin/tracker/role.h"
#include "plugin/tracker/watch/hosts.h"

struct outage_watch {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	const struct host_watch *hosts;
};

/* Call it before the fall has changed @c's times, or what is known of its host. */
void outages_note_fall(struct outage_watch *w, struct cable *c);
/* Returns false once no cable of @n waits to be judged, or to be reliable again. */
bool outages_tick(struct outage_watch *w, struct node *n);

#endif
