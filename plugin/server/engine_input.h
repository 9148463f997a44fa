/* SPDX-License-Identifier: BSD-2-Clause */
/* Applies the engine's messages to the history, and passes the new items on to the streams. */
#ifndef IBHERALD_PLUGIN_SERVER_ENGINE_INPUT_H
#define IBHERALD_PLUGIN_SERVER_ENGINE_INPUT_H

#include "common/model/event/silences.h"
#include "common/model/store/server_view.h"
#include "plugin/proto/channel.h"
#include "plugin/server/feed/dispatch.h"
#include "plugin/server/feed/history.h"
#include "plugin/server/feed/notes.h"

struct engine_input {
	struct history *history;
	struct dispatcher *dispatcher;
	struct notes *notes;

	uint64_t sm;
	struct health health;
	struct silences silences;
	uint64_t event_counts[EVENT_TYPES];

	bool store_has_changed; /* since the fault record was last checked against the store */
	bool engine_is_stalled; /* the view counts as lost until MSG_RESUMED comes */
	bool told_view_lost; /* the server has sent view.lost itself, so the engine's is a repeat */
};

/* Exits without memory. Subscribers then resume from their cursors with the next server. */
void engine_input_take(struct engine_input *in, const struct message *m);
/* For a stalled engine: marks every port that was up as unknown, and tells subscribers so. */
void engine_input_lose_view(struct engine_input *in, int64_t unwatched_since);
struct server_view engine_input_server_view(const struct engine_input *in,
					    const struct asker *asker);

#endif
