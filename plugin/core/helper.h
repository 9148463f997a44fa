/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Starts a helper, watches it, and starts it again with backoff. Nothing here
 * blocks but helper_stop(), and nothing that a helper sends is trusted.
 */
#ifndef IBHERALD_CORE_HELPER_H
#define IBHERALD_CORE_HELPER_H

#include <poll.h>
#include <sys/types.h>

#include "plugin/core/logger.h"
#include "plugin/wire/channel.h"

struct helper {
	const char *name;
	bool preload; /* it keeps LD_PRELOAD, as it must on a simulator */
	struct logger *logger;
	struct channel channel; /* its fd is -1 while there is no helper */
	pid_t pid; /* until it has been reaped */
	bool alive; /* it has spoken since it was started */
	uint32_t starts;

	int output_fd; /* its standard error, which goes to the log */
	char line[1100];
	size_t line_len;
	int64_t started_at, retry_at, backoff, checked_at, silent_for;
	int64_t quota_from;
	size_t bytes, lines; /* received since @quota_from */
	const char *fate; /* why it was killed */
};

void helper_init(struct helper *h, const char *name, bool preload, struct logger *logger);
bool helper_connected(const struct helper *h);
/* Reaps it, or kills it if it hangs. Returns true when it is time to start it. */
bool helper_check(struct helper *h, int64_t now);
/* Passes @journal_fd unless it is -1. Returns false if it did not start. */
bool helper_start(struct helper *h, struct start *start, int journal_fd);
void helper_poll_on(const struct helper *h, struct pollfd fds[2]);
void helper_read(struct helper *h, const struct pollfd fds[2]);
/* The next message other than MSG_ALIVE. */
bool helper_next(struct helper *h, struct message *m);
void helper_flush(struct helper *h);
void helper_kill(struct helper *h, const char *why);
/* Sends what is queued and closes our half. Then wait for it to disconnect. */
void helper_dismiss(struct helper *h);
/* Kills it if it has not ended by @deadline, and reaps it. */
void helper_stop(struct helper *h, int64_t deadline);

#endif
