/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the engines on this host to change something. */
#ifndef IBHERALD_CMD_CONTROL_H
#define IBHERALD_CMD_CONTROL_H

#include <jansson.h>

#include "client/cmd/connect.h"
#include "common/model/silences.h"

/* Those behind the servers that are given, or one for each local port that is watched. */
struct engines {
	struct engine {
		char *name; /* its server as that was given, or else its folder's name */
		struct ibherald *client; /* NULL unless its server was given, and answers */
		char *path; /* of its journal's folder, or NULL */
		int folder; /* -1 if that is not on this host */
		bool is_from_server;
		char *problem; /* why it has not done what it was asked, or NULL */
		int status; /* the exit status that goes with that */
	} * all;
	size_t count;
	char state_dir[PATH_MAX];
};

/* It ends the command if there is none. */
void engines_find(struct engines *set, const struct options *o);
void engines_free(struct engines *set);

/* Returns the answer; or NULL, and then the engine has a problem and is asked no more. */
json_t *engine_ask(struct engine *e, const json_t *request);
bool engines_have_all_failed(const struct engines *set);
/* Appends a space and @word, in quotes if a shell needs them. */
void command_add_word(struct buffer *command, const char *word);
/*
 * Says of each engine with a problem that it @lacks something, and where to run @command, which
 * is what follows "ibherald", or NULL. Returns the exit status.
 */
int engines_tell_problems(const struct engines *set, const char *lacks, const char *command);

/* Reads its silences into an empty set: those of its server, or else the saved ones. */
void engine_read_silences(struct engine *e, struct silences *set);

/* Waits until the change that @answer tells of is on the disk, and warns if it is not. */
void engine_await_saved(struct engine *e, const json_t *answer);

#endif
