/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Looks for black holes and loops in each column that has changed, a few LIDs at a time. A break
 * counts once two readings agree, and the subnet manager has had its time to mend it.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_TABLES_BREAKS_H
#define IBHERALD_PLUGIN_TRACKER_TABLES_BREAKS_H

#include "common/routes/audit.h"
#include "plugin/tracker/tables/forwarding.h"

/* Following this many hops takes a fraction of a millisecond, which an event may have to wait. */
#define HOPS_AT_ONCE 20000
#define WORK_PAUSE (MSEC / 4)

struct column_verdict {
	struct route_break *breaks;
	size_t count;
	uint64_t version; /* of the tables and the cables that were judged; 0 if none were */
	/* The first and the last reading in a row that have shown breaks which do not count yet. */
	int64_t doubted_from, doubted_at;
	int64_t whole_at; /* the reading before the one that first showed these breaks, or 0 */
};

struct break_search {
	const struct mirror *mirror;
	struct forwarding_reader *forwarding;

	struct audit audit;
	uint32_t audited_cabling, resets;
	struct column_verdict verdicts[TABLE_BLOCKS];
	size_t doubted_columns;
	bool has_judged_all; /* each column, at some time */
	uint32_t version; /* counts the changes of the breaks */
	uint32_t grown_version; /* the last in which there were more of them, or 0 */

	struct column_verdict
		draft; /* of the column in hand, whose version is 0 if there is none */
	unsigned int next_lid;
	int64_t idle_until;
};

/* Returns when to call it again. */
int64_t breaks_run(struct break_search *s);
/* Whether each column has been judged as it is now, or with @ever at any time. */
bool breaks_are_judged(const struct break_search *s, bool ever);
/* Brings @s->audit up to the present cabling. Returns false if that cannot be done now. */
bool breaks_prepare_audit(struct break_search *s);
void breaks_free(struct break_search *s);

#endif
