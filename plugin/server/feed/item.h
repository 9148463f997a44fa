/* SPDX-License-Identifier: BSD-2-Clause */
/* A line to deliver, written out once for everyone, and the frames beside events. */
#ifndef IBHERALD_SERVER_FEED_ITEM_H
#define IBHERALD_SERVER_FEED_ITEM_H

#include <stdatomic.h>

#include "common/model/filter.h"
#include "common/model/json.h"
#include "plugin/server/feed/roster.h"

#define HEARTBEAT_INTERVAL (2 * SEC)

/* An item never changes. Any thread may hold a reference. */
struct item {
	atomic_uint refs;
	/* A note is no event, but a new entry, for streams with state=live. */
	unsigned int note; /* one of enum listed, or 0 for an event */
	bool is_repeat; /* of an event that the server has told in the engine's place */
	struct event_id id; /* of a note, the event before it */
	bool beside_master; /* as the event has these two */
	struct event_id held_after;
	int64_t time;
	uint64_t guid; /* of what it is about */
	struct event_keys *keys;
	size_t len;
	char line[]; /* with its newline */
};

struct item *item_new(const struct event *event, const char *line, size_t len);
/* Takes over @frame. @about gives the note its id and its keys. */
struct item *note_new(enum listed kind, const struct event *about, json_t *frame);
struct item *item_hold(struct item *item);
void item_release(struct item *item);

/* A frame with only its type and an id. */
json_t *frame_new(const char *type, struct event_id id);
json_t *gap_frame_new(void);

#endif
