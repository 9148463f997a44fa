/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes one configured subscriber through the events, in order and at least
 * once. Every call may block, and all are for that subscriber's own thread.
 */
#ifndef IBHERALD_PLUGIN_SERVER_PUSH_DELIVERY_H
#define IBHERALD_PLUGIN_SERVER_PUSH_DELIVERY_H

#include "plugin/server/feed/feed.h"
#include "plugin/server/paging/paging.h"
#include "plugin/server/push/sink.h"

struct delivery {
	struct history *history;
	struct settings *settings; /* those that @destination is part of */
	const struct destination *destination;
	const struct sink_ops *ops;
	void *lasting; /* from the sink's start(), or NULL */
	void *sink; /* NULL while it is not connected */
	char problem[SINK_PROBLEM_LEN]; /* why the last call failed */

	struct feed feed;
	struct paging paging;
	bool was_unanswered; /* the receiver did not answer the pager's last query */
	bool is_ending; /* the server is stopping, so the pager posts without waiting */
	int64_t not_before; /* the earliest retry, by Retry-After or the pager's rate limit */
	bool owes_gap;
	/* While events that were left to the master are being sent after all: where they end. */
	struct event_id resending_until;
	struct event_id passed; /* every event up to this was sent or filtered out */
	struct event_id last_sent;
	uint64_t sent;
	int64_t sent_at; /* the time of the last send, or of connecting */

	/* @passed and @sent, as of when the receiver last had everything that was sent. */
	struct event_id settled;
	uint64_t settled_count;

	/*
	 * A TCP receiver may not have read what its kernel has acknowledged. These are @settled at
	 * the start of this READ_PERIOD and of the one before, and the time at which this period
	 * began.
	 */
	struct event_id nearly_read, surely_read;
	int64_t period_from;
};

enum delivery_result {
	DELIVERY_SENT,
	DELIVERY_MOVED_ON, /* it sent nothing in this step, but may in the next */
	DELIVERY_IDLE,
	DELIVERY_FAILED,
};

/* Takes over @told, which is what its pager has saved. */
void delivery_init(struct delivery *d, struct history *history, struct event_id cursor,
		   struct buffer *told);
/* The earlier destination must still exist. The connection is kept if it still fits. */
void delivery_set_destination(struct delivery *d, struct settings *settings,
			      const struct destination *destination);
/* Connects if need be, and learns how far the other side has got. Returns -1 on failure. */
int delivery_prepare(struct delivery *d);
enum delivery_result delivery_step(struct delivery *d);
/* With @after_failure, rewinds the feed to before whatever the receiver may not have read. */
void delivery_disconnect(struct delivery *d, bool after_failure);
void delivery_finish(struct delivery *d);
/* Ends what the sink runs beside its deliveries. Call it while there is no connection. */
void delivery_stop_sink(struct delivery *d);

#endif
