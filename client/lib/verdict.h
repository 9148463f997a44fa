/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of a watched peer, which follows from the ports that it names in each subnet. */
#ifndef IBHERALD_CLIENT_LIB_VERDICT_H
#define IBHERALD_CLIENT_LIB_VERDICT_H

#include "client/lib/cut.h"

/* All that a verdict rests on. */
struct grounds {
	const struct client_options *options;
	struct subnets subnets;
	struct cut cut;
};

/* Why a peer is unknown, where no server has said so. */
extern const char DOUBT_NOT_LISTED[], DOUBT_AMBIGUOUS[], DOUBT_IN_GRACE[], DOUBT_SAME_CUT[],
	DOUBT_CUT_OFF[], DOUBT_HOST_ANSWERS[], DOUBT_DOWN_AT_START[];

struct verdict {
	enum ibherald_state state;
	const char *doubt; /* one of the above, or NULL */
	const struct subnet *subnet;
	const struct port_notes *port; /* the one that speaks for it, or NULL */
	/* Since when it has been down in each way, without a break; or 0. */
	int64_t link_down_at, crashed_at;
	bool has_crashed;
	bool is_unsettled; /* it is too soon to say on which side of a cut it is */
	bool is_current; /* it does not rest on a replay, or on a server that is gone */
	bool is_complete; /* no answer that is still to come could change it */
};

struct verdict verdict_on(const struct grounds *grounds, const struct watched_peer *peer);

/* Whether it is a port that a job began without, and so cannot need. */
bool was_down_at_start(const struct grounds *grounds, const struct candidate *c);
/* Whether the loss of this one port counts as the loss of @peer. */
bool counts_singly(const struct grounds *grounds, const struct watched_peer *peer,
		   const struct candidate *c);

#endif
