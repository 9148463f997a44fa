/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Interprets the reply to a read. A timeout never takes a cable down. Instead the hop before the
 * node is read, and timeouts count against the node only while that hop keeps answering. After
 * enough of them the node is called unresponsive.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_ANSWERS_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_ANSWERS_H

#include "plugin/tracker/watch/links.h"

/* An end port is asked the same question at most this many times. */
#define QUESTION_TRIES 3

struct answer_watch {
	const struct moment *now;
	struct graph *graph;
	struct role_machine *role;
	const struct sweeps *sweeps;
	struct reach_map *reach;
	struct scheduler *scheduler;
	struct link_watch *links;

	uint64_t timeouts;
};

bool answer_is_usable(const struct read *read, const struct probe_reply *reply);
/* Notes whether the node has answered, and asks again if it has not. Returns true if it has. */
bool answers_note(struct answer_watch *w, const struct read *read, const struct probe_reply *reply);
void answers_take_port(struct answer_watch *w, const struct read *read,
		       const struct port_reply *port);
/* OpenSM has lost a datagram to the hub @n or beyond, on a way that we do not know. */
void answers_note_opensm_loss(struct answer_watch *w, struct node *n);
/* Keeps asking an end port that OpenSM has dropped. Returns true once several routes failed. */
bool answers_confirm_unresponsive(struct answer_watch *w, struct node *n);
void answers_set_unresponsive(struct answer_watch *w, struct node *n, bool unresponsive);

#endif
