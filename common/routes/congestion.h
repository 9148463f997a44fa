/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the roots of congestion. On a lossless fabric a full link stalls those that lead to it, so
 * each channel that waits is laid to one that leaves the switch to which it sends. Following those
 * gives trees. The counters do not say which flow waits, so that step goes by the routes and by
 * how well the loads fit.
 */
#ifndef IBHERALD_COMMON_ROUTES_CONGESTION_H
#define IBHERALD_COMMON_ROUTES_CONGESTION_H

#include "common/model/terms.h"
#include "common/routes/credits.h"

/* A channel that waits for less of the time than this holds nobody up. */
#define STALLED_SHARE 0.05F

/*
 * The ports are read at different times. So one reading of a channel is judged, against the most
 * that the others had in the readings around it. What is not known is 0.
 */
struct egress_load {
	float waited; /* the share of the time, in the reading that is judged */
	uint64_t discards; /* in that reading */
	float busy, waiting; /* the most */
	float gbits; /* what the link can carry */
};

struct tree_member {
	struct egress channel;
	struct egress next; /* what it waits for; its node is NULL at a root */
	struct egress_load load;
	struct tree_member *root; /* once the diagnosis is finished */

	/* These are of a root, and the last three of all its tree. */
	enum reason reason;
	enum certainty certainty;
	/* If not, the waiting was beginning or ending, and the loads may not fit the true root. */
	bool is_settled;
	float waited;
	uint64_t discards;
};

/* The caller sets the first two fields, and zeroes the rest. */
struct diagnosis {
	const struct route_map *map;
	const struct credits *turns; /* NULL if a packet may take any shortest path */

	struct map members; /* by egress_key() */
	struct map levels;
	struct tree_member **roots; /* the best known first, and then the worst */
	size_t root_count;
	bool has_failed;
};

/* The loads are by port: what comes into @sw there, and what leaves. Returns the work done. */
size_t diagnosis_add_switch(struct diagnosis *d, const struct route_node *sw,
			    const struct egress_load *in, const struct egress_load *out);
/* Call it once every switch has been added. */
void diagnosis_finish(struct diagnosis *d);
void diagnosis_free(struct diagnosis *d);

static inline bool has_stalled(const struct egress_load *load)
{
	return load->waited >= STALLED_SHARE || load->discards;
}

#endif
