/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The NATS cluster that a program has named. Each engine that is heard on it gets a stream, and is
 * then one more server to choose from.
 */
#ifndef IBHERALD_CLIENT_LIB_BUS_H
#define IBHERALD_CLIENT_LIB_BUS_H

#include "client/lib/relay_stream.h"

struct bus {
	struct nats_connection nats;
	/* The first stream is there from the start, and stands for the bus until an engine is
	 * heard. */
	struct relay_stream *streams[SERVERS_MAX];
	size_t count;
	bool is_crowded; /* it has more engines than a client can follow */

	unsigned int login; /* the one in which it has subscribed */
	/* At first it listens to every hello, until each engine has had time to send one. */
	bool is_calling_roll;
	unsigned int hellos[SERVERS_MAX];
	int64_t now;
};

/* Returns NULL without memory. */
struct bus *bus_new(struct client_options *options, int epoll_fd);
void bus_free(struct bus *bus);
/* Reads, and hands each message to its stream. Returns whether it made progress. */
bool bus_read(struct bus *bus, int64_t now);
/* Sends what the streams ask for, and returns the time of the next timer. */
int64_t bus_flush(struct bus *bus, int64_t now);
/* Whether some engines have been heard just now, and others may be in a moment. */
bool bus_may_find_more(const struct bus *bus);
/* Returns why one of its open streams has failed, or NULL. */
const char *bus_problem(const struct bus *bus, const struct relay_stream *stream, int64_t now);
/* The errno for a stream that has failed, as exchange_errno() gives it. */
int bus_errno(const struct bus *bus);

#endif
