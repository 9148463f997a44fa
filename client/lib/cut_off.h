/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A port is "beyond a cut" when the subnet manager has no path to it. It may still reach the other
 * ports of its island, the switches that are cut off with it. So it counts as down only if we are
 * known to be on another side of the cut. "We" are this host or, with the option "job", all the
 * watched hosts.
 */
#ifndef IBHERALD_CLIENT_LIB_CUT_OFF_H
#define IBHERALD_CLIENT_LIB_CUT_OFF_H

#include "client/lib/candidates.h"

struct cut {
	bool is_located; /* at least one of our hosts has a port that is up or beyond a cut */
	uint64_t shared[HOST_PORTS_MAX]; /* the islands on which every such host has a port */
	size_t shared_count;
	int64_t parted_at; /* when an island was last found to be shared no longer */
	int64_t refreshed_at;
};

enum side {
	SIDE_NOT_KNOWN, /* we are not on the fabric, or not in view */
	SIDE_UNSETTLED, /* the events for our own ports may not have arrived yet */
	SIDE_OURS,
	SIDE_OTHER,
};

/* The events for all the ports beyond one cut arrive within this time. */
#define CUT_SETTLE_TIME (200 * MSEC)

/* Works out again which islands we are on, unless that was done a moment ago. */
void cut_refresh(struct cut *cut, const struct subnets *subnets, const struct watchlist *watchlist,
		 const struct client_options *options);
/* Whether this host has a port beyond a cut in @s, and none that is up. It is false for a job. */
bool cut_hides_us(const struct subnet *s, const struct client_options *options);
/* For cut_side_of() and cut_parted_at(), @c must be a port that is beyond a cut. */
enum side cut_side_of(const struct cut *cut, const struct candidate *c);
/* Returns the time since which the port has been separated from us, or 0 while it is recovering. */
int64_t cut_parted_at(const struct cut *cut, const struct candidate *c);

#endif
