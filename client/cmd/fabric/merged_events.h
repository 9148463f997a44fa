/* SPDX-License-Identifier: BSD-2-Clause */
/* Merges the past events of every journal, or of every server, into one history. */
#ifndef IBHERALD_CLIENT_CMD_FABRIC_MERGED_EVENTS_H
#define IBHERALD_CLIENT_CMD_FABRIC_MERGED_EVENTS_H

#include <limits.h>

#include "client/cmd/cli/options.h"
#include "common/faults/fault_record.h"

/* Any of the three functions may be NULL. */
struct merged_events_reader {
	/* @fault is the fault that the event has opened or ended, or NULL. */
	void (*event)(void *arg, const struct event *event, const char *line,
		      const struct fault *fault);
	void (*gap)(void *arg);
	void (*idle)(void *arg); /* there is nothing more for now */
	void *arg;
	/*
	 * The record also gets the events that the filters reject, unless a server has applied
	 * them.
	 */
	struct fault_record *record;
	bool needs_lines; /* otherwise each @line is NULL */
	bool skips_fabric; /* only the events about the engines themselves are needed */
};

/*
 * Gives the events that match the options, oldest first, and each change once. They come from
 * the servers if any is given, and else from the journals. With neither, it ends the command.
 */
void merged_events_read(const struct options *o, const struct merged_events_reader *reader);
/*
 * Like merged_events_read(), but it ignores the options' span and filters, and omits trap notices.
 */
void merged_events_read_all(const struct options *o, const struct merged_events_reader *reader);

#endif
