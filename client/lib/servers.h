/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows one server of each subnet, the "active" one, and hands its lines to
 * that subnet's session. While another might see more, the others are asked
 * for their hello from time to time, and a better one takes over.
 */
#ifndef IBHERALD_CLIENT_LIB_SERVERS_H
#define IBHERALD_CLIENT_LIB_SERVERS_H

#include "client/lib/session.h"
#include "common/model/landmarks.h"
#include "common/util/backoff.h"

/* The servers of one subnet. One that has not said which it sees is counted with the first. */
struct group {
	struct session session;
	struct landmarks landmarks;
	struct server *active;
	struct server *last_active; /* or NULL if there has never been one */
	unsigned int renewals; /* with less than a minute between them */
	int64_t renewed_at;
};

struct server {
	struct group *group;
	bool is_placed; /* it has said which subnet it sees */
	bool has_been_tried; /* it has said hello, or failed */
	struct origin *origin;
	struct exchange exchange;
	struct server_state state;
	uint64_t asked_revision; /* of the watchlist, in its request */
	uint32_t polled; /* the events that epoll watches for */
	int64_t opened_at, deadline;
	int64_t patience; /* how long it may be silent while it is active */
	bool was_kept_waiting; /* for its request, while the program was away */
	bool is_hurried; /* this request is sent within one call */
	int failed_with;
	bool failed; /* since the client last had a server */
	char error[EXCHANGE_ERROR_LEN]; /* why it last failed */
	struct backoff backoff;
	int64_t retry_at;
};

struct servers {
	struct client_options *options;
	struct peers *peers;
	int epoll_fd;
	struct server all[SERVERS_MAX]; /* as many are in use as the options have */
	struct group groups[SERVERS_MAX];
	int64_t ran_at;
	bool has_progressed; /* the last run has sent or read something */
};

void servers_init(struct servers *set, struct client_options *options, struct peers *peers,
		  int epoll_fd);
void servers_free(struct servers *set);
/* Closes a child's copies of the connections, and leaves the parent's as they are. */
void servers_disown(struct servers *set);
/* Does all that is due, and returns when more will be. */
int64_t servers_run(struct servers *set);

#endif
