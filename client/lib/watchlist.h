/* SPDX-License-Identifier: BSD-2-Clause */
/* The peers that a program watches. */
#ifndef IBHERALD_CLIENT_LIB_WATCHLIST_H
#define IBHERALD_CLIENT_LIB_WATCHLIST_H

#include <sys/queue.h>

#include "client/lib/failure.h"
#include "client/lib/own_ports.h"
#include "common/model/address.h"
#include "common/util/buffer.h"
#include "common/util/index.h"
#include "ibherald/client.h"

/* One thing that a peer's name may stand for. */
struct meaning {
	struct index_entry entry; /* its key is that of the ports */
	enum target_kind kind;
};

struct watched_peer {
	TAILQ_ENTRY(watched_peer) link, changed_link;
	struct index_entry by_name;
	char *name;
	struct buffer items; /* its meanings, as a query has them */
	uint64_t near; /* the key of a port in whose subnet alone it is sought, or 0 */
	bool any_port;
	void *data; /* the program's */
	uint64_t revision; /* the first revision of the list that includes it */
	bool changed;

	/* peers.c keeps these. */
	bool reported; /* the program has had an event for it, which said @told */
	enum ibherald_state told;
	const char *told_doubt;
	bool is_down;
	bool is_timed; /* its verdict may change with no news */
	unsigned long downs;

	size_t meaning_count;
	struct meaning meanings[]; /* from the likeliest on */
};

struct watchlist {
	TAILQ_HEAD(, watched_peer) all, changed;
	struct index by_key, by_name;
	uint64_t revision; /* grows with each peer that is added */
};

void watchlist_init(struct watchlist *w);
void watchlist_free(struct watchlist *w);

/* It asks the resolver for the names of an IP address, which may block. NULL is a failure. */
struct watched_peer *watchlist_add(struct watchlist *w, const char *name, struct failure *failure);
/* The peer that was added under exactly this name, or NULL. */
struct watched_peer *watchlist_find(const struct watchlist *w, const char *name);
void watchlist_remove(struct watchlist *w, struct watched_peer *peer);

/* A program that has never watched a peer wants every port. */
bool watchlist_wants(const struct watchlist *w, const struct port *port);

/* Notes that the peers which name @port may have changed. */
void watchlist_mark(struct watchlist *w, const struct port *port);
void watchlist_mark_all(struct watchlist *w);
/* Returns one of those peers and takes its mark away, or returns NULL. */
struct watched_peer *watchlist_take_marked(struct watchlist *w);

/* Appends the filter for these peers and @own. Returns false if there are none, or too many. */
bool watchlist_add_to_query(const struct watchlist *w, const struct own_ports *own,
			    struct buffer *query);

#endif
