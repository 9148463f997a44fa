/* SPDX-License-Identifier: BSD-2-Clause */
/* Messages over a stream socket: a type, a length and a payload each. */
#ifndef IBHERALD_PLUGIN_PROTO_CHANNEL_H
#define IBHERALD_PLUGIN_PROTO_CHANNEL_H

#include <sys/uio.h>

#include "common/util/buffer.h"
#include "plugin/proto/messages.h"

#define CHANNEL_READ_SIZE (64 * KIB)

struct channel {
	int fd;
	bool blocking; /* channel_flush() waits until all is written */
	size_t limit; /* of one incoming payload */
	struct buffer in, out;
};

/* @data is not aligned, and lasts until the next channel_fill(). */
struct message {
	uint32_t type, len;
	const char *data;
};

void channel_put(struct channel *c, enum message_type type, const void *data, size_t len);
/* One message whose payload is the @parts, one after another. */
void channel_put_parts(struct channel *c, enum message_type type, const struct iovec *parts,
		       size_t count);
/* Writes as much as the socket takes. Returns -1 if the channel is broken. */
int channel_flush(struct channel *c);
/* Reads once, up to CHANNEL_READ_SIZE. Returns the number of bytes, or -1 at the end. */
ssize_t channel_fill(struct channel *c);
/* Returns 1 with a message, 0 if none is complete, -1 if it is too long. */
int channel_next(struct channel *c, struct message *m);
void channel_close(struct channel *c);
/* Copies a payload that is exactly @size long. */
bool message_get(const struct message *m, void *value, size_t size);

#endif
