/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the engines on this host to change something. */
#ifndef IBHERALD_CLIENT_CMD_FABRIC_CONTROL_H
#define IBHERALD_CLIENT_CMD_FABRIC_CONTROL_H

#include <jansson.h>

#include "client/cmd/fabric/connect.h"
#include "common/model/event/silences.h"

/* The engines behind the servers that are given, or the engine of each watched local port. */
struct engines {
	struct engine {
		char *name; /* its server's address as it was given, or else its folder's name */
		struct ibherald *client; /* NULL unless its server was given, and answers */
		char *path; /* the path of its journal's folder, or NULL */
		int folder; /* that folder's descriptor, or -1 if it is not on this host */
		bool is_from_server;
		char *problem; /* why it has not done what it was asked, or NULL */
		int status; /* the exit status that goes with @problem */
	} * all;
	size_t count;
	char state_dir[PATH_MAX];
};

/* Finds the engines that the options name, and ends the command if there is none. */
void engines_find(struct engines *set, const struct options *o);
void engines_free(struct engines *set);

/*
 * Returns the engine's answer. On failure it returns NULL and sets @e->problem, after which no more
 * requests are sent to that engine.
 */
json_t *engine_ask(struct engine *e, const json_t *request);
bool engines_have_all_failed(const struct engines *set);
/* Appends a space and @word, in quotes if a shell needs them. */
void command_add_word(struct buffer *command, const char *word);
/*
 * Prints "the engine NAME @lacks: PROBLEM" for each engine with a problem. Unless @command is NULL,
 * it also advises running "ibherald@command" on that engine's host. Returns the exit status.
 */
int engines_tell_problems(const struct engines *set, const char *lacks, const char *command);

/* Reads the engine's silences into an empty @set, from its server or else from its folder. */
void engine_read_silences(struct engine *e, struct silences *set);

/* Waits until the change that @answer tells of is on the disk, and warns if it is not. */
void engine_await_saved(struct engine *e, const json_t *answer);

#endif
