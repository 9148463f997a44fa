/* SPDX-License-Identifier: BSD-2-Clause */
/* The ports that a peer's name stands for, in all subnets. */
#ifndef IBHERALD_CLIENT_LIB_CANDIDATES_H
#define IBHERALD_CLIENT_LIB_CANDIDATES_H

#include "client/lib/subnet.h"

struct candidate {
	const struct subnet *subnet;
	const struct port_notes *notes;
	const struct port_record *status;
};

struct candidates {
	/* The meaning of the peer's name that matched these ports. */
	const struct peer_meaning *meaning;
	struct candidate all[HOST_PORTS_MAX];
	size_t count;
};

/*
 * A name may have several meanings, such as a host and a LID. This finds the ports of the likeliest
 * meaning that matches any port. Ports that were replaced are left out.
 */
void candidates_of_peer(struct candidates *set, const struct subnets *subnets,
			const struct watched_peer *peer);
void candidates_of_asker(struct candidates *set, const struct subnets *subnets,
			 const struct asker *asker);

#define foreach_candidate(c, set) \
	for (const struct candidate *(c) = (set)->all; (c) < (set)->all + (set)->count; (c)++)

#endif
