/* SPDX-License-Identifier: BSD-2-Clause */
/* One HTTP request to a server and its answer, without ever blocking. */
#ifndef IBHERALD_CLIENT_LIB_HTTP_EXCHANGE_H
#define IBHERALD_CLIENT_LIB_HTTP_EXCHANGE_H

#include "client/lib/connection.h"

struct exchange {
	struct connection connection; /* its input is the answer, with its framing */
	struct buffer body; /* for the caller to consume */
	int status; /* 0 until the head has come */
	bool chunked, ended;
	bool was_refused;
	size_t chunk_left;
};

/* These two return -1 on failure, with the cause in @x->connection.error. */
int exchange_open(struct exchange *x, const struct server_address *server, SSL_CTX *tls,
		  const char *target, const char *headers);
/* Sends and reads without blocking. Returns 1 if it made progress, and otherwise 0. */
int exchange_advance(struct exchange *x);
/*
 * Returns the errno for a failed exchange: EACCES if the server refused us, EBUSY if it is full,
 * EPROTO if TLS failed, and otherwise EHOSTUNREACH.
 */
int exchange_errno(const struct exchange *x);
void exchange_close(struct exchange *x);

#endif
