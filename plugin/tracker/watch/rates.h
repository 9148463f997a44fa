/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The width and speed of each cable. A switch may give an extended speed as QDR
 * to whoever has not said that they know of such speeds. So a cable loses its
 * extended speed only if it may have trained anew, and only by our own read.
 */
#ifndef IBHERALD_TRACKER_WATCH_RATES_H
#define IBHERALD_TRACKER_WATCH_RATES_H

#include "plugin/tracker/schedule.h"

struct rate_watch {
	struct graph *graph;
	struct scheduler *scheduler;
};

void rates_take_swept(struct rate_watch *w, struct cable *c, struct rate rate);
void rates_take_read(struct rate_watch *w, struct cable *c, struct rate rate);

#endif
