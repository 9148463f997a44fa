/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of a watched peer, which follows from the ports that it names in each subnet. */
#ifndef IBHERALD_CLIENT_LIB_VERDICT_H
#define IBHERALD_CLIENT_LIB_VERDICT_H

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
	char latest_id[CURSOR_LEN];
};

struct subnets {
	struct subnet all[SERVERS_MAX];
	bool more_may_come; /* a server has yet to answer or to fail for the first time */
};

/* Why a peer is unknown, where no server has said so. */
extern const char DOUBT_NOT_LISTED[], DOUBT_AMBIGUOUS[], DOUBT_IN_GRACE[];

struct verdict {
	enum ibherald_state state;
	const char *doubt; /* one of the above, or NULL */
	const struct subnet *subnet;
	const struct port_notes *port; /* the one that speaks for it, or NULL */
	bool has_crashed;
	bool is_current; /* it does not rest on a replay, or on a server that is gone */
	bool is_complete; /* no answer that is still to come could change it */
};

struct verdict verdict_on(const struct subnets *subnets, const struct watched_peer *peer);

#endif
