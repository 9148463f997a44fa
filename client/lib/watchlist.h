/* SPDX-License-Identifier: BSD-2-Clause */
/* The peers that a program watches. */
#ifndef IBHERALD_CLIENT_LIB_WATCHLIST_H
#define IBHERALD_CLIENT_LIB_WATCHLIST_H

#include <sys/queue.h>

#include "client/lib/last_error.h"
#include "client/lib/own_ports.h"
#include "common/model/address/address.h"
#include "common/util/buffer.h"
#include "common/util/index.h"
#include "ibherald/client.h"

/* One thing that a peer's name may stand for. */
struct peer_meaning {
	/* Its key is the one under which the matching ports are indexed. */
	struct index_entry entry;
	enum target_kind kind;
};

struct watched_peer {
	TAILQ_ENTRY(watched_peer) link, changed_link;
	struct index_entry by_name;
	char *name;
	struct buffer items; /* the name's meanings, encoded for the query of a request */
	uint64_t near; /* for LID@GUID, the GUID: only its subnet is searched; otherwise 0 */
	bool any_port;
	void *data; /* the program's pointer, which the peer's events carry */
	uint64_t revision; /* the first revision of the watchlist that includes this peer */
	bool changed;

	/* peers.c keeps these. */
	bool reported; /* the program has had an event for this peer, with the state @told */
	enum ibherald_state told;
	const char *told_doubt;
	bool is_down;
	bool is_timed; /* its state may change with time alone */
	unsigned long downs;

	size_t meaning_count;
	struct peer_meaning meanings[]; /* the likeliest first */
};

struct watchlist {
	TAILQ_HEAD(, watched_peer) all, changed;
	struct index by_key, by_name;
	uint64_t revision; /* grows with each peer that is added */
};

void watchlist_init(struct watchlist *w);
void watchlist_free(struct watchlist *w);

/*
 * Adds a peer. The names of an IP address are looked up, which may block. Returns NULL on failure.
 */
struct watched_peer *watchlist_add(struct watchlist *w, const char *name, struct last_error *err);
/* The peer that was added under exactly this name, or NULL. */
struct watched_peer *watchlist_find(const struct watchlist *w, const char *name);
void watchlist_remove(struct watchlist *w, struct watched_peer *peer);

/* A program that has never watched a peer wants every port. */
bool watchlist_wants(const struct watchlist *w, const struct port *port);

/* Notes that the peers which name @port may have changed. */
void watchlist_mark(struct watchlist *w, const struct port *port);
void watchlist_mark_all(struct watchlist *w);
/* Returns a marked peer and clears its mark, or returns NULL if no peer is marked. */
struct watched_peer *watchlist_take_marked(struct watchlist *w);

/* Appends the filter for these peers and @own. Returns false if there are none, or too many. */
bool watchlist_add_to_query(const struct watchlist *w, const struct own_ports *own,
			    struct buffer *query);

#endif
