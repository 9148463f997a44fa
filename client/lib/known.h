/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the servers have said of each port, in a store, and beside it what only
 * a client needs to remember: it outlives any one server.
 */
#ifndef IBHERALD_CLIENT_LIB_KNOWN_H
#define IBHERALD_CLIENT_LIB_KNOWN_H

#include "client/lib/watchlist.h"
#include "common/model/store.h"

struct port_notes {
	TAILQ_ENTRY(port_notes) link;
	struct index_entry entry; /* its key is the port's GUID */
	/* Its host stays crashed until a server says that its kernel answers. */
	bool crashed;
	/* Whether the program has had its state, from a live event or a state frame. */
	bool reported;
	enum ibherald_state told; /* that state; a port that was never reported counts as up */
	uint64_t listed_in; /* the last connection on which a server listed it */
	bool is_listed; /* it has not been left out or forgotten since */
	bool has_been_known, was_down_at_first; /* of its link */
	/* When we learnt of each fault; 0 if it has none, or may be over by now. */
	int64_t link_down_at, crashed_at;
	int64_t silent_at; /* unlike @crashed_at, whatever its host does on other ports */
	/* What its entry last said, to tell one outage from the next. */
	int64_t since;
	uint64_t island;
	bool is_beyond_cut;
};

struct known_ports {
	struct store store;
	TAILQ_HEAD(, port_notes) notes;
	struct index notes_by_guid;
	struct watchlist *watchlist; /* is told of each port that changes */
};

void known_init(struct known_ports *k, struct watchlist *watchlist);
void known_free(struct known_ports *k);
/* These two return the port's notes, or NULL without memory. */
struct port_notes *known_apply(struct known_ports *k, const struct event *event);
struct port_notes *known_set(struct known_ports *k, const struct port_status *status);
void known_forget(struct known_ports *k, struct port_notes *notes);

struct port_notes *known_notes(const struct known_ports *k, uint64_t guid);
struct port_status known_status(const struct known_ports *k, const struct port_notes *notes);
/* The state of the port and its host together, as a program is to see it. */
enum ibherald_state known_state(const struct known_ports *k, const struct port_notes *notes);

#endif
