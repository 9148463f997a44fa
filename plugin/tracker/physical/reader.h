/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads the bit errors at both ends of every cable once in each interval, and their modules once an
 * hour and whenever a cable's trouble changes. It asks only nodes that say that they have FEC
 * counters, as all from EDR on do. A port that refuses an attribute is not asked for it again.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_PHYSICAL_READER_H
#define IBHERALD_PLUGIN_TRACKER_PHYSICAL_READER_H

#include "plugin/tracker/physical/physical.h"
#include "plugin/tracker/tables/table_reads.h"
#include "plugin/tracker/watch/counters.h"

#define SAMPLED_MODELS_MAX 32

/* A walk over every port of every node. */
struct port_walk {
	bool is_walking;
	size_t node;
	unsigned int slot;
	int64_t began_at;
};

struct physical_reader {
	const struct moment *now;
	struct graph *graph;
	const struct counter_watch *counters;
	struct table_reads reads;

	struct cable_limits limits;
	/* The first looks only for ends that are new or whose trouble has changed, and goes first.
	 */
	struct port_walk news, round;
	bool has_news;
	uint32_t nodes_with_fec; /* when the last walk for news began */
	int64_t round_time;
	const struct node *sampled[SAMPLED_MODELS_MAX];
	/* Of the ends that were up in the last round: all, and those that gave bit errors. */
	struct end_counts {
		uint32_t all, read;
	} counting, counted;
};

/* Sends the reads that are due, and returns when more will be. */
int64_t physical_send(struct physical_reader *r);
/* Returns false if @reply is not one of its own. */
bool physical_take_reply(struct physical_reader *r, const struct probe_reply *reply);
/* There are new keys, so each node that has not answered is asked again. */
void physical_retry_all(struct physical_reader *r);

static inline bool physical_is_on(const struct physical_reader *r)
{
	return r->limits.interval && (r->limits.reads_fec || r->limits.reads_registers);
}

#endif
