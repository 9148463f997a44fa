/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The width and speed of each cable, and what they could be. A switch may give
 * an extended speed as QDR to whoever has not said that they know of such
 * speeds. So a cable lacks its extended speed only if it may have trained anew,
 * and only by our own read.
 */
#ifndef IBHERALD_TRACKER_WATCH_RATES_H
#define IBHERALD_TRACKER_WATCH_RATES_H

#include "plugin/tracker/graph.h"
#include "plugin/tracker/schedule.h"

struct rate_watch {
	struct graph *graph;
	struct scheduler *scheduler;
};

void rates_take_swept(struct rate_watch *w, struct cable *c, struct rate rate,
		      struct ability of_both);
void rates_take_read(struct rate_watch *w, struct cable *c, struct rate rate);
/* Without sweeps, each end says what it can do when it is read. */
void rates_take_ability(struct rate_watch *w, struct end end, struct ability ability);

static inline struct rate could_be(const struct cable *c)
{
	return rate_highest(c->best, c->ceiling);
}

static inline bool is_degraded(const struct cable *c)
{
	return c->rate.lanes && rate_is_lower(c->rate, could_be(c));
}

#endif
