/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Turns the lines of the server that is followed for one subnet into the program's
 * events. A connection brings a hello, perhaps a replay, the state of every
 * port, a synced frame, and from then on what happens live.
 */
#ifndef IBHERALD_CLIENT_LIB_SESSION_H
#define IBHERALD_CLIENT_LIB_SESSION_H

#include "client/lib/peers.h"

/* What a server's lines say about that server itself. */
struct server_state {
	bool has_said_hello;
	struct server_view view;
	char cursor[CURSOR_LEN];
};

struct session {
	const struct client_options *options;
	struct peers *peers;
	struct subnet *subnet;

	uint64_t connection; /* the number of the current connection */
	uint64_t asked_revision; /* the revision of the watchlist that this connection asked for */
	bool other_server; /* the previous connection was to another server */
	bool ever_synced;
	bool gap_told; /* a gap has been queued, and no event has come since */
	int lost_for; /* the error that the program was last told */
};

void session_connect(struct session *s, uint64_t asked_revision, bool other_server);
/* Takes one line, without its newline. Returns false if it is not JSON. */
bool session_take_line(struct session *s, struct server_state *server, const char *line);
/*
 * Notes that the connection is closed. @to_renew says that we closed it to ask again, and then the
 * events that are replayed next count for the peers as if they were live.
 */
void session_disconnect(struct session *s, bool to_renew);
/* Tells the program that no server can be reached, unless it was last told the same @error. */
void session_lose(struct session *s, int error, const char *why);
/* Forgets the subnet, whose servers have all turned out to belong to another subnet. */
void session_abandon(struct session *s);

/* Whether peers have been added that the server has not been asked about. */
bool session_needs_new_request(const struct session *s);

#endif
