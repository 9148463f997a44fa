/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Looks for a credit loop whenever the tables have changed and settled, a few LIDs at a time. Some
 * routing engines break such loops by service levels, so the master is asked for the level of one
 * route through each turn of the loop.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_TABLES_CREDIT_LOOPS_H
#define IBHERALD_PLUGIN_TRACKER_TABLES_CREDIT_LOOPS_H

#include "common/routes/credits.h"
#include "plugin/tracker/tables/breaks.h"

#define OVERLOADS_MAX 100

enum credit_verdict {
	CREDITS_NOT_JUDGED,
	CREDITS_SAFE,
	CREDITS_LOOP,
	CREDITS_HAVE_LEVELS,
	CREDITS_LEVELS_UNKNOWN,
};

struct credit_loop {
	struct egress channels[CREDIT_LOOP_MAX];
	int length; /* it may be more than those */
};

/* An uplink that carries far more routes than the others of its leaf. */
struct overload {
	struct egress uplink;
	uint32_t routes, usual;
};

struct credit_search {
	struct break_search *breaks;
	struct table_reads reads;

	enum credit_verdict verdict;
	struct credit_loop loop;
	struct overload overloads[OVERLOADS_MAX];
	size_t overload_count;

	enum { SEARCH_IS_IDLE, SEARCH_FOLLOWS, SEARCH_ASKS } stage;
	uint64_t version; /* of the tables and the cables that are being judged, or were */
	uint32_t resets;
	int64_t idle_until, judged_at;
	struct credits credits;
	unsigned int next_lid;
	struct credit_loop suspect;
	int turns_asked;
	uint16_t levels; /* a bit for each service level that the master has given */
	bool has_failed;
};

/* Returns when to call it again. */
int64_t credit_loops_run(struct credit_search *s);
/* The turns that packets take now, or NULL if they may take any. */
const struct credits *credit_loops_turns(const struct credit_search *s);
/* Returns false if @reply is not one of its own. */
bool credit_loops_take_reply(struct credit_search *s, const struct probe_reply *reply);

#endif
