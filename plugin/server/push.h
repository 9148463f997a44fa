/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Delivers to one configured subscriber, in order and at least once. Each has
 * its own thread, so one that is dead or slow to look up holds up no other.
 */
#ifndef IBHERALD_SERVER_PUSH_H
#define IBHERALD_SERVER_PUSH_H

#include "plugin/server/server.h"
#include "plugin/server/sink.h"

struct push;

struct push_report {
	char name[SUBSCRIBER_NAME_LEN], url[288];
	char problem[SINK_PROBLEM_LEN]; /* empty while all is well */
	struct event_id cursor; /* it is done with every event up to this */
	uint64_t behind, delivered, failures;
};

/* @config is part of @settings. */
struct push *push_start(struct history *history, struct settings *settings,
			const struct subscriber_config *config, struct event_id cursor);
void push_reconfigure(struct push *p, struct settings *settings,
		      const struct subscriber_config *config);
/* For the main thread. */
void push_report(struct push *p, struct push_report *report);
/* Has it deliver what is left, without another retry. */
void push_finish(struct push *p);
void push_join(struct push *p, int64_t deadline);
/* Its thread sends nothing more, and frees it. */
void push_remove(struct push *p);

#endif
