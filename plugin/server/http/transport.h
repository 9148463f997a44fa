/* SPDX-License-Identifier: BSD-2-Clause */
/* A client's socket, with or without TLS. No call blocks. */
#ifndef IBHERALD_PLUGIN_SERVER_HTTP_TRANSPORT_H
#define IBHERALD_PLUGIN_SERVER_HTTP_TRANSPORT_H

#include <openssl/ssl.h>

#include "common/util/base.h"

struct transport {
	int fd;
	SSL *ssl; /* NULL for plain text */
	bool wants_to_write; /* TLS cannot go on until the socket takes output */
};

/* Returns -1 without memory. */
int transport_start_tls(struct transport *t, SSL_CTX *context);
/* These return the bytes moved, 0 if the socket is not ready, or -1 at its end. */
ssize_t transport_read(struct transport *t, char *data, size_t len);
ssize_t transport_write(struct transport *t, const char *data, size_t len);
/* Reads and drops what has come, without decrypting it. */
ssize_t transport_discard(struct transport *t);
/* Ends our half of the connection. */
void transport_shut_down(struct transport *t);
void transport_close(struct transport *t);

#endif
