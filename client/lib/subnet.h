/* SPDX-License-Identifier: BSD-2-Clause */
/* What a client knows of each subnet, and how current that is. */
#ifndef IBHERALD_CLIENT_LIB_SUBNET_H
#define IBHERALD_CLIENT_LIB_SUBNET_H

#include "client/lib/known.h"
#include "client/lib/options.h"

/* The revision of the watchlist that a request for every port covers. */
#define EVERY_PEER UINT64_MAX

enum subnet_phase {
	SUBNET_UNUSED,
	SUBNET_CATCHING_UP, /* it has no server, or what that sends is not yet live */
	SUBNET_RENEWING, /* the same, but only because we hung up to ask for more peers */
	SUBNET_LIVE,
	SUBNET_LOST, /* none of its servers can be reached */
};

struct subnet {
	struct known_ports known;
	enum subnet_phase phase;
	uint64_t covered_revision; /* of the watchlist, as of the last synced frame */
	bool lists_all; /* its server sees the fabric, so a port that it lacks is not there */
	bool is_stalled; /* its engine is, and so would not tell the end of a fault */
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
