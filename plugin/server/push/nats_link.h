/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A nats subscriber's one connection, which its threads share. A call connects first if need be,
 * and so may block. One that fails returns -1, and says why in @problem.
 */
#ifndef IBHERALD_PLUGIN_SERVER_PUSH_NATS_LINK_H
#define IBHERALD_PLUGIN_SERVER_PUSH_NATS_LINK_H

#include <nats/nats.h>

#include "plugin/server/settings.h"

#define NANOSECONDS (1000 * SEC)

struct nats_link;

struct nats_message {
	const char *subject;
	const char *id; /* by which the stream drops a repeat, or NULL */
	const char *data;
	size_t len;
};

/* @to is part of @settings, which the link holds. Returns NULL without memory. */
struct nats_link *nats_link_new(struct settings *settings, const struct destination *to);
void nats_link_free(struct nats_link *link);
/* The second word of the subscriber's subjects. It lasts as long as the link. */
const char *nats_link_fabric(const struct nats_link *link);

/* Returns the number of the connection, which grows with each new one. */
int nats_link_connect(struct nats_link *link, char *problem);
/* Publishes with no acknowledgement. */
int nats_link_publish(struct nats_link *link, const struct nats_message *message, char *problem);
/*
 * Publishes to JetStream, and waits for it to be stored. If no stream takes the
 * subject, this makes @stream, with a replica on each node up to 3.
 */
int nats_link_store(struct nats_link *link, const jsStreamConfig *stream,
		    const struct nats_message *message, char *problem);
/*
 * The same for several messages with no id, which are all sent before any is acknowledged. Each
 * that is stored gets its number in @sequences, also if another fails; the rest get 0. Only one
 * thread may call this.
 */
int nats_link_store_all(struct nats_link *link, const jsStreamConfig *stream,
			const struct nats_message *messages, size_t count, uint64_t *sequences,
			char *problem);
/* Returns whether @stream exists, and has a message on @subject under that sequence number. */
int nats_link_has(struct nats_link *link, const char *stream, uint64_t sequence,
		  const char *subject, char *problem);

#endif
