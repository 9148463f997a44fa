/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of a watched peer, which follows from the ports that it names in each subnet. */
#ifndef IBHERALD_CLIENT_LIB_PEER_STATE_H
#define IBHERALD_CLIENT_LIB_PEER_STATE_H

#include "client/lib/cut_off.h"

/* Everything from which a peer's state is worked out. */
struct peer_evidence {
	const struct client_options *options;
	struct subnets subnets;
	struct cut cut;
};

/* The library's own reasons for a peer's being unknown. They are compared by address. */
extern const char DOUBT_NOT_LISTED[], DOUBT_AMBIGUOUS[], DOUBT_IN_GRACE[], DOUBT_SAME_CUT[],
	DOUBT_CUT_OFF[], DOUBT_HOST_ANSWERS[], DOUBT_DOWN_AT_START[];

struct peer_state {
	enum ibherald_state state;
	const char *doubt; /* one of the DOUBT_ strings, or NULL */
	const struct subnet *subnet;
	const struct port_notes *port; /* the port that decides the state, or NULL */
	/* Since when the peer's link, or its kernel, has been down without a break; or 0. */
	int64_t link_down_at, crashed_at;
	bool has_crashed;
	bool is_unsettled; /* it is too soon to say on which side of a cut the peer is */
	bool is_current; /* the state comes neither from a replay nor from a server that is lost */
	bool is_complete; /* no server that has yet to answer could change the state */
};

struct peer_state peer_state_of(const struct peer_evidence *evidence,
				const struct watched_peer *peer);

/*
 * Whether the client watches for a job and @c was down when it began, so that the job cannot need
 * @c.
 */
bool was_down_at_start(const struct peer_evidence *evidence, const struct candidate *c);
/* Whether the loss of this one port counts as the loss of @peer. */
bool counts_singly(const struct peer_evidence *evidence, const struct watched_peer *peer,
		   const struct candidate *c);

#endif
