/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An item is a line of JSON, encoded once for all subscribers. A frame is a line that is not an
 * event, such as a heartbeat.
 */
#ifndef IBHERALD_PLUGIN_SERVER_FEED_ITEM_H
#define IBHERALD_PLUGIN_SERVER_FEED_ITEM_H

#include <stdatomic.h>

#include "common/model/event/filter.h"
#include "common/model/json.h"
#include "plugin/server/feed/pending_list.h"

#define HEARTBEAT_INTERVAL (2 * SEC)

/* An item never changes. Any thread may hold a reference. */
struct item {
	atomic_uint refs;
	/* A note is an item with the changed entry of a port, link or switch, for state=live. */
	unsigned int note; /* one of enum listed, or 0 for an event */
	bool is_repeat; /* the server has already sent this event for a stalled engine */
	struct event_id id; /* for a note, the id of the event before it */
	bool beside_master; /* this and @held_after are copied from the event */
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
/* It lacks the fields of the server's view. */
json_t *hello_frame_new(uint64_t sm, const struct store *store);
json_t *gap_frame_new(void);

#endif
