/* SPDX-License-Identifier: BSD-2-Clause */
/* A server's name and port, and the addresses of that name, which may change over time. */
#ifndef IBHERALD_CLIENT_LIB_SERVER_ADDRESS_H
#define IBHERALD_CLIENT_LIB_SERVER_ADDRESS_H

#include "common/util/backoff.h"
#include "common/util/net.h"

#define SERVER_ADDRESS_LABEL_LEN 272
#define ADDRESSES_MAX 4

struct server_address {
	char label[SERVER_ADDRESS_LABEL_LEN]; /* as the program wrote it */
	struct endpoint endpoint;
	bool tls;
	union address addresses[ADDRESSES_MAX];
	size_t count; /* 0 until a lookup of the name has succeeded */
	size_t current; /* the address to use */

	bool has_failed_fetch; /* the next fetch, which may block, looks the name up first */
	struct lookup *lookup; /* the background lookup that is running, or NULL */
	struct backoff lookup_backoff;
	int64_t lookup_at; /* no background lookup begins before this time */
};

/*
 * Looks the name up, which may block. Returns getaddrinfo()'s result; failure keeps the old
 * addresses.
 */
int server_address_look_up(struct server_address *server);
/*
 * Starts a background lookup of the name, unless one is running or was started recently. Call it
 * when the server cannot be reached.
 */
void server_address_start_lookup(struct server_address *server);
/* Takes the addresses that a background lookup has found, if it has finished. */
void server_address_refresh(struct server_address *server);
void server_address_free(struct server_address *server);

#endif
