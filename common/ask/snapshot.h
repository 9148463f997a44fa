/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What is on the fabric now, as far as a question needs it. The command fills it from
 * servers or from saved states, and a server from its own store.
 */
#ifndef IBHERALD_COMMON_ASK_SNAPSHOT_H
#define IBHERALD_COMMON_ASK_SNAPSHOT_H

#include "common/faults/coverage.h"
#include "common/faults/subject_state.h"
#include "common/journal/excerpt.h"
#include "common/model/store/links.h"
#include "common/util/map.h"

/* A longer list of a filter's items does not fit in a request. */
#define FILTER_TEXT_MAX (24 * KIB)

struct snapshot;

/* The parameters of /v1/history. Each filter is NULL if there is none. */
struct history_query {
	bool is_now; /* the span is left to the server, whose own clock says when now is */
	int64_t from, until;
	const char *peer, *near;
};

/* What one engine answers to such a query. */
struct engine_history {
	struct buffer excerpt; /* the text of /v1/history, which the caller frees */
	struct engine_view engine_view; /* when read from a journal, only its @sm is set */
	int64_t ran_until; /* NEVER if the engine still runs */
};

#define THROUGH_MAX 1024

/* The parameters of /v1/routes. */
struct routes_query {
	bool is_now;
	int64_t from, until;
	const char *peer; /* the items of a filter, for the ports whose routes are asked for */
	bool has_no_ports; /* there is no such item, so only congestion is asked for */
	uint64_t through[THROUGH_MAX]; /* the GUIDs of the switches whose cables are of interest */
	size_t through_count;
};

/* What one engine answers to that. */
struct engine_routes {
	uint64_t sm;
	json_t *ways;
};

struct snapshot_origin {
	/* These add the entries that match the filters in @query, which may be empty. */
	void (*load_ports)(struct snapshot *s, const char *query);
	void (*load_links)(struct snapshot *s, const char *query);
	/* Returns the GUID of the master's port, or 0 if none of the engines is the master. */
	uint64_t (*find_master)(struct snapshot *s);
	/* Returns how many engines have answered. */
	size_t (*read_history)(struct snapshot *s, const struct history_query *query,
			       struct engine_history answers[ENGINES_MAX]);
	size_t (*read_routes)(struct snapshot *s, const struct routes_query *query,
			      struct engine_routes answers[ENGINES_MAX]);
};

/* An origin embeds this as the first member of its own struct. */
struct snapshot {
	const struct snapshot_origin *origin;
	struct store store; /* has every switch, and the ports and links that have been loaded */
	struct sm_set engines;
	/* For each port's GUID and each switch's node GUID, a bit for each engine that lists it. */
	struct map listed_by;

	bool is_live; /* it is from running engines, and not from saved states */
	bool lacks_counters; /* no engine reads the error counters */
	struct sm_set uninspected; /* the engines that have not yet looked for what is wrong */
	const char *absent; /* why some servers do not answer, or NULL */
};

void snapshot_init(struct snapshot *s, const struct snapshot_origin *origin);
void snapshot_free(struct snapshot *s);
void snapshot_load_ports(struct snapshot *s, const char *query);
void snapshot_load_links(struct snapshot *s, const char *query);
/* Records that an engine lists @guid. @engine is an index into @s->engines. */
void snapshot_note_listed(struct snapshot *s, uint64_t guid, size_t engine);

/* The engines that list this port or switch, or @all if none does. */
struct sm_set snapshot_engines_of(const struct snapshot *s, uint64_t guid,
				  const struct sm_set *all);
/* Groups the engines in @all by subnet, and returns the number of subnets. */
size_t snapshot_subnets(struct snapshot *s, const struct sm_set *all,
			struct sm_set subnets[ENGINES_MAX]);

/* The filter "peer" with these items. One that is invalid matches everything. */
struct filter peer_filter(const char *items);
/* Fills in the filters of @query for a search of a journal. The caller frees them. */
void history_query_filters(const struct history_query *query, struct filter *targets,
			   struct filter *near);

#endif
