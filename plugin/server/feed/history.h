/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The recent items, in one ring that all subscribers share, and the store and
 * the faults that go with them. Only the main thread changes the history, so it alone may
 * read it without the lock.
 */
#ifndef IBHERALD_PLUGIN_SERVER_FEED_HISTORY_H
#define IBHERALD_PLUGIN_SERVER_FEED_HISTORY_H

#include <limits.h>

#include "common/faults/subject_state.h"
#include "common/journal/excerpt.h"
#include "common/model/store/server_view.h"
#include "common/util/monitor.h"
#include "plugin/server/feed/held_routes.h"
#include "plugin/server/feed/item.h"
#include "plugin/server/feed/traffic_table.h"

struct history {
	struct monitor monitor;
	uint32_t run; /* the engine's; it never changes */
	struct store store;
	struct fault_record fault_record;
	struct engine_view engine_view; /* as it was last given to the fault record */
	struct item **ring;
	uint64_t first, end; /* the places of the oldest item and of the next */
	size_t bytes;
	struct event_id floor, latest; /* the events before those two places */
	bool has_role; /* the engine is past its start, when every port is unknown */
	bool is_inspected; /* the engine has told its first findings */
	bool leaves_pushing, master_answers; /* copied from the engine's struct view */
	struct server_view view; /* only its role, and why it is lost */
	atomic_uint relays; /* how many threads read the notes of ports from the ring */
	bool closed; /* nothing more will be added */

	struct held_routes routes; /* it has its own locks */
	struct traffic_table traffic;

	int folder; /* the journal's, which has the older events; or -1 */
	char path[PATH_MAX]; /* the folder's path, for when @folder is -1 or has been removed */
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
/* Appends this run's events after the number @seq, which may not have reached the disk. */
void history_lines_after(struct history *h, uint64_t seq, struct buffer *lines);
/* Appends the answer of /v1/history. It blocks for as long as the disk does. */
void history_write_excerpt(struct history *h, const struct excerpt_query *query,
			   struct buffer *out);
/*
 * Returns @h->engine_view, with the reason and the time of a lost view taken from the open fault.
 * The caller holds the lock.
 */
struct engine_view history_engine_view(const struct history *h);
/* Returns a new descriptor of the journal's folder, or -1. */
int history_open_journal(struct history *h);

#endif
