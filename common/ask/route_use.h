/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether the routes between the targets met a fault, by the forwarding tables of its time. */
#ifndef IBHERALD_COMMON_ASK_ROUTE_USE_H
#define IBHERALD_COMMON_ASK_ROUTE_USE_H

#include "common/ask/snapshot.h"
#include "common/ask/timeline.h"
#include "common/routes/ways.h"

enum route_use {
	ROUTES_NOT_KNOWN,
	ROUTES_AVOID,
	ROUTES_MAY_USE, /* they met a break that came at some time between two readings */
	ROUTES_USE,
};

/* A zeroed struct knows no routes. */
struct target_routes {
	struct engine_routes answers[ENGINES_MAX];
	size_t count;
	struct snapshot *snapshot;
	char *ports; /* the items of their filter, or NULL */
	struct coverage *coverage;
	struct span span;
	bool is_now, has_no_ports;
};

/* @ports has the items of a filter, or is NULL if they would be too many. */
void target_routes_ask(struct target_routes *routes, struct snapshot *snapshot,
		       struct timeline *timeline, const char *ports, struct span span, bool is_now);
/* @f is a fault of a switch, of a cable between switches, or of the routes. */
enum route_use target_routes_use(const struct target_routes *routes, const struct fault *f);
/* Whether the tables that were last read had a break between the targets. */
bool target_routes_are_broken(const struct target_routes *routes);
/* Whether some engine knew the routes between the targets for the whole span. */
bool target_routes_are_known(const struct target_routes *routes);
/* The P_Keys of a port at the end of the span, as a list of numbers; or NULL if they are not known.
 */
const json_t *target_routes_pkeys(const struct target_routes *routes, uint64_t guid);
/* The trees of congestion that the routes met, as /v1/routes has them. The caller releases the
 * list. */
json_t *target_routes_congestion(const struct target_routes *routes,
				 const struct snapshot *snapshot);
/* The answer of an engine that read the traffic for the whole span, or NULL. */
const json_t *target_routes_traffic(const struct target_routes *routes);
void target_routes_free(struct target_routes *routes);

/* For whoever answers: @query with the ports that its filter has found. The caller frees the ends.
 */
struct ways_query ways_query_of(const struct routes_query *query, const struct port_list *ports);

#endif
