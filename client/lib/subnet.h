/* SPDX-License-Identifier: BSD-2-Clause */
/* What a client knows of each subnet, and how current that is. */
#ifndef IBHERALD_CLIENT_LIB_SUBNET_H
#define IBHERALD_CLIENT_LIB_SUBNET_H

#include "client/lib/options.h"
#include "client/lib/port_cache.h"

/* The revision of the watchlist that a request for every port covers. */
#define EVERY_PEER UINT64_MAX

enum subnet_phase {
	SUBNET_UNUSED,
	SUBNET_CATCHING_UP, /* it has no server, or the server's stream is not yet live */
	SUBNET_RENEWING, /* as above, but only because we reconnected to ask again */
	SUBNET_LIVE,
	SUBNET_LOST, /* none of its servers can be reached */
};

struct subnet {
	struct port_cache cache;
	enum subnet_phase phase;
	/* The revision of the watchlist that the last synced frame covered. */
	uint64_t covered_revision;
	/* Its server sees the fabric, so a port that is not listed does not exist. */
	bool lists_all;
	bool is_stalled; /* its engine is stalled, and so would not report the end of a fault */
	bool has_us_cut_off; /* its server reaches no port of this host, for want of a path */
	char latest_id[CURSOR_LEN];
};

struct subnets {
	struct subnet all[SERVERS_MAX];
	bool more_may_come; /* a server has yet to answer or to fail for the first time */
};

#define foreach_subnet(s, set) \
	for (const struct subnet *(s) = (set)->all; (s) < (set)->all + SERVERS_MAX; (s)++)

#endif
