/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the engines on this host to change something. */
#ifndef IBHERALD_CMD_CONTROL_H
#define IBHERALD_CMD_CONTROL_H

#include <jansson.h>

#include "client/cmd/options.h"
#include "common/model/silences.h"

/* One for each local port that is watched. */
struct engines {
	struct engine {
		int folder; /* its journal's */
		char name[NAME_MAX + 1]; /* of that folder */
	} * all;
	size_t count;
	char state_dir[PATH_MAX];
};

/* A server that is given only says where its folder is. It ends the command if there is none. */
void engines_find(struct engines *set, const struct options *o);
void engines_free(struct engines *set);

/* Returns the answer, or NULL if that engine is not running. A refusal ends the command. */
json_t *engine_ask(const struct engine *e, const json_t *request);
void die_without_engine(const struct engines *set) __attribute__((noreturn));

/* Reads its saved silences into an empty set. */
void engine_read_silences(const struct engine *e, struct silences *set);

/* Waits until the change that @answer tells of is on the disk, and warns if it is not. */
void engine_await_saved(const struct engine *e, const json_t *answer);

#endif
