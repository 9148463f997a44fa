/* SPDX-License-Identifier: BSD-2-Clause */
/* The JSON form of addresses, ports and their states. */
#ifndef IBHERALD_COMMON_MODEL_JSON_H
#define IBHERALD_COMMON_MODEL_JSON_H

#include "common/model/store/status.h"
#include "common/util/json.h"

json_t *json_guid(uint64_t guid);
/* Gives 0 if there is no GUID under @key. */
uint64_t json_get_guid(const json_t *object, const char *key);

json_t *json_id(struct event_id id);
/* The same, but NULL for the id of no event, so that its field is left out. */
json_t *json_cause(struct event_id id);

/* The id of a silence, or NULL for 0. */
json_t *json_silence_id(uint32_t id);
json_t *json_port(const struct port *port);
void json_to_port(const json_t *object, struct port *port);
/* Reads a port's aliases, which json_to_port() leaves out, into @room. Returns NULL for none. */
const uint64_t *json_get_aliases(const json_t *port, struct alias_room *room);

json_t *json_peer(const struct peer *peer);
void json_to_peer(const json_t *object, struct peer *peer);

/* An object with a flag for each caveat that is set, to be merged into another object. */
json_t *json_caveats(unsigned int caveats);
unsigned int json_get_caveats(const json_t *object);

json_t *json_rate(struct rate rate);
struct rate json_to_rate(const json_t *object);
json_t *json_errors(struct error_count errors);
struct error_count json_to_errors(const json_t *object);

/* The value of "unheard_until": JSON null for NEVER, and NULL for 0, which omits the field. */
json_t *json_unheard(int64_t until);
int64_t json_get_unheard(const json_t *object);

/* An entry of /v1/ports, or with a @type the frame of that type. */
json_t *json_port_status(const struct port_status *status, const char *type);
void json_to_port_status(const json_t *object, struct port_status *status);

#endif
