/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps one child going: starts it, kills it when it falls silent, and says
 * when to start it again, with a backoff. The tap does this for the engine, and
 * the engine for its helpers. Nothing here blocks but supervisor_stop().
 */
#ifndef IBHERALD_PROTO_SUPERVISOR_H
#define IBHERALD_PROTO_SUPERVISOR_H

#include <sys/types.h>

#include "common/util/backoff.h"
#include "plugin/proto/messages.h"

struct supervisor {
	/* Its owner sets these. */
	const char *name; /* the program is FOLDER/ibherald-NAME */
	const char *folder;
	bool keeps_preload;
	/* Gets a line for the log whenever the child has ended or cannot be started. */
	void (*report)(void *arg, const char *line);
	void *arg;

	pid_t pid; /* until it has been reaped, and then 0 */
	bool connected; /* its channel is open */
	bool alive; /* it has spoken since it was started */
	uint32_t starts;
	int64_t started_at, retry_at, checked_at, silent_for;
	struct backoff backoff;
	const char *offence; /* why it was killed, or NULL */
};

/* Reaps it, or kills it if it hangs. Returns true when it is time to start it. */
bool supervisor_check(struct supervisor *s, int64_t now);
/*
 * Returns our end of its channel, which does not block, or -1. The caller
 * sends @start, which this fills in, before anything else.
 */
int supervisor_start(struct supervisor *s, int output_fd, int passed_fd, struct start *start);
void supervisor_heard(struct supervisor *s);
/* Its channel has ended, so it should be about to exit. */
void supervisor_disconnect(struct supervisor *s);
/* @offence goes on from "the NAME", as in "sent too much". Its owner must close the channel. */
void supervisor_kill(struct supervisor *s, const char *offence);
/* Waits for it to end, and kills it at @deadline. It may take 20 ms longer. */
void supervisor_stop(struct supervisor *s, int64_t deadline);

#endif
