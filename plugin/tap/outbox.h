/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The messages that wait for the engine, in bounded memory. They are sent
 * without ever blocking. The outbox has no lock of its own.
 */
#ifndef IBHERALD_PLUGIN_TAP_OUTBOX_H
#define IBHERALD_PLUGIN_TAP_OUTBOX_H

#include <sys/queue.h>

#include "plugin/proto/messages.h"

#define OUTBOX_NOTICES 4096
/* Of each other type of message, only this many of the newest are kept. */
#define OUTBOX_OTHERS 4

/* The header and the payload lie together, as they are sent. */
struct outbox_entry {
	TAILQ_ENTRY(outbox_entry) link;
	struct message_header header;
	uint64_t payload[];
};

struct outbox {
	TAILQ_HEAD(outbox_queue, outbox_entry) entries;
	size_t notices;
	size_t sent; /* the bytes of the first entry that have been sent */
	uint64_t losses; /* notices and sweeps that had to be dropped */
};

/* The payload is a copy of @data, or zeroed if that is NULL. Returns NULL without memory. */
struct outbox_entry *outbox_entry_new(enum message_type type, const void *data, size_t len);

void outbox_init(struct outbox *box);
void outbox_free(struct outbox *box);
/* Takes ownership of @entry. NULL stands for an entry that could not be made, and is a loss. */
void outbox_add(struct outbox *box, struct outbox_entry *entry);
/* Prepares for a new engine: restarts a half-sent entry, and drops MSG_START and MSG_PLUGIN. */
void outbox_rewind(struct outbox *box);
/* Puts @entry ahead of all others. No entry may be half sent. */
void outbox_add_first(struct outbox *box, struct outbox_entry *entry);
/* Sends as much as the socket takes. */
void outbox_send(struct outbox *box, int fd);

static inline bool outbox_is_empty(const struct outbox *box)
{
	return TAILQ_EMPTY(&box->entries);
}

#endif
