/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads the error counters at both ends of every cable, once in each interval.
 * A switch that can sum its ports is read port by port only when a sum changes.
 */
#ifndef IBHERALD_TRACKER_WATCH_COUNTERS_H
#define IBHERALD_TRACKER_WATCH_COUNTERS_H

#include "plugin/tracker/role.h"
#include "plugin/tracker/watch/errors.h"

#define COUNTER_WINDOW 32

struct counter_watch {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct scheduler *scheduler;
	struct error_watch *errors;

	bool is_running;
	size_t next; /* the place of the node whose turn comes next, with the switches first */
	double turns_due;
	int64_t ran_at, pass_from, pass_time;
	struct node_queue switches, ports; /* those that have something to be asked */

	struct counter_read {
		uint64_t guid; /* 0 if this entry is free */
		int64_t sent;
		uint32_t token;
		uint8_t kind, num;
	} reads[COUNTER_WINDOW];
	size_t in_flight;
	uint32_t serial;
	uint64_t sent, timeouts;
};

void counters_init(struct counter_watch *w);
/* The time between two readings of one port, as it really is; 0 when off. */
int64_t counters_interval(const struct counter_watch *w);
/* @c is up. If it has not been read since, that is done now, so that no later error is missed. */
void counters_note_up(struct counter_watch *w, const struct cable *c);
/* Sends the reads that are due, and returns when more will be. */
int64_t counters_send(struct counter_watch *w);
void counters_take_reply(struct counter_watch *w, const struct probe_reply *reply);
/* @n is about to be freed. */
void counters_forget(struct counter_watch *w, struct node *n);

#endif
