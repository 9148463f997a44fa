/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/origin.h"

/* Every process of a job may be asking the name server for the same dead host. */
#define LOOKUP_PAUSE_MIN SEC
#define LOOKUP_PAUSE_MAX (16 * SEC)

static const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };

/* The C library works on this until it is done, which may be after the origin is gone. */
struct lookup {
	struct gaicb request;
	struct endpoint endpoint;
};

/* Frees @found. */
static void take_addresses(struct origin *origin, struct addrinfo *found)
{
	origin->count = 0;
	for (const struct addrinfo *a = found; a && origin->count < ADDRESSES_MAX; a = a->ai_next)
		memcpy(&origin->addresses[origin->count++], a->ai_addr,
		       MIN(a->ai_addrlen, sizeof(union address)));
	if (origin->current >= origin->count)
		origin->current = 0;
	freeaddrinfo(found);
}

int origin_look_up(struct origin *origin)
{
	struct addrinfo *found;
	int rc = getaddrinfo(origin->endpoint.host, origin->endpoint.port, &hints, &found);

	if (rc == 0)
		take_addresses(origin, found);
	return rc;
}

static bool is_named(const struct origin *origin)
{
	struct in_addr address;

	return !strchr(origin->endpoint.host, ':') &&
	       inet_pton(AF_INET, origin->endpoint.host, &address) != 1;
}

void origin_doubt(struct origin *origin)
{
	if (origin->lookup || clock_mono() < origin->lookup_at || !is_named(origin))
		return;
	struct lookup *lookup = malloc(sizeof(*lookup));

	if (!lookup)
		return;
	struct gaicb *requests[] = { &lookup->request };

	lookup->endpoint = origin->endpoint;
	lookup->request = (struct gaicb){ .ar_name = lookup->endpoint.host,
					  .ar_service = lookup->endpoint.port,
					  .ar_request = &hints };
	origin->lookup_backoff.shortest = LOOKUP_PAUSE_MIN;
	origin->lookup_backoff.longest = LOOKUP_PAUSE_MAX;
	origin->lookup_at = clock_mono() + backoff_next_jittered(&origin->lookup_backoff);
	if (getaddrinfo_a(GAI_NOWAIT, requests, 1, NULL) == 0)
		origin->lookup = lookup;
	else
		free(lookup);
}

void origin_refresh(struct origin *origin)
{
	struct lookup *lookup = origin->lookup;

	/* A request has its result a moment before the C library has let go of it. */
	if (!lookup || gai_error(&lookup->request) == EAI_INPROGRESS ||
	    gai_cancel(&lookup->request) == EAI_NOTCANCELED)
		return;
	if (gai_error(&lookup->request) == 0)
		take_addresses(origin, lookup->request.ar_result);
	free(lookup);
	origin->lookup = NULL;
}

void origin_free(struct origin *origin)
{
	/* A lookup that has begun cannot be stopped, so its few bytes are left to it. */
	origin_refresh(origin);
}
