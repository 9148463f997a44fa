/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One shared log of recent items, backed by the journal, and a cursor into it
 * for each subscriber: a "feed". Only the main thread changes the history, so
 * it alone may read it without the lock.
 */
#ifndef IBHERALD_SERVER_HISTORY_H
#define IBHERALD_SERVER_HISTORY_H

#include "common/journal/segments.h"
#include "common/model/ports.h"
#include "common/util/worker.h"
#include "plugin/server/item.h"

#define HISTORY_BYTES (32 * MIB)
#define FEED_BATCH 256

struct history {
	struct worker sync; /* a lock and a condition; it has no thread */
	struct port_table ports;
	struct item **ring;
	uint64_t first, end; /* the places of the oldest item and of the next */
	size_t bytes;
	struct event_id floor, latest; /* the events before those two places */
	int folder; /* the journal's, or -1 */
	char path[PATH_MAX]; /* where to look otherwise */
};

struct feed {
	struct event_id cursor;
	uint64_t place; /* in the ring, if @in_ring */
	struct position at; /* in the journal, if @in_journal */
	int64_t since; /* for a replay by time, which goes on past gaps */
	bool in_ring, in_journal, by_time, gap;
	struct item **batch;
	size_t count, next;
};

enum feed_result {
	FEED_ITEM, /* the caller must item_put() it */
	FEED_END, /* there is nothing newer */
	FEED_LOAD, /* call feed_load() first */
	FEED_GAP, /* what comes next is not kept */
};

int history_init(struct history *h, struct event_id latest, int folder);
/* With the lock held. Takes a reference of its own. */
void history_add(struct history *h, struct item *item);
/* The state of the ports and the id that goes with it. Puts @feed there too. */
int history_snapshot(struct history *h, const struct filter *f, bool all, struct snapshot *s,
		     struct feed *feed);

void feed_seek(struct feed *feed, struct event_id cursor);
void feed_seek_end(struct history *h, struct feed *feed);
enum feed_result feed_next(struct history *h, struct feed *feed, struct item **item);
/* Whether feed_next() would need the journal. */
bool feed_is_behind(struct history *h, struct feed *feed);
/* Reads a batch from the journal. Blocks for as long as the disk does. */
void feed_load(struct history *h, struct feed *feed);
/* Returns when there is something newer, or at @deadline, or at the end. */
void feed_wait(struct history *h, const struct feed *feed, int64_t deadline);

#endif
