/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The recent items, in one ring that all subscribers share, and the store and
 * the faults that go with them. Only the main thread changes the history, so it alone may
 * read it without the lock.
 */
#ifndef IBHERALD_SERVER_FEED_HISTORY_H
#define IBHERALD_SERVER_FEED_HISTORY_H

#include <limits.h>

#include "common/faults/standing.h"
#include "common/util/monitor.h"
#include "plugin/server/feed/item.h"

struct history {
	struct monitor monitor;
	uint32_t run; /* the engine's; it never changes */
	struct store store;
	struct ledger ledger;
	struct outlook outlook; /* as the ledger last had it */
	struct item **ring;
	uint64_t first, end; /* the places of the oldest item and of the next */
	size_t bytes;
	struct event_id floor, latest; /* the events before those two places */
	bool has_role; /* the engine is past its start, when every port is unknown */
	bool leaves_pushing, master_answers; /* as the view has them */
	bool closed; /* nothing more will be added */

	int folder; /* the journal's, which has the older events; or -1 */
	char path[PATH_MAX]; /* where to look for it otherwise */
};

/* Returns -1 without memory. */
int history_init(struct history *h, uint32_t run, struct event_id latest, int folder);
/* The caller holds the lock for these two. The ring takes a reference of its own. */
void history_add(struct history *h, struct item *item);
struct item *history_at(const struct history *h, uint64_t place);
/* Wakes the threads that wait for items. With @closed, none will wait again. */
void history_notify(struct history *h, bool closed);
/* Returns false if the engine has no role by @deadline, or when the history is closed. */
bool history_await_role(struct history *h, int64_t deadline);
/* Appends this run's events after that number, for a disk that is a moment behind or has failed. */
void history_lines_after(struct history *h, uint64_t seq, struct buffer *lines);
/* Returns a new descriptor of the journal's folder, or -1. */
int history_open_journal(struct history *h);

#endif
