/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The width and speed of each cable, and what they could be. A switch may report an extended speed
 * as QDR unless the request has the flag for extended speeds, which OpenSM's may lack. So a drop
 * from an extended speed is believed only if the link may have trained again, and only from our own
 * read where there is a prober.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_RATES_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_RATES_H

#include "plugin/tracker/graph.h"
#include "plugin/tracker/schedule.h"

struct rate_watch {
	struct graph *graph;
	struct scheduler *scheduler;
};

void rates_take_swept(struct rate_watch *w, struct cable *c, struct rate rate,
		      struct port_capability of_both);
void rates_take_read(struct rate_watch *w, struct cable *c, struct rate rate);
/* Without sweeps, each end says what it can do when it is read. */
void rates_take_ability(struct rate_watch *w, struct end end, struct port_capability ability);

static inline struct rate could_be(const struct cable *c)
{
	/* A management link is slower than its ports by design. */
	return c->is_management ? c->best : rate_highest(c->best, c->ceiling);
}

/* Whether @c is slower than its ports could be, as its neighbours of the same kind are. */
bool is_limited_like_others(const struct cable *c);

static inline bool is_degraded(const struct cable *c)
{
	return c->rate.lanes && rate_is_lower(c->rate, could_be(c)) && !is_limited_like_others(c);
}

#endif
