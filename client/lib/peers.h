/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells a program when the state of a watched peer has changed. */
#ifndef IBHERALD_CLIENT_LIB_PEERS_H
#define IBHERALD_CLIENT_LIB_PEERS_H

#include "client/lib/event.h"
#include "client/lib/verdict.h"

struct peers {
	struct event_queue *queue;
	struct watchlist watchlist;
	struct grounds grounds;
	int64_t due_at; /* when the verdict on a peer may next change with no news, or NEVER */
};

void peers_init(struct peers *p, struct event_queue *queue, const struct client_options *options);
void peers_free(struct peers *p);
/* Looks at each peer that the watchlist has marked. */
void peers_update(struct peers *p);
/* Looks at those for which the time has come, as when their grace has run out. */
void peers_run_timers(struct peers *p);
/* What the program was last told, but never up on the word of a server that is lost. */
enum ibherald_state peers_state(const struct peers *p, const struct watched_peer *peer);
/* For how long it has been down by @cause without a break, or -1. */
int64_t peers_down_time(struct peers *p, const struct watched_peer *peer,
			enum ibherald_cause cause);

#endif
