/* SPDX-License-Identifier: BSD-2-Clause */
/* The events that a program gets. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/private.h"

struct ibherald_event *client_queue(struct ibherald *h, enum ibherald_kind kind, json_t *object,
				    const char *line)
{
	struct ibherald_event *event = NULL;
	struct buffer text = { 0 };

	if (!line && !json_append(&text, json_incref(object)))
		line = text.data;
	size_t size = line ? strlen(line) + 1 : 0;

	if (line && (event = calloc(1, sizeof(*event) + size))) {
		event->kind = kind;
		event->object = object;
		memcpy(event->json, line, size);
		STAILQ_INSERT_TAIL(&h->queue, event, link);
	} else {
		json_decref(object);
		h->dropped = true;
	}
	buffer_free(&text);
	return event;
}

void ibherald_event_free(struct ibherald_event *event)
{
	int error = errno;

	if (!event)
		return;
	json_decref(event->object);
	json_decref(event->texts);
	free(event);
	errno = error;
}

enum ibherald_kind ibherald_event_kind(const struct ibherald_event *event)
{
	return event->kind;
}

const char *ibherald_event_json(const struct ibherald_event *event)
{
	return event->json;
}

const char *ibherald_event_peer(const struct ibherald_event *event)
{
	return event->kind == IBHERALD_PEER ? json_get_text(event->object, "watched") : NULL;
}

enum ibherald_state ibherald_event_state(const struct ibherald_event *event)
{
	return event->state;
}

int ibherald_event_is_replayed(const struct ibherald_event *event)
{
	return event->replayed;
}

static json_t *lookup(json_t *value, const char *path)
{
	char *copy = strdup(path), *rest = copy;

	while (rest)
		value = json_object_get(value, strsep(&rest, "."));
	if (!copy)
		value = NULL;
	free(copy);
	return value;
}

const char *ibherald_event_field(struct ibherald_event *event, const char *path)
{
	/* A state frame is itself the port. */
	if (event->kind == IBHERALD_STATE && !strncmp(path, "port.", 5))
		path += 5;
	json_t *value = lookup(event->object, path);

	if (!value || json_is_null(value) || json_is_string(value))
		return json_string_value(value);
	if (!event->texts)
		event->texts = json_object();
	if (!json_object_get(event->texts, path)) {
		char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);

		json_object_set_new(event->texts, path, json_string(text));
		free(text);
	}
	return json_string_value(json_object_get(event->texts, path));
}

const char *ibherald_gid_text(char text[IBHERALD_GID_LEN], const uint8_t gid[16])
{
	return inet_ntop(AF_INET6, gid, text, IBHERALD_GID_LEN);
}
