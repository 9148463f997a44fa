/* SPDX-License-Identifier: BSD-2-Clause */
/* Which cables the routes between some ports took, and when. This is the answer of /v1/routes. */
#ifndef IBHERALD_COMMON_ROUTES_WAYS_H
#define IBHERALD_COMMON_ROUTES_WAYS_H

#include "common/routes/route_map.h"
#include "common/util/json.h"

struct way_end {
	uint64_t guid;
	uint64_t machine; /* the same for the ports of one host, which do not talk to each other */
};

/*
 * If all the ports are of one machine, its routes from and to every other host count. With no port,
 * the answer has only the trees of congestion, each with its cables.
 */
struct ways_query {
	const struct way_end *ends;
	size_t end_count;
	const uint64_t *through; /* the answer has only the cables of these switches */
	size_t through_count;
	int64_t from, until;
	bool has_no_ports; /* none was asked about */
};

/* The answer for @map as it is, over the whole span. Both return NULL without memory. */
json_t *ways_of_map(const struct ways_query *query, const struct route_map *map);
/* The answer from the files in a journal's folder, which may be -1. It blocks. */
json_t *ways_of_journal(const struct ways_query *query, int folder);

#endif
