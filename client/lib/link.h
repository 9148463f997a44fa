/* SPDX-License-Identifier: BSD-2-Clause */
/* One HTTP request to a server and its answer, without ever blocking. */
#ifndef IBHERALD_CLIENT_LIB_LINK_H
#define IBHERALD_CLIENT_LIB_LINK_H

#include <openssl/ssl.h>

#include "common/util/buffer.h"
#include "common/util/net.h"

#define ERROR_LEN 512
#define ADDRESSES_MAX 4

/* Where a server is. */
struct origin {
	struct endpoint endpoint;
	bool tls;
	union address addresses[ADDRESSES_MAX];
	size_t count, current;
};

struct link {
	int fd; /* -1 when closed */
	SSL *ssl; /* it works on memory, so that no write raises SIGPIPE */
	struct buffer request, out, in;
	struct buffer body; /* for the caller to consume */
	int status; /* 0 until the head has come */
	bool chunked, ended;
	size_t chunk_left;
	char error[ERROR_LEN / 2];
};

/* These return -1 with the cause in @l->error. */
int link_open(struct link *l, const struct origin *origin, SSL_CTX *tls, const char *target,
	      const char *token);
/* Sends and reads what it can. Returns 1 if something came, else 0. */
int link_advance(struct link *l);
bool link_wants_to_write(const struct link *l);
void link_close(struct link *l);

#endif
