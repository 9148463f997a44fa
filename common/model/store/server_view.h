/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How much of the fabric a server sees, from which a client decides which of two servers to
 * believe. A server sends its view in its hello, its heartbeats and its status.
 */
#ifndef IBHERALD_COMMON_MODEL_STORE_SERVER_VIEW_H
#define IBHERALD_COMMON_MODEL_STORE_SERVER_VIEW_H

#include "common/model/store/ports.h"
#include "common/util/json.h"

/* The header in which a client names its own ports, or its host, with commas. */
#define ASKER_HEADER "Ibherald-Asker"
#define ASKER_KEYS_MAX 32

/* The keys of a client's own ports. */
struct asker {
	uint64_t keys[ASKER_KEYS_MAX];
	size_t count;
};

enum asker_view { ASKER_NOT_LISTED, ASKER_SEEN, ASKER_HIDDEN };

struct server_view {
	enum role role;
	enum reason lost_for; /* REASON_NONE while nothing is held as unknown */
	enum asker_view asker;
	size_t ports_up;
};

/* Returns false if @name is no name of a port, is there already, or has no room. */
bool asker_add(struct asker *asker, const char *name);
/* The asker is seen if most of its listed ports are neither unknown nor unreachable. */
enum asker_view asker_view_in(const struct port_table *ports, const struct asker *asker);

/* An object with the view's fields, to be merged into another object. */
json_t *json_server_view(struct server_view view);
struct server_view json_to_server_view(const json_t *object);

bool server_view_is_empty(struct server_view view);
/* Whether a client should believe the server that has @a in place of one that has @b. */
bool server_view_is_better(struct server_view a, struct server_view b);
/* Whether there is no need to ask other servers what they see. */
bool server_view_is_best(struct server_view view);

#endif
