/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/server/item.h"

struct item *item_new(const struct event *event, const char *line, size_t len)
{
	struct item *item = malloc(sizeof(*item) + len);
	struct event_keys *subject = event_keys_new(event);

	if (!item || !subject) {
		free(item);
		free(subject);
		return NULL;
	}
	atomic_init(&item->refs, 1);
	item->note = false;
	item->id = event->id;
	item->time = event->time;
	item->guid = event->port.guid	   ? event->port.guid :
		     event->port.node_guid ? event->port.node_guid :
					     event->sm;
	item->subject = subject;
	item->len = len;
	memcpy(item->line, line, len);
	return item;
}

struct item *note_new(struct event_id id, const struct port_status *status,
		      const struct port *before)
{
	struct event about = {
		.type = EVENT_ADDRESS_CHANGED, .id = id, .port = status->port, .before = *before
	};
	struct buffer line = { 0 };
	struct item *note = NULL;

	if (!json_append_line(&line, json_port_status(status, "state")))
		note = item_new(&about, line.data, line.len);
	if (note)
		note->note = true;
	buffer_free(&line);
	return note;
}

void item_put(struct item *item)
{
	if (!item || --item->refs)
		return;
	free(item->subject);
	free(item);
}

json_t *frame_new(const char *type, struct event_id id)
{
	return json_pack("{ss so}", "type", type, "id", json_id(id));
}
