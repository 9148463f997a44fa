/* SPDX-License-Identifier: BSD-2-Clause */
/* One way to reach a configured subscriber. Every call may block its thread. */
#ifndef IBHERALD_SERVER_PUSH_SINK_H
#define IBHERALD_SERVER_PUSH_SINK_H

#include "plugin/server/settings.h"

#define SINK_TIMEOUT (10 * SEC)
#define SINK_PROBLEM_LEN 200

/* An event or a frame. */
struct parcel {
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
	void *(*open)(const struct destination *to, char *problem);
	int (*send)(void *sink, const struct subscriber_config *config, const struct parcel *parcel,
		    char *problem);
	/* NULL where send() waits for the other side's word, or there is none. */
	enum sink_state (*check)(void *sink);
	void (*close)(void *sink);
	bool best_effort; /* what is sent may be lost, so the receiver gets heartbeats to tell by */

	/* How long the other side has asked us to wait after the last send(). It may be NULL. */
	int64_t (*pause)(void *sink);
	/* Gets the subscriber's URL with @query. It may be NULL. */
	int (*ask)(void *sink, const struct subscriber_config *config, const char *query,
		   struct buffer *answer, char *problem);
};

extern const struct sink_ops udp_sink, tcp_sink, webhook_sink, nats_sink;

#endif
