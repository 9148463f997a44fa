/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/event.h"

void event_queue_init(struct event_queue *q)
{
	STAILQ_INIT(&q->events);
	/* The host's own links are polled, so a program must ask for them. */
	q->kinds = ~IBHERALD_MASK(IBHERALD_LOCAL);
	q->broken = false;
}

void event_queue_free(struct event_queue *q)
{
	while (!event_queue_is_empty(q))
		ibherald_event_free(event_queue_take(q));
}

static struct ibherald_event *event_new(const char *line)
{
	size_t size = strlen(line) + 1;
	struct ibherald_event *event = calloc(1, sizeof(*event) + size);

	if (event)
		memcpy(event->json, line, size);
	return event;
}

struct ibherald_event *event_queue_add(struct event_queue *q, enum ibherald_kind kind,
				       enum ibherald_state state, json_t *object, const char *line)
{
	struct buffer text = { 0 };

	if (!(q->kinds & IBHERALD_MASK(kind))) {
		json_decref(object);
		return NULL;
	}
	if (!line && json_append(&text, json_incref(object)) == 0)
		line = text.data;
	struct ibherald_event *event = line ? event_new(line) : NULL;

	buffer_free(&text);
	if (!event) {
		json_decref(object);
		q->broken = true;
		return NULL;
	}
	event->kind = kind;
	event->state = state;
	event->object = object;
	STAILQ_INSERT_TAIL(&q->events, event, link);
	return event;
}

struct ibherald_event *event_queue_take(struct event_queue *q)
{
	struct ibherald_event *event = STAILQ_FIRST(&q->events);

	if (event)
		STAILQ_REMOVE_HEAD(&q->events, link);
	return event;
}

void event_queue_drop_peer(struct event_queue *q, const char *name)
{
	struct ibherald_event *event = STAILQ_FIRST(&q->events), *next;

	STAILQ_INIT(&q->events);
	for (; event; event = next) {
		next = STAILQ_NEXT(event, link);
		if (event->kind == IBHERALD_PEER && !strcmp(ibherald_event_peer(event), name))
			ibherald_event_free(event);
		else
			STAILQ_INSERT_TAIL(&q->events, event, link);
	}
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

void *ibherald_event_data(const struct ibherald_event *event)
{
	return event->data;
}

int ibherald_event_error(const struct ibherald_event *event)
{
	return event->error;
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
	/* A state frame has the port's fields at its top level, and not under "port". */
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
