/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells a program when the state of a watched peer has changed. */
#ifndef IBHERALD_CLIENT_LIB_PEERS_H
#define IBHERALD_CLIENT_LIB_PEERS_H

#include "client/lib/event.h"
#include "client/lib/peer_state.h"

struct peers {
	struct event_queue *queue;
	struct watchlist watchlist;
	struct peer_evidence evidence;
	int64_t due_at; /* when a peer's state may next change with time alone, or NEVER */
};

void peers_init(struct peers *p, struct event_queue *queue, const struct client_options *options);
void peers_free(struct peers *p);
/* Works out the state of each peer that the watchlist has marked, and queues any change. */
void peers_update(struct peers *p);
/* Does the same for the peers that wait for a timer, such as the end of a grace time. */
void peers_run_timers(struct peers *p);
/*
 * Returns the state last reported to the program; "up" becomes unknown while the servers are lost.
 */
enum ibherald_state peers_state(const struct peers *p, const struct watched_peer *peer);
/* Returns how long @peer has been down by @cause without a break, or -1. */
int64_t peers_down_time(struct peers *p, const struct watched_peer *peer,
			enum ibherald_cause cause);

#endif
