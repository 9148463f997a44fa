/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows one server of each subnet, the "active" one, and hands its lines to that subnet's
 * session. A server's first line, its "hello", says how good its view of the fabric is. Unless the
 * active server has the best possible view, the others are asked for their hello from time to time,
 * and a server with a better view takes over. The lines come by HTTP, or through NATS.
 */
#ifndef IBHERALD_CLIENT_LIB_SERVERS_H
#define IBHERALD_CLIENT_LIB_SERVERS_H

#include "client/lib/bus.h"
#include "client/lib/session.h"
#include "common/model/store/subnet_id.h"
#include "common/util/backoff.h"

/* The servers of one subnet. A server that has not named its subnet is in the first group. */
struct group {
	struct session session;
	struct subnet_id subnet_id;
	struct server *active;
	struct server *last_active; /* or NULL if there has never been one */
	unsigned int renewals; /* requests repeated in a row, each within a minute of the last */
	int64_t renewed_at;
};

struct server {
	struct group *group;
	bool has_subnet; /* the server has said which subnet it sees */
	bool has_been_tried; /* the server has said hello, or has failed */
	/* A server has either an address and an exchange, or a stream on the bus. */
	struct server_address *address;
	struct exchange exchange;
	struct relay_stream *relayed;
	struct server_state state;
	uint64_t asked_revision; /* the revision of the watchlist that the request covers */
	int64_t opened_at, deadline;
	int64_t quiet_limit; /* how long the stream may be quiet while the server is active */
	bool was_delayed; /* the request was delayed because the program did not call us */
	bool sends_at_once; /* the request is sent at once, even if that blocks for a moment */
	int failed_with;
	bool failed; /* it has failed since its group last had an active server */
	char error[CONNECTION_ERROR_LEN]; /* why it last failed */
	struct backoff backoff;
	int64_t retry_at;
};

struct servers {
	struct client_options *options;
	struct peers *peers;
	int epoll_fd;
	struct bus *bus; /* NULL unless the program has named a NATS server */
	struct server all[SERVERS_MAX];
	size_t count, relayed_count; /* the first includes the second */
	struct group groups[SERVERS_MAX];
	int64_t ran_at;
	bool has_progressed; /* the last run has sent or read something */
	bool is_behind; /* changes that a followed server has sent have yet to be fetched */
};

void servers_init(struct servers *set, struct client_options *options, struct peers *peers,
		  int epoll_fd);
void servers_free(struct servers *set);
/* Closes a child's copies of the connections, and leaves the parent's as they are. */
void servers_disown(struct servers *set);
/* Does all the work that is due, and returns the time at which to call it again. */
int64_t servers_run(struct servers *set);

#endif
