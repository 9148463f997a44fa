/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/server_address.h"

/* Every process of a job may be asking the name server for the same dead host. */
#define LOOKUP_PAUSE_MIN SEC
#define LOOKUP_PAUSE_MAX (16 * SEC)

static const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };

/* getaddrinfo_a() uses this until it is done, which may be after the client has been freed. */
struct lookup {
	struct gaicb request;
	struct endpoint endpoint;
};

/* Frees @found. */
static void take_addresses(struct server_address *server, struct addrinfo *found)
{
	server->count = 0;
	for (const struct addrinfo *a = found; a && server->count < ADDRESSES_MAX; a = a->ai_next)
		memcpy(&server->addresses[server->count++], a->ai_addr,
		       MIN(a->ai_addrlen, sizeof(union address)));
	if (server->current >= server->count)
		server->current = 0;
	freeaddrinfo(found);
}

int server_address_look_up(struct server_address *server)
{
	struct addrinfo *found;
	int rc = getaddrinfo(server->endpoint.host, server->endpoint.port, &hints, &found);

	if (rc == 0)
		take_addresses(server, found);
	return rc;
}

static bool is_named(const struct server_address *server)
{
	struct in_addr address;

	return !strchr(server->endpoint.host, ':') &&
	       inet_pton(AF_INET, server->endpoint.host, &address) != 1;
}

void server_address_start_lookup(struct server_address *server)
{
	if (server->lookup || clock_mono() < server->lookup_at || !is_named(server))
		return;
	struct lookup *lookup = malloc(sizeof(*lookup));

	if (!lookup)
		return;
	struct gaicb *requests[] = { &lookup->request };

	lookup->endpoint = server->endpoint;
	lookup->request = (struct gaicb){ .ar_name = lookup->endpoint.host,
					  .ar_service = lookup->endpoint.port,
					  .ar_request = &hints };
	server->lookup_backoff.shortest = LOOKUP_PAUSE_MIN;
	server->lookup_backoff.longest = LOOKUP_PAUSE_MAX;
	server->lookup_at = clock_mono() + backoff_next_jittered(&server->lookup_backoff);
	if (getaddrinfo_a(GAI_NOWAIT, requests, 1, NULL) == 0)
		server->lookup = lookup;
	else
		free(lookup);
}

void server_address_refresh(struct server_address *server)
{
	struct lookup *lookup = server->lookup;

	/* A request has its result a moment before the C library has stopped using its memory. */
	if (!lookup || gai_error(&lookup->request) == EAI_INPROGRESS ||
	    gai_cancel(&lookup->request) == EAI_NOTCANCELED)
		return;
	if (gai_error(&lookup->request) == 0)
		take_addresses(server, lookup->request.ar_result);
	free(lookup);
	server->lookup = NULL;
}

void server_address_free(struct server_address *server)
{
	/* A lookup that is still running cannot be stopped, so its few bytes are leaked. */
	server_address_refresh(server);
}
