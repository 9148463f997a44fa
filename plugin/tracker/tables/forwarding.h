/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads the forwarding tables from the switches: quickly after each change, and slowly all the
 * time. It reads by columns. A column is one block of every switch, which is all that the routes
 * to 64 LIDs depend on.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_TABLES_FORWARDING_H
#define IBHERALD_PLUGIN_TRACKER_TABLES_FORWARDING_H

#include "plugin/tracker/tables/mirror.h"
#include "plugin/tracker/tables/table_reads.h"

/* In place of a block, this column has each switch's LinearFDBTop. */
#define COLUMN_OF_TOPS TABLE_BLOCKS
/* Reads after a change take this part of the rate, and the slow rounds those. */
#define QUICK_SHARE 4
#define SLOW_TABLES_SHARE 20
#define SLOW_PKEYS_SHARE 50

struct column {
	int64_t began_at; /* its last reading, or 0 */
	int64_t stable_from; /* the end of the last reading that found a change */
	int64_t read_before_change; /* the reading before that, or 0 */
	int64_t again_at; /* it is to be read again then; or 0 */
	uint32_t version;
	bool is_whole; /* every switch has answered in the last reading */
};

struct forwarding_reader {
	struct mirror *mirror;
	const struct sweeps *sweeps;
	struct table_reads reads;

	struct column columns[TABLE_BLOCKS + 1];
	uint32_t version, resets;
	int64_t changed_at; /* when an entry was last seen to have changed */

	bool is_reading, is_quick, has_failed, has_changed;
	unsigned int current, last_in_turn;
	size_t next_switch;
	int64_t began_at, idle_until;
	int64_t round_from, round_time; /* of the slow round */
};

/* Sends the reads that are due, and returns when more will be. */
int64_t forwarding_send(struct forwarding_reader *r);
/* Returns false if @reply is not one of its own. */
bool forwarding_take_reply(struct forwarding_reader *r, const struct probe_reply *reply);
/* From when the subnet manager is taken to have finished rerouting; NEVER while it sweeps. */
int64_t forwarding_calm_from(const struct forwarding_reader *r);
/* Whether the fabric may be read in the background now. */
bool forwarding_may_read(const struct forwarding_reader *r);

#endif
