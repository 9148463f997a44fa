/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells a program when the state of a watched peer has changed. */
#ifndef IBHERALD_CLIENT_LIB_PEERS_H
#define IBHERALD_CLIENT_LIB_PEERS_H

#include "client/lib/event.h"
#include "client/lib/verdict.h"

struct peers {
	struct event_queue *queue;
	const int64_t *grace;
	struct watchlist watchlist;
	struct subnets subnets;
	int64_t grace_ends_at; /* the first that does, or NEVER */
};

void peers_init(struct peers *p, struct event_queue *queue, const int64_t *grace);
void peers_free(struct peers *p);
/* Looks at each peer that the watchlist has marked. */
void peers_update(struct peers *p);
/* Tells of those whose grace has run out. */
void peers_end_grace(struct peers *p);
/* What the program was last told, but never up on the word of a server that is lost. */
enum ibherald_state peers_state(const struct peers *p, const struct watched_peer *peer);

#endif
