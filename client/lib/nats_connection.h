/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A connection to one node of a NATS cluster, and to the next when that one fails. It never blocks.
 * libnats has global state and starts threads, so the few verbs that we need are written here.
 */
#ifndef IBHERALD_CLIENT_LIB_NATS_CONNECTION_H
#define IBHERALD_CLIENT_LIB_NATS_CONNECTION_H

#include "client/lib/options.h"

#define NATS_HAS_NO_ENGINE \
	"no ibherald server is heard on it; see the log of each for its nats subscriber"

/* Its texts end in a NUL, and last until the callback returns. */
struct nats_delivery {
	const char *subject;
	unsigned int subscription;
	const char *headers; /* NULL if it has none */
	char *data;
	size_t len;
};

enum nats_phase { NATS_CLOSED, NATS_AWAITS_INFO, NATS_LOGS_IN, NATS_READY };

struct nats_connection {
	/* Its owner sets these. */
	struct client_options *options;
	int epoll_fd;
	void (*deliver)(void *arg, const struct nats_delivery *message);
	void *arg;

	struct connection connection;
	enum nats_phase phase;
	unsigned int logins; /* grows with each, after which there are no subscriptions */
	size_t node; /* its index in the options */
	int64_t ran_at, opened_at, deadline;
	/* What has been done since an engine was last heard. */
	enum { QUIET_NOT_YET, QUIET_PINGED, QUIET_ANSWERED } quiet;
	unsigned int timeouts; /* of late */
	bool was_delayed, logs_in_at_once; /* as in struct server */
	bool was_refused;
	struct backoff backoff;
	int64_t retry_at;

	size_t failures; /* of addresses, since an engine was last heard */
	/* The weightiest failure of this round of the addresses, and of the last whole round. */
	struct nats_failure {
		int error; /* as exchange_errno() gives it */
		char text[CONNECTION_ERROR_LEN];
	} in_round, failure;
};

void nats_connection_init(struct nats_connection *n);
/* Connects if that is due, reads, and delivers what has come. Returns whether it made progress. */
bool nats_connection_read(struct nats_connection *n, int64_t now);
/* Sends what is queued, has epoll watch the socket, and returns the time of the next timer. */
int64_t nats_connection_flush(struct nats_connection *n, int64_t now);
/* A node on which this is not called may hang or be cut off, and is left in time. */
void nats_connection_note_engine(struct nats_connection *n, int64_t now);
/* Whether every node has failed since an engine was last heard. */
bool nats_connection_has_failed(const struct nats_connection *n);
bool nats_connection_has_unread(const struct nats_connection *n);
/* Closes the socket, and leaves it to the next read to connect again. It does not touch epoll. */
void nats_connection_close(struct nats_connection *n);

/* These do nothing unless the connection is ready. */
void nats_subscribe(struct nats_connection *n, const char *subject, unsigned int subscription);
/* Ends the subscription after it has had @messages, which may be 0. */
void nats_unsubscribe(struct nats_connection *n, unsigned int subscription, unsigned int messages);
void nats_request(struct nats_connection *n, const char *subject, const char *reply,
		  const char *text);

#endif
