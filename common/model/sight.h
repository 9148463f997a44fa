/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How much of the fabric a server sees, and so which of two to believe. A server
 * says it in its hello, its heartbeats and its status.
 */
#ifndef IBHERALD_COMMON_MODEL_SIGHT_H
#define IBHERALD_COMMON_MODEL_SIGHT_H

#include "common/model/ports.h"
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

struct sight {
	enum role role;
	enum reason lost_for; /* REASON_NONE while nothing is held as unknown */
	enum asker_view asker;
	size_t ports_up;
};

/* Returns false if @name is no name of a port, is there already, or has no room. */
bool asker_add(struct asker *asker, const char *name);
/* It is seen if most of its ports are neither unknown nor unreachable. */
enum asker_view asker_view_in(const struct port_table *ports, const struct asker *asker);

/* An object with its fields, to be merged into another. */
json_t *json_sight(struct sight sight);
struct sight json_to_sight(const json_t *object);

bool sight_is_blind(struct sight sight);
/* Whether a client should believe the server that has @a in place of one that has @b. */
bool sight_is_better(struct sight a, struct sight b);
/* Whether there is no need to ask other servers what they see. */
bool sight_is_best(struct sight sight);

#endif
