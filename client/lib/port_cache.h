/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the servers have said of each port, in a store, with notes that only a client needs. The
 * cache is kept when the client changes from one server of a subnet to another.
 */
#ifndef IBHERALD_CLIENT_LIB_PORT_CACHE_H
#define IBHERALD_CLIENT_LIB_PORT_CACHE_H

#include "client/lib/watchlist.h"
#include "common/model/store/store.h"

struct port_notes {
	TAILQ_ENTRY(port_notes) link;
	struct index_entry entry; /* its key is the port's GUID */
	/*
	 * The port's host counts as crashed until a server says that its kernel answers, or that it
	 * is no longer probed.
	 */
	bool crashed;
	/* Whether the program has had the port's state, from a live event or a state frame. */
	bool reported;
	enum ibherald_state told; /* the state last reported; a port never reported counts as up */
	/* The number of the last connection on which a server listed the port. */
	uint64_t listed_in;
	bool is_listed; /* it has not since been left out of a list, or forgotten */
	/* Whether the link's state was ever known, and whether it was down then. */
	bool has_been_known, was_down_at_first;
	/* When we learnt of each fault; 0 if there is no such fault, or it may be over by now. */
	int64_t link_down_at, crashed_at;
	int64_t unanswered_at; /* like @crashed_at, even if other ports answer */
	/* What the port's entry in the store last said, to tell one outage from the next. */
	int64_t since;
	uint64_t island;
	bool is_beyond_cut;
};

struct port_cache {
	struct store store;
	TAILQ_HEAD(, port_notes) notes;
	struct index notes_by_guid;
	struct watchlist *watchlist; /* its peers are marked whenever one of their ports changes */
};

void port_cache_init(struct port_cache *cache, struct watchlist *watchlist);
void port_cache_free(struct port_cache *cache);
/* These two return the port's notes, or NULL without memory. */
struct port_notes *port_cache_apply(struct port_cache *cache, const struct event *event);
struct port_notes *port_cache_set(struct port_cache *cache, const struct port_status *status);
void port_cache_forget(struct port_cache *cache, struct port_notes *notes);

struct port_notes *port_cache_notes(const struct port_cache *cache, uint64_t guid);
struct port_status port_cache_status(const struct port_cache *cache,
				     const struct port_notes *notes);
/* The state of the port and its host together, as a program is to see it. */
enum ibherald_state port_cache_state(const struct port_cache *cache,
				     const struct port_notes *notes);

#endif
