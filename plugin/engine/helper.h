/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A helper is a child process of the engine: the prober or the server. It sends messages on a
 * channel, and its standard error goes to the log. Only helper_stop() blocks, and nothing that a
 * helper sends is trusted.
 */
#ifndef IBHERALD_PLUGIN_ENGINE_HELPER_H
#define IBHERALD_PLUGIN_ENGINE_HELPER_H

#include <poll.h>

#include "plugin/engine/logger.h"
#include "plugin/proto/channel.h"
#include "plugin/proto/supervisor.h"

/* A helper that sends more, on its channel and its standard error together, is killed. */
#define HELPER_BYTES_PER_SECOND (32 * MIB)
#define HELPER_POLL_FDS 2

struct helper {
	struct supervisor process;
	struct logger *logger;
	struct channel channel; /* its fd is -1 while there is no helper */

	int output_fd; /* its standard error */
	char line[1100];
	size_t line_len;

	int64_t counted_from;
	size_t bytes, lines; /* received since @counted_from */
};

/* The program is FOLDER/ibherald-NAME. Both strings must outlive the helper. */
void helper_init(struct helper *h, const char *folder, const char *name, struct logger *logger);
/* Reaps a helper that has ended, and kills one that hangs. Returns true when a start is due. */
bool helper_check(struct helper *h, int64_t now);
/* The helper inherits @passed_fd, unless that is -1. Returns false if the helper did not start. */
bool helper_start(struct helper *h, uint64_t sm, int passed_fd);
void helper_poll_on(const struct helper *h, struct pollfd fds[HELPER_POLL_FDS]);
void helper_read(struct helper *h, const struct pollfd fds[HELPER_POLL_FDS]);
/* Takes the next message other than MSG_ALIVE. Returns false if there is none. */
bool helper_next(struct helper *h, struct message *m);
/* Queues a message, or drops it if there is no helper. */
void helper_send(struct helper *h, enum message_type type, const void *data, size_t len);
void helper_flush(struct helper *h);
void helper_kill(struct helper *h, const char *kill_reason);
/* Sends what is queued and then closes our half of the channel, which asks the helper to exit. */
void helper_dismiss(struct helper *h);
/* Kills the helper if it has not ended by @deadline, and reaps it. */
void helper_stop(struct helper *h, int64_t deadline);
struct process_health helper_health(const struct helper *h);

static inline bool helper_is_connected(const struct helper *h)
{
	return h->process.connected;
}

#endif
