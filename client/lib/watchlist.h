/* SPDX-License-Identifier: BSD-2-Clause */
/* The peers that a program watches. */
#ifndef IBHERALD_CLIENT_LIB_WATCHLIST_H
#define IBHERALD_CLIENT_LIB_WATCHLIST_H

#include <sys/queue.h>

#include "client/lib/failure.h"
#include "common/model/address.h"
#include "common/util/buffer.h"
#include "common/util/index.h"
#include "ibherald/client.h"

struct watched_peer {
	TAILQ_ENTRY(watched_peer) link, changed_link;
	struct index_entry entry;
	struct target target;
	uint64_t revision; /* the first revision of the list that includes it */
	bool changed;
	bool reported; /* the program has had an event for it, which said @told */
	enum ibherald_state told;
	char name[];
};

struct watchlist {
	TAILQ_HEAD(, watched_peer) all, changed;
	struct index by_key;
	uint64_t revision; /* grows with each peer that is added */
};

void watchlist_init(struct watchlist *w);
void watchlist_free(struct watchlist *w);
int watchlist_add(struct watchlist *w, const char *name, struct failure *failure);
/* The peer that was added under exactly this name, or NULL. */
struct watched_peer *watchlist_find(const struct watchlist *w, const char *name);
void watchlist_remove(struct watchlist *w, struct watched_peer *peer);

/* A program that has never watched a peer wants every port. */
bool watchlist_wants(const struct watchlist *w, const struct port *port);
/* Notes that the peers which name @port may have changed. */
void watchlist_mark(struct watchlist *w, const struct port *port);
/* Returns one of those peers and takes its mark away, or returns NULL. */
struct watched_peer *watchlist_take_marked(struct watchlist *w);
/* Appends the filter that asks a server for just these peers, if it fits in a request. */
void watchlist_add_to_query(const struct watchlist *w, struct buffer *query);

#endif
