/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The thread of one configured subscriber. Each has its own, so one that is
 * dead or slow to look up holds up no other. The main thread makes these calls.
 */
#ifndef IBHERALD_PLUGIN_SERVER_PUSH_PUSH_H
#define IBHERALD_PLUGIN_SERVER_PUSH_PUSH_H

#include "plugin/server/feed/history.h"
#include "plugin/server/push/sink.h"

struct push;

struct push_report {
	char name[SUBSCRIBER_NAME_LEN], url[SHOWN_URL_LEN];
	char problem[SINK_PROBLEM_LEN]; /* empty while all is well */
	struct event_id cursor; /* it is done with every event up to this */
	uint64_t behind, delivered, failures;
};

/* @destination is part of @settings. Takes over @told. Returns NULL without memory or a thread. */
struct push *push_start(struct history *history, struct settings *settings,
			const struct destination *destination, struct event_id cursor,
			struct buffer *told);
void push_reconfigure(struct push *p, struct settings *settings,
		      const struct destination *destination);
void push_report(struct push *p, struct push_report *report);
/* Appends what its pager has told, with the subscriber's name before each line. */
void push_write_told(struct push *p, struct buffer *out);
/* Asks the thread to deliver what is left and then end, without another retry. */
void push_finish(struct push *p);
void push_join(struct push *p, int64_t deadline);
/* The thread sends nothing more, and frees @p when it ends. */
void push_remove(struct push *p);

#endif
