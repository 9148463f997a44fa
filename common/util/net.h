/* SPDX-License-Identifier: BSD-2-Clause */
/* IP addresses and networks as people write them. Nothing here looks up a name. */
#ifndef IBHERALD_COMMON_UTIL_NET_H
#define IBHERALD_COMMON_UTIL_NET_H

#include <netinet/in.h>

#include "common/util/base.h"

#define DEFAULT_PORT "7865"
#define DEFAULT_ADDRESS "127.0.0.1:" DEFAULT_PORT
#define ADDRESS_TEXT_LEN 64

struct endpoint {
	char host[256]; /* without brackets */
	char port[6];
};

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* IPv4 networks are held as IPv4-mapped IPv6 ones. */
struct network {
	struct in6_addr address;
	unsigned int bits;
};

/* "host:port" or "[v6]:port". The port may be missing if @fallback is given. */
bool endpoint_parse(const char *text, size_t len, const char *fallback, struct endpoint *e);
/*
 * Whether an item of a list of servers is a node of a NATS cluster. An item with no scheme is one
 * if it @follows_nats, as in "nats://a,b,c".
 */
bool server_is_nats(const char *item, bool follows_nats);
/* A numeric address or "localhost", with a port. */
bool address_parse(const char *text, union address *a);
const char *address_format(char out[ADDRESS_TEXT_LEN], const union address *a);
socklen_t address_len(const union address *a);
struct in6_addr address_ip(const union address *a);
bool address_is_loopback(const union address *a);
bool network_parse(const char *text, struct network *n);
bool network_contains(const struct network *n, const struct in6_addr *ip);

#endif
