/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A port that no path from a server reaches may still reach its neighbours. So it is
 * gone only for those who are known to be elsewhere: this host, or a job's other hosts.
 */
#ifndef IBHERALD_CLIENT_LIB_CUT_H
#define IBHERALD_CLIENT_LIB_CUT_H

#include "client/lib/candidates.h"

struct cut {
	bool is_located; /* some of those for whom we ask have a port that is up, or beyond a cut */
	uint64_t shared[HOST_PORTS_MAX]; /* the islands on which each of those has a port */
	size_t shared_count;
	int64_t parted_at; /* when an island was last found to be shared no longer */
	int64_t refreshed_at;
};

enum side {
	SIDE_NOT_KNOWN, /* we are not on the fabric, or not in view */
	SIDE_UNSETTLED, /* the news of our own ports may be yet to come */
	SIDE_OURS,
	SIDE_OTHER,
};

/* The ports of one cut are all told within this time. */
#define CUT_SETTLE_TIME (200 * MSEC)

/* Looks again where we are, unless it has just done so. */
void cut_refresh(struct cut *cut, const struct subnets *subnets, const struct watchlist *watchlist,
		 const struct client_options *options);
/* Whether this host has a port beyond a cut in that subnet, and none that is up. */
bool cut_hides_us(const struct subnet *s, const struct client_options *options);
/* These two are for a port that is beyond a cut. */
enum side cut_side_of(const struct cut *cut, const struct candidate *c);
/* Since when it has been apart from us. It is 0 while the port is recovering. */
int64_t cut_parted_at(const struct cut *cut, const struct candidate *c);

#endif
