/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a server is. Its name may come to stand for other addresses. */
#ifndef IBHERALD_CLIENT_LIB_ORIGIN_H
#define IBHERALD_CLIENT_LIB_ORIGIN_H

#include "common/util/backoff.h"
#include "common/util/net.h"

#define ORIGIN_LABEL_LEN 272
#define ADDRESSES_MAX 4

struct origin {
	char label[ORIGIN_LABEL_LEN]; /* as the program wrote it */
	struct endpoint endpoint;
	bool tls;
	union address addresses[ADDRESSES_MAX];
	size_t count; /* 0 while its name has never been found */
	size_t current; /* the address to use */

	bool has_failed_fetch; /* so the next, which may block, looks it up first */
	struct lookup *lookup; /* one that is under way, or NULL */
	struct backoff lookup_backoff;
	int64_t lookup_at; /* no other begins before this */
};

/* It may block. Returns what getaddrinfo() does; a failure leaves the old addresses. */
int origin_look_up(struct origin *origin);
/* The server cannot be reached, so this has its name looked up in the background, now and then. */
void origin_doubt(struct origin *origin);
/* Takes the addresses that such a lookup has found. */
void origin_refresh(struct origin *origin);
void origin_free(struct origin *origin);

#endif
