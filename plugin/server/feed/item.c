/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/model/store/subnet_id.h"
#include "plugin/server/feed/item.h"

/* A switch's event has only its node's GUID, and some events are about no port at all. */
static uint64_t subject_guid(const struct event *event)
{
	if (event->port.guid)
		return event->port.guid;
	return event->port.node_guid ? event->port.node_guid : event->sm;
}

struct item *item_new(const struct event *event, const char *line, size_t len)
{
	struct item *item = malloc(sizeof(*item) + len);
	struct event_keys *keys = event_keys_new(event);

	if (!item || !keys) {
		free(item);
		free(keys);
		return NULL;
	}
	atomic_init(&item->refs, 1);
	item->note = 0;
	item->is_repeat = false;
	item->id = event->id;
	item->beside_master = event->beside_master;
	item->held_after = event->held_after;
	item->time = event->time;
	item->guid = subject_guid(event);
	item->keys = keys;
	item->len = len;
	memcpy(item->line, line, len);
	return item;
}

struct item *note_new(enum listed kind, const struct event *about, json_t *frame)
{
	struct buffer line = { 0 };
	struct item *note = NULL;

	if (!json_append_line(&line, frame))
		note = item_new(about, line.data, line.len);
	if (note)
		note->note = kind;
	buffer_free(&line);
	return note;
}

struct item *item_hold(struct item *item)
{
	item->refs++;
	return item;
}

void item_release(struct item *item)
{
	if (!item || --item->refs)
		return;
	free(item->keys);
	free(item);
}

json_t *frame_new(const char *type, struct event_id id)
{
	return json_pack("{ss so}", "type", type, "id", json_id(id));
}

json_t *hello_frame_new(uint64_t sm, const struct store *store)
{
	struct subnet_id subnet = subnet_id_of_store(store);

	return json_pack("{ss si ss so si so}", "type", "hello", "v", EVENT_VERSION, "version",
			 PACKAGE_VERSION, "sm", json_guid(sm), "heartbeat_ms",
			 (int)(HEARTBEAT_INTERVAL / MSEC), "landmarks", json_subnet_id(&subnet));
}

json_t *gap_frame_new(void)
{
	return json_pack("{ss}", "type", "gap");
}
