/* SPDX-License-Identifier: BSD-2-Clause */
/* Merges the past events of every journal, or of every server, into one history. */
#ifndef IBHERALD_CLIENT_CMD_PAST_H
#define IBHERALD_CLIENT_CMD_PAST_H

#include <limits.h>

#include "client/cmd/options.h"
#include "common/faults/ledger.h"

/* Any of the three functions may be NULL. */
struct past_reader {
	/* @fault is the one that the event has opened or ended, or NULL. */
	void (*event)(void *arg, const struct event *event, const char *line,
		      const struct fault *fault);
	void (*gap)(void *arg);
	void (*idle)(void *arg); /* there is nothing more for now */
	void *arg;
	struct ledger
		*ledger; /* it gets the events whatever the filters, unless they are a server's */
	bool skips_fabric; /* it needs only what is about the engines themselves */
};

/*
 * Gives the events that match the options, oldest first, and each change once. They come from
 * the servers if any is given, and else from the journals. With neither, it ends the command.
 */
void past_read(const struct options *o, const struct past_reader *reader);

#endif
