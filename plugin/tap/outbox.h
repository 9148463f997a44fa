/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The messages that wait for the engine, in bounded memory. They are sent
 * without ever blocking. The outbox has no lock of its own.
 */
#ifndef IBHERALD_TAP_OUTBOX_H
#define IBHERALD_TAP_OUTBOX_H

#include <sys/queue.h>

#include "plugin/proto/messages.h"

#define OUTBOX_NOTICES 4096
/* Of each other type of message, only this many of the newest are kept. */
#define OUTBOX_OTHERS 4

/* The header and the payload lie together, as they are sent. */
struct letter {
	TAILQ_ENTRY(letter) link;
	struct message_header header;
	uint64_t payload[];
};

struct outbox {
	TAILQ_HEAD(letters, letter) letters;
	size_t notices;
	size_t sent; /* bytes of the first letter */
	uint64_t losses; /* notices and sweeps that had to be dropped */
};

/* The payload is a copy of @data, or zeroed if that is NULL. Returns NULL without memory. */
struct letter *letter_new(enum message_type type, const void *data, size_t len);

void outbox_init(struct outbox *box);
void outbox_free(struct outbox *box);
/* Takes over @letter. NULL stands for one that could not be made, and counts as a loss. */
void outbox_add(struct outbox *box, struct letter *letter);
/* Makes ready for a new engine: nothing is half sent, and no other engine's greeting is left. */
void outbox_rewind(struct outbox *box);
/* Puts @letter ahead of all others. Nothing may be half sent. */
void outbox_add_first(struct outbox *box, struct letter *letter);
/* Sends as much as the socket takes. */
void outbox_send(struct outbox *box, int fd);

static inline bool outbox_is_empty(const struct outbox *box)
{
	return TAILQ_EMPTY(&box->letters);
}

#endif
