/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pager stands between the events and a webhook that is for people. It takes
 * in many events, and says when there is one body to post for them all.
 */
#ifndef IBHERALD_SERVER_PAGING_PAGER_H
#define IBHERALD_SERVER_PAGING_PAGER_H

#include "common/config/config.h"
#include "common/model/open_faults.h"

/* What is wrong now, within the subscriber's filter. */
struct fabric_state {
	struct open_faults faults;
	bool follows_gap; /* events were missed before it */
	bool has_new_terms; /* the silences or the next field have changed since the last state */
	bool leaves_pushing; /* to another SM, which is the master */
};

/* Times are by the monotonic clock. A call that returns an int gives -1 without memory. */
struct pager_ops {
	void *(*create)(enum format format);
	int (*take_event)(void *pager, const struct event *event, int64_t now);
	int (*take_state)(void *pager, const struct fabric_state *state, int64_t now);

	/* Whether it wants the state, also with no gap. NULL if it never does. */
	bool (*wants_state)(const void *pager, bool has_new_terms, int64_t now);

	/* When to post, or NEVER if it holds nothing back. With @at_once, only its rate delays
	 * that. */
	int64_t (*due)(const void *pager, bool at_once);

	/* Gives the body for one try. */
	int (*write)(void *pager, struct buffer *body, int64_t now);
	void (*note_posted)(void *pager);
	void (*destroy)(void *pager);
};

extern const struct pager_ops chat_pager, alert_pager;

#endif
