/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads past events, from the journal's files or through a server. */
#ifndef IBHERALD_CLIENT_CMD_PAST_H
#define IBHERALD_CLIENT_CMD_PAST_H

#include "client/cmd/options.h"

struct past_reader {
	void (*event)(void *arg, const struct event *event, const char *line);
	void (*gap)(void *arg);
	void (*idle)(void *arg); /* there is nothing more for now */
	void *arg;
};

/* Each gives the events that match the options, oldest first. */
void past_from_server(const struct options *o, const struct past_reader *reader);
/* Returns false if there is no journal, with the folder in @where. */
bool past_from_journal(const struct options *o, const struct past_reader *reader,
		       char where[PATH_MAX]);

#endif
