/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One subscriber's place in the order of events. A feed reads from the history's ring, or from the
 * journal while its cursor is older than the ring.
 */
#ifndef IBHERALD_PLUGIN_SERVER_FEED_FEED_H
#define IBHERALD_PLUGIN_SERVER_FEED_FEED_H

#include "common/journal/segments.h"
#include "plugin/server/feed/history.h"

struct feed {
	struct event_id cursor; /* the last event that feed_next() returned */
	bool in_ring, in_journal;
	uint64_t place; /* in the ring */
	struct position at; /* in the journal */
	bool takes_notices; /* if so, notices dropped from the journal count as a gap */
	bool by_time; /* it replays from @since on, and goes on past gaps */
	int64_t since;

	/* What feed_load() has found. */
	struct item **batch;
	size_t count, next;
	bool gap;
};

enum feed_result {
	FEED_ITEM, /* the caller must release it */
	FEED_END, /* there is nothing newer */
	FEED_LOAD, /* call feed_load() first */
	FEED_GAP, /* what comes next is not kept */
};

/* Drops whatever the feed has loaded. */
void feed_free(struct feed *feed);
void feed_seek(struct feed *feed, struct event_id cursor);
/* Any thread but the main one must hold the lock for this. */
void feed_seek_end(struct history *h, struct feed *feed);
/* Takes the state of the ports, and moves @feed to that same moment. Returns -1 without memory. */
int feed_snapshot(struct history *h, struct feed *feed, const struct filter *filter,
		  enum port_choice choice, struct port_list *snapshot);

enum feed_result feed_next(struct history *h, struct feed *feed, struct item **item);
/*
 * For a feed that must miss no note, as the journal has none. Returns false at the ring's end, and
 * if the ring has moved past the feed.
 */
bool feed_next_in_ring(struct history *h, struct feed *feed, struct item **item);
/* Whether feed_next() would need the journal. */
bool feed_is_behind(struct history *h, struct feed *feed);
/* Reads a batch from the journal. It blocks for as long as the disk does. */
void feed_load(struct history *h, struct feed *feed);
/* Returns when there is something newer, at @deadline, or when the history is closed. */
void feed_wait(struct history *h, const struct feed *feed, int64_t deadline);

#endif
