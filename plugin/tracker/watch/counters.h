/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads the counters at both ends of every cable, once in each interval. Of a switch that can sum
 * its ports, those of errors and waiting are read port by port only when a sum changes.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_COUNTERS_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_COUNTERS_H

#include "plugin/tracker/role.h"
#include "plugin/tracker/traffic/loads.h"

#define COUNTER_WINDOW 32

struct counter_watch {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct scheduler *scheduler;
	struct error_watch *errors;
	struct load_watch *loads;

	bool is_running;
	size_t next; /* the index of the node whose turn comes next, with the switches first */
	double turns_due;
	int64_t ran_at, answered_at, pass_from, pass_time;
	uint64_t passes, sent_before_pass,
		pass_reads; /* the last are those of the last whole pass */
	struct node_queue switches, ports; /* the nodes that have reads to be sent */

	struct counter_read {
		uint64_t guid; /* 0 if this entry is free */
		int64_t sent;
		uint32_t token;
		uint8_t kind, num;
	} reads[COUNTER_WINDOW];
	size_t in_flight;
	uint32_t serial;
	uint64_t sent, timeouts;
	uint32_t nodes_with_fec; /* how many have said that they have those counters */
};

void counters_init(struct counter_watch *w);
/* The time between two readings of one port, as it really is; 0 when off. */
int64_t counters_interval(const struct counter_watch *w);
/* @c is up. Its counters are read now if they have not been since it came up, as a baseline. */
void counters_note_up(struct counter_watch *w, const struct cable *c);
/* Counters are read by LID, and on some adapters it is the kernel that answers. */
bool counters_can_ask(const struct node *n);
/* Sends the reads that are due, and returns when more will be. */
int64_t counters_send(struct counter_watch *w);
void counters_take_reply(struct counter_watch *w, const struct probe_reply *reply);
/* The next pass reads every port, whatever the sums say. */
void counters_read_anew(struct counter_watch *w);
/* @n is about to be freed. */
void counters_forget(struct counter_watch *w, struct node *n);

#endif
