/* SPDX-License-Identifier: BSD-2-Clause */
/* One HTTP request to a server and its answer, without ever blocking. */
#ifndef IBHERALD_CLIENT_LIB_EXCHANGE_H
#define IBHERALD_CLIENT_LIB_EXCHANGE_H

#include <openssl/ssl.h>

#include "client/lib/origin.h"
#include "common/util/buffer.h"

#define EXCHANGE_ERROR_LEN 256

struct exchange {
	int fd; /* -1 when closed */
	SSL *ssl; /* it works on memory, so that no write raises SIGPIPE */
	struct buffer request; /* with TLS, until it has been encrypted */
	struct buffer out; /* bytes for the socket */
	struct buffer in; /* the answer, decrypted but with its framing */
	struct buffer body; /* for the caller to consume */
	int status; /* 0 until the head has come */
	bool chunked, ended;
	bool has_answered; /* the server has sent something, or closed the connection */
	bool tls_has_failed, was_turned_away;
	size_t chunk_left;
	char error[EXCHANGE_ERROR_LEN];
};

/* These return -1 with the cause in @x->error. */
int exchange_open(struct exchange *x, const struct origin *origin, SSL_CTX *tls, const char *target,
		  const char *headers);
/* Sends and reads what it can. Returns 1 if something went or came, else 0. */
int exchange_advance(struct exchange *x);
bool exchange_wants_to_write(const struct exchange *x);
bool exchange_has_asked(const struct exchange *x);
/* After a failure: EACCES if the server has refused us, EBUSY if it is full, EPROTO for TLS, or
 * EHOSTUNREACH. */
int exchange_errno(const struct exchange *x);
void exchange_close(struct exchange *x);

#endif
