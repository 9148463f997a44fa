/* SPDX-License-Identifier: BSD-2-Clause */
/* The JSON form of ports and their states, and the reading of events. */
#ifndef IBHERALD_COMMON_JSON_H
#define IBHERALD_COMMON_JSON_H

#include <jansson.h>

#include "common/buffer.h"
#include "common/event.h"

json_t *json_guid(uint64_t guid);
json_t *json_id(struct event_id id);
json_t *json_time(int64_t time);
json_t *json_port(const struct port *port);
json_t *json_peer(const struct peer *peer);
/* An entry of /v1/ports, or with a @type the frame of that type. */
json_t *json_port_status(const struct port_status *status, const char *type);
/* Appends @value compactly and releases it. NULL is a failed allocation. */
int json_append(struct buffer *out, json_t *value);
int json_append_line(struct buffer *out, json_t *value);

/* The readers give "" or 0 for what is missing or of another type. */
const char *json_get_text(const json_t *object, const char *key);
int64_t json_get_number(const json_t *object, const char *key);
uint64_t json_get_guid(const json_t *object, const char *key);
int64_t json_get_time(const json_t *object, const char *key);
/* The index of the word under @key in @names. */
int json_get_word(const json_t *object, const char *key, const char *const *names, size_t count);
void json_to_port(const json_t *object, struct port *port);
void json_to_peer(const json_t *object, struct peer *peer);
void json_to_port_status(const json_t *object, struct port_status *status);
/*
 * Reads the fields that all events share, and their subject. A type that this
 * version does not know gives EVENT_TYPES. Returns false if it is no event.
 */
bool json_to_event(const json_t *object, struct event *event);
bool event_parse(const char *line, size_t len, struct event *event);

#endif
