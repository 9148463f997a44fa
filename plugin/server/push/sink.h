/* SPDX-License-Identifier: BSD-2-Clause */
/* One way to reach a configured subscriber. Every call may block its thread. */
#ifndef IBHERALD_PLUGIN_SERVER_PUSH_SINK_H
#define IBHERALD_PLUGIN_SERVER_PUSH_SINK_H

#include "plugin/server/feed/history.h"
#include "plugin/server/settings.h"

#define SINK_TIMEOUT (10 * SEC)
#define SINK_PROBLEM_LEN 200

/* An event or a frame. */
struct push_message {
	const char *id; /* the same each time that it is sent */
	const char *type;
	uint64_t guid; /* of what it is about, or 0 */
	const char *line;
	size_t len; /* with the newline */
};

enum sink_state {
	SINK_SETTLED, /* the other side has all that was sent */
	SINK_PENDING,
	SINK_CLOSED, /* it read all that was sent, and hung up */
	SINK_BROKEN, /* there is no telling how much it read */
};

/* A call that fails says why in @problem, without any secret. */
struct sink_ops {
	/*
	 * Makes what lasts from one open() to the next, or returns NULL without memory. @to is part
	 * of @settings. These two may be NULL.
	 */
	void *(*start)(struct history *history, struct settings *settings,
		       const struct destination *to);
	void (*stop)(void *lasting);

	void *(*open)(const struct destination *to, void *lasting, char *problem);
	int (*send)(void *sink, const struct subscriber_config *config,
		    const struct push_message *message, char *problem);
	/* NULL if send() itself waits for an acknowledgement, or if the protocol has none. */
	enum sink_state (*check)(void *sink);
	void (*close)(void *sink);
	bool best_effort; /* messages may be lost, so heartbeats let the receiver detect that */

	/* How long the other side has asked us to wait after the last send(). It may be NULL. */
	int64_t (*pause)(void *sink);
	/* Sends a GET to the subscriber's URL with @query added. It may be NULL. */
	int (*ask)(void *sink, const struct subscriber_config *config, const char *query,
		   struct buffer *answer, char *problem);
};

extern const struct sink_ops udp_sink, tcp_sink, webhook_sink, nats_sink;

#endif
