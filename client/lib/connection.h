/* SPDX-License-Identifier: BSD-2-Clause */
/* A TCP connection, with or without TLS, that never blocks. */
#ifndef IBHERALD_CLIENT_LIB_CONNECTION_H
#define IBHERALD_CLIENT_LIB_CONNECTION_H

#include <openssl/ssl.h>

#include "client/lib/server_address.h"
#include "common/util/buffer.h"

#define CONNECTION_ERROR_LEN 256
/* After this long without a call, the program is taken to have been busy with its own work. */
#define BUSY_TIME SEC
/* How long a call may block to introduce such a program, before a server gives up on it. */
#define BLOCKING_SEND_TIME (250 * MSEC)

struct connection {
	int fd; /* -1 when closed */
	SSL *ssl; /* uses memory BIOs, so that no write by OpenSSL raises SIGPIPE */
	struct buffer in,
		out; /* in plain text; the caller consumes the one and adds to the other */
	struct buffer encrypted; /* with TLS, bytes for the socket */
	uint32_t polled; /* the events that epoll watches for */
	bool has_answered; /* the server has sent something, or closed the connection */
	bool is_drained; /* the last read took all that the socket had */
	bool is_closed, was_reset; /* by the server */
	bool tls_has_ended, tls_has_failed;
	char error[CONNECTION_ERROR_LEN];
};

/* The calls that return an int give -1 on failure, with the cause in @c->error. */
int connection_open(struct connection *c, const struct server_address *server);
/* All that is sent and read from now on is encrypted. */
int connection_start_tls(struct connection *c, const struct server_address *server, SSL_CTX *tls);
/* These two return 1 if they made progress, and otherwise 0. */
int connection_read(struct connection *c);
int connection_write(struct connection *c);
/* Sets @c->error, and returns -1. */
int connection_fail(struct connection *c, const char *why);

bool connection_has_sent_all(const struct connection *c);
/* The events to wait for. They have the same values for poll() and for epoll. */
short connection_events(const struct connection *c);
/* Has @epoll_fd watch the socket for @events, or with 0 no longer. */
void connection_poll(struct connection *c, int epoll_fd, uint32_t events);
/* It leaves @c->error as it is. */
void connection_close(struct connection *c);

#endif
