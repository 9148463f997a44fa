/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps one child going: starts it, kills it when it stops sending messages, and says when to start
 * it again, with a backoff. The tap does this for the engine, and the engine for its helpers.
 * Nothing here blocks but supervisor_stop().
 */
#ifndef IBHERALD_PLUGIN_PROTO_SUPERVISOR_H
#define IBHERALD_PLUGIN_PROTO_SUPERVISOR_H

#include <sys/types.h>

#include "common/util/backoff.h"
#include "plugin/proto/messages.h"

struct supervisor {
	/* The caller sets these before the first call. */
	const char *name; /* the program is FOLDER/ibherald-NAME */
	const char *folder;
	bool keeps_preload;
	/* Gets a line for the log whenever the child has ended or cannot be started. */
	void (*report)(void *arg, const char *line);
	void *arg;

	pid_t pid; /* until it has been reaped, and then 0 */
	bool connected; /* its channel is open */
	bool alive; /* it has sent a message since it was started */
	uint32_t starts;
	int64_t started_at, retry_at, checked_at, quiet_for;
	struct backoff backoff;
	const char *kill_reason; /* why it was killed, or NULL */
};

/* Reaps the child, or kills it if it hangs. Returns true when it is time to start a child. */
bool supervisor_check(struct supervisor *s, int64_t now);
/*
 * Starts the child, and returns our end of its channel, which does not block, or -1. This fills in
 * the rest of @start, which the caller must send before anything else.
 */
int supervisor_start(struct supervisor *s, int output_fd, int passed_fd, struct start *start);
void supervisor_heard(struct supervisor *s);
/* The child's channel has ended, so the child should be about to exit. */
void supervisor_disconnect(struct supervisor *s);
/*
 * Kills the child. @kill_reason completes the log line "the NAME ...", as in "sent too much". The
 * caller must close the channel.
 */
void supervisor_kill(struct supervisor *s, const char *kill_reason);
/* Waits for the child to end, and kills it at @deadline. This may return 20 ms after that. */
void supervisor_stop(struct supervisor *s, int64_t deadline);

#endif
