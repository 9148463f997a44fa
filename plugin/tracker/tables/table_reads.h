/* SPDX-License-Identifier: BSD-2-Clause */
/* A few reads in the background, at a share of the rate. One that is lost is tried again. */
#ifndef IBHERALD_PLUGIN_TRACKER_TABLES_TABLE_READS_H
#define IBHERALD_PLUGIN_TRACKER_TABLES_TABLE_READS_H

#include "plugin/tracker/schedule.h"

#define TABLE_READS_MAX 4
#define TABLE_READ_TRIES 3

struct table_read {
	uint64_t guid; /* of the node that is asked; 0 for the master's SA */
	struct probe probe; /* its kind, and what that kind needs */
	int64_t sent; /* 0 while it waits to be sent */
	uint8_t tries;
	bool is_used;
};

struct table_reads {
	const struct graph *graph;
	struct scheduler *scheduler;

	struct table_read all[TABLE_READS_MAX];
	size_t count;
	struct bucket pace;
};

/* The same struct, with no read. */
static inline struct table_reads table_reads_anew(const struct table_reads *reads)
{
	return (struct table_reads){ .graph = reads->graph, .scheduler = reads->scheduler };
}

/* Call it only while @count is below TABLE_READS_MAX. */
void table_reads_add(struct table_reads *reads, uint64_t guid, struct probe probe);
/*
 * Sends what waits, at no more than 1 / @share of the rate, and returns when to call it again. A
 * read that has run out of tries is removed, and sets *@has_failed.
 */
int64_t table_reads_send(struct table_reads *reads, int64_t share, bool *has_failed);
/* Returns false if @reply is for none of these. @answered is used only if it is a final answer. */
bool table_reads_take(struct table_reads *reads, const struct probe_reply *reply,
		      struct table_read *answered);

#endif
