/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds out where cables lead, and who is there, when no sweep says so. A port
 * that is read as Active has its peer asked who it is; that brings the cable up.
 * The peer is then asked for its name and its address, and a switch for its ports.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_EXPLORE_H
#define IBHERALD_PLUGIN_TRACKER_EXPLORE_H

#include "plugin/tracker/reconcile.h"

struct explorer {
	const struct moment *now;
	struct graph *graph;
	struct role_machine *role;
	struct reach_map *reach;
	struct scheduler *scheduler;
	struct link_watch *links;
	struct answer_watch *answers;
	struct rate_watch *rates;
	struct reconciler *reconciler;

	struct bucket peer_retries;
	enum role_state surveyed_in; /* the state whose survey is under way, or else STARTING */
};

/* Takes the reply to a queued read. watch/answers.c deals with timeouts and link states. */
void explore_take_reply(struct explorer *x, const struct probe_reply *reply);
/* There are new M_Keys, so each node that has not answered is asked again. */
void explore_retry_all(struct explorer *x);
/* The node name map has changed. With an OpenSM of our own, its next sweep brings the names. */
void explore_names_anew(struct explorer *x);
/* Begins the survey that the role calls for, or ends it once nothing is left to read. */
void explore_survey(struct explorer *x);

#endif
