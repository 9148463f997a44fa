/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out at which times some subnet manager had the whole fabric in view. */
#ifndef IBHERALD_CLIENT_CMD_COVERAGE_H
#define IBHERALD_CLIENT_CMD_COVERAGE_H

#include "common/model/event.h"

struct span {
	int64_t from, until; /* @until is NEVER while it lasts */
};

/* A zeroed struct covers no time. */
struct coverage {
	bool needs_whole_view; /* so a view that is lost in part does not count either */
	struct span *spans;
	size_t count;
	int64_t begins; /* with the oldest event, or 0 if there is none */
};

/* What one subnet manager's events have said so far. A zeroed struct has had none. */
struct watcher {
	enum role role; /* ROLE_STARTING until one is told */
	bool is_blind; /* it has lost its whole view, and not restored it */
	uint32_t run; /* of the engine that told that role */
	int64_t heard_at; /* from that run */
	int64_t watching_since; /* or 0 */
};

/* Takes each event of @watcher in order. */
void coverage_take(struct coverage *c, struct watcher *watcher, const struct event *event);
/* It has no more events, and is known to have run until @time. */
void coverage_end(struct coverage *c, struct watcher *watcher, int64_t time);
void coverage_free(struct coverage *c);

bool coverage_has(const struct coverage *c, int64_t time);
/* The times since @c->begins that nobody watched, oldest first. The caller frees them. */
struct span *coverage_holes(struct coverage *c, size_t *count);

/* How much of a span somebody watched. */
int64_t coverage_within(struct coverage *c, int64_t from, int64_t until);

#endif
