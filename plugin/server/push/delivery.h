/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes one configured subscriber through the events, in order and at least
 * once. Every call may block, and all are for that subscriber's own thread.
 */
#ifndef IBHERALD_SERVER_PUSH_DELIVERY_H
#define IBHERALD_SERVER_PUSH_DELIVERY_H

#include "plugin/server/feed/feed.h"
#include "plugin/server/push/sink.h"
#include "plugin/server/paging/paging.h"

struct delivery {
	struct history *history;
	const struct destination *destination;
	const struct sink_ops *ops;
	void *sink; /* NULL while it is not connected */
	char problem[SINK_PROBLEM_LEN]; /* why the last call failed */

	struct feed feed;
	struct paging paging;
	bool was_unanswered; /* the pager's last question */
	bool is_ending; /* so the pager is to wait for nothing more */
	int64_t not_before; /* after a failure, the next try; as the other side or its rate asks */
	bool owes_gap;
	struct event_id making_up_until; /* it has gone back for what it held, up to this event */
	struct event_id passed; /* every event up to this was sent or filtered out */
	struct event_id last_sent;
	uint64_t sent;
	int64_t sent_at; /* or when it connected */

	/* The same two, as of when the other side last had all that was sent. */
	struct event_id settled;
	uint64_t settled_count;

	/* Having is not reading. What was settled one period ago, and two, and when that turned. */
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
void delivery_set_destination(struct delivery *d, const struct destination *destination);
/* Connects if need be, and learns how far the other side has got. Returns -1 on failure. */
int delivery_prepare(struct delivery *d);
enum delivery_result delivery_step(struct delivery *d);
/* After a failure, it goes back to before whatever may not have been read. */
void delivery_disconnect(struct delivery *d, bool after_failure);
void delivery_finish(struct delivery *d);

#endif
