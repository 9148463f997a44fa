/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows one server, the "active" one, and hands its lines to the session.
 * While that is not a master, the others are asked for their hello from time
 * to time, and a better one takes over.
 */
#ifndef IBHERALD_CLIENT_LIB_SERVERS_H
#define IBHERALD_CLIENT_LIB_SERVERS_H

#include "client/lib/session.h"
#include "common/util/backoff.h"

struct server {
	struct origin *origin;
	struct exchange exchange;
	struct server_state state; /* its rank is RANK_NOT_KNOWN until its hello */
	uint64_t asked_revision; /* of the watchlist, in its request */
	uint32_t polled; /* the events that epoll watches for */
	int64_t opened_at, deadline;
	int64_t patience; /* how long it may be silent while it is active */
	bool failed; /* since the client last had a server */
	char error[EXCHANGE_ERROR_LEN]; /* why it last failed */
	struct backoff backoff;
	int64_t retry_at;
};

struct servers {
	struct client_options *options;
	struct session *session;
	int epoll_fd;
	struct server all[SERVERS_MAX]; /* as many are in use as the options have */
	struct server *active;
	struct server *last_active; /* or NULL if there has never been one */
};

void servers_init(struct servers *set, struct client_options *options, struct session *session,
		  int epoll_fd);
void servers_free(struct servers *set);
/* Does all that is due, and returns when more will be. */
int64_t servers_run(struct servers *set);

#endif
