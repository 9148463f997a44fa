/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Hands new items to the recipients that are up to date. A recipient whose filter names ports is
 * found through an index, so events about other ports cost it nothing. Each recipient gets one
 * delivery for a whole batch of items. Only the main thread uses the dispatcher.
 */
#ifndef IBHERALD_PLUGIN_SERVER_FEED_DISPATCH_H
#define IBHERALD_PLUGIN_SERVER_FEED_DISPATCH_H

#include <sys/queue.h>

#include "common/util/index.h"
#include "plugin/server/feed/item.h"

/* A recipient's @marks has one bit for each item of a batch. */
#define BATCH_ITEMS 64

struct recipient {
	/* Its owner sets these. */
	struct filter filter;
	unsigned int notes; /* the kinds of note that it wants, as bits of enum listed */
	bool up_to_date; /* otherwise it is passed over, and reads the history itself */
	/*
	 * @lines is NULL if there was no memory for them. The callback may remove this recipient.
	 */
	void (*deliver)(void *arg, const char *lines, size_t len);
	void *arg;

	TAILQ_ENTRY(recipient) link, wide_link;
	struct index_entry *keys; /* NULL if it has to be asked about every item */
	size_t key_count;
	uint64_t offered; /* the number of the last item that it was offered */
	uint64_t marks;
	STAILQ_ENTRY(recipient) marked_link;
};

struct dispatcher {
	TAILQ_HEAD(, recipient) all;
	TAILQ_HEAD(, recipient) wide; /* recipients without keys, which are offered every item */
	struct index by_key;
	size_t count, wanting_port_notes, wanting_other_notes;

	uint64_t offers;
	struct item *batch[BATCH_ITEMS];
	size_t batch_count;
	STAILQ_HEAD(, recipient) marked; /* recipients that want some item of the batch */
};

void dispatch_init(struct dispatcher *d);
/* Returns -1 without memory. */
int dispatch_add(struct dispatcher *d, struct recipient *r);
void dispatch_remove(struct dispatcher *d, struct recipient *r);
bool recipient_wants(const struct recipient *r, const struct item *item);

/* Takes over a reference to @item. The batch must be flushed before the event loop goes on. */
void dispatch_offer(struct dispatcher *d, struct item *item);
void dispatch_flush(struct dispatcher *d);

#endif
