/* SPDX-License-Identifier: BSD-2-Clause */
/* The JSON form of ports and their states, and the reading of events. */
#ifndef IBHERALD_COMMON_MODEL_JSON_H
#define IBHERALD_COMMON_MODEL_JSON_H

#include "common/model/event.h"
#include "common/util/json.h"

json_t *json_guid(uint64_t guid);
json_t *json_id(struct event_id id);
json_t *json_port(const struct port *port);
json_t *json_peer(const struct peer *peer);
/* An entry of /v1/ports, or with a @type the frame of that type. */
json_t *json_port_status(const struct port_status *status, const char *type);

uint64_t json_get_guid(const json_t *object, const char *key);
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
