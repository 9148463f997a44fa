/* SPDX-License-Identifier: BSD-2-Clause */
/* An event as a line of JSON, and back. */
#ifndef IBHERALD_COMMON_MODEL_EVENT_EVENT_JSON_H
#define IBHERALD_COMMON_MODEL_EVENT_EVENT_JSON_H

#include "common/model/event/event.h"
#include "common/util/json.h"

/* Appends the line, with its newline. @text is what event_text() gave. */
int event_encode(struct buffer *out, const struct event *event, const char *text);
/* An object with the fields of its subject, its detail and its flags, to be merged into another. */
json_t *json_event_fields(const struct event *event);
/*
 * These two read everything but the text and a notice's own details. A type that this version does
 * not know gives EVENT_UNKNOWN. The port's aliases are put in @room, or left out if @room is NULL.
 * Both return false if the input is not an event.
 */
bool event_decode(const json_t *object, struct event *event, struct alias_room *room);
bool event_parse(const char *line, size_t len, struct event *event, struct alias_room *room);

#endif
