/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes what the engine says of the fabric and of itself, for the history and the streams. */
#ifndef IBHERALD_SERVER_NEWS_H
#define IBHERALD_SERVER_NEWS_H

#include "plugin/proto/channel.h"
#include "plugin/server/feed/dispatch.h"
#include "plugin/server/feed/history.h"
#include "common/model/sight.h"
#include "common/model/silences.h"

struct news {
	struct history *history;
	struct dispatcher *dispatcher;

	uint64_t sm;
	struct health health;
	struct silences silences;
	uint64_t event_counts[EVENT_TYPES];

	bool store_has_changed; /* since the faults were last brought into line with it */
	bool engine_is_stalled; /* what it says of the view does not count until it has resumed */
	bool told_view_lost; /* in its place, so that its own view.lost will be a repeat */
};

/* Without memory it ends the server, and subscribers resume from their cursors with the next. */
void news_take(struct news *n, const struct message *m);
/* Holds every port that was up as unknown, and tells subscribers so. */
void news_lose_view(struct news *n, int64_t unwatched_since);
struct sight news_sight(const struct news *n, const struct asker *asker);

#endif
