/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "common/util/net.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

bool endpoint_parse(const char *text, size_t len, const char *fallback, struct endpoint *e)
{
	char copy[sizeof(e->host)], *host = copy, *rest;
	uint64_t port;

	if (len >= sizeof(copy))
		return false;
	text_copy(copy, len + 1, text);
	if (*host == '[') {
		rest = strchr(++host, ']');
		if (!rest || (rest[1] && rest[1] != ':'))
			return false;
		*rest++ = '\0';
	} else {
		rest = strchrnul(host, ':');
	}
	const char *digits = *rest ? rest + 1 : fallback;

	*rest = '\0';
	if (!*host || !digits || !number_parse(digits, 10, UINT16_MAX, &port) || !port)
		return false;
	for (const char *c = host; *c; c++) {
		if (*c <= ' ' || *c > '~' || strchr("/@,?#\"\\[]", *c))
			return false;
	}
	text_copy(e->host, sizeof(e->host), host);
	snprintf(e->port, sizeof(e->port), "%u", (uint16_t)port);
	return true;
}

bool server_is_nats(const char *item, bool follows_nats)
{
	return strstr(item, "://") ? !strncasecmp(item, "nats://", strlen("nats://")) :
				     follows_nats;
}

bool address_parse(const char *text, union address *a)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	struct addrinfo *found;
	struct endpoint e;
	struct in_addr v4;

	if (!endpoint_parse(text, strlen(text), NULL, &e))
		return false;
	const char *host = strcasecmp(e.host, "localhost") ? e.host : "127.0.0.1";

	/* getaddrinfo() alone would read "10.1" and "0" as addresses. */
	if (!strchr(host, ':') && inet_pton(AF_INET, host, &v4) != 1)
		return false;
	if (getaddrinfo(host, e.port, &hints, &found))
		return false;
	memset(a, 0, sizeof(*a));
	memcpy(a, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return true;
}

socklen_t address_len(const union address *a)
{
	return a->any.sa_family == AF_INET ? sizeof(a->v4) : sizeof(a->v6);
}

const char *address_format(char out[ADDRESS_TEXT_LEN], const union address *a)
{
	char ip[INET6_ADDRSTRLEN];

	if (a->any.sa_family == AF_INET)
		snprintf(out, ADDRESS_TEXT_LEN, "%s:%u",
			 inet_ntop(AF_INET, &a->v4.sin_addr, ip, sizeof(ip)),
			 ntohs(a->v4.sin_port));
	else
		snprintf(out, ADDRESS_TEXT_LEN, "[%s]:%u",
			 inet_ntop(AF_INET6, &a->v6.sin6_addr, ip, sizeof(ip)),
			 ntohs(a->v6.sin6_port));
	return out;
}

struct in6_addr address_ip(const union address *a)
{
	struct in6_addr ip = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

	if (a->any.sa_family != AF_INET)
		return a->v6.sin6_addr;
	memcpy(&ip.s6_addr[12], &a->v4.sin_addr, 4);
	return ip;
}

bool address_is_loopback(const union address *a)
{
	struct in6_addr ip = address_ip(a);

	return IN6_IS_ADDR_LOOPBACK(&ip) || (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == 127);
}

bool network_parse(const char *text, struct network *n)
{
	const char *slash = strchrnul(text, '/');
	char ip[INET6_ADDRSTRLEN];
	union address a = { .v4.sin_family = AF_INET };
	uint64_t width = 32;

	if ((size_t)(slash - text) >= sizeof(ip))
		return false;
	text_copy(ip, (size_t)(slash - text) + 1, text);
	if (inet_pton(AF_INET, ip, &a.v4.sin_addr) == 1)
		n->address = address_ip(&a);
	else if (inet_pton(AF_INET6, ip, &n->address) == 1)
		width = 128;
	else
		return false;

	uint64_t bits = width;

	if (*slash && !number_parse(slash + 1, 10, width, &bits))
		return false;
	n->bits = (unsigned int)(128 - width + bits);
	return true;
}

bool network_contains(const struct network *n, const struct in6_addr *ip)
{
	size_t whole = n->bits / 8;

	if (memcmp(&n->address, ip, whole) != 0)
		return false;
	if (whole == sizeof(*ip))
		return true;
	unsigned int differences = n->address.s6_addr[whole] ^ ip->s6_addr[whole];
	unsigned int host_bits = 8 - n->bits % 8;

	return differences >> host_bits == 0;
}
