/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the times at which an engine did not watch, which are faults like any other. */
#ifndef IBHERALD_COMMON_FAULTS_WATCHERS_H
#define IBHERALD_COMMON_FAULTS_WATCHERS_H

#include "common/faults/fault_set.h"

/* What one engine's events have said so far. */
struct watcher {
	uint64_t sm;
	uint32_t run;
	enum role role; /* ROLE_STARTING until one is told */
	int64_t heard_at;
	int64_t run_began_at;
};

struct watchers {
	struct fault_set *set;
	struct watcher *all;
	size_t count;
};

/* Takes every event, each engine's in order. */
void watchers_take(struct watchers *w, const struct event *event);
/* The same for an event that is only to show that its engine was there. */
void watchers_note_presence(struct watchers *w, const struct event *event);
/* That engine has no more events, and is known to have run until @time. */
void watchers_note_end(struct watchers *w, uint64_t sm, int64_t time);
/* Returns NULL if it has had no event. */
struct watcher *watchers_find(const struct watchers *w, uint64_t sm);
void watchers_free(struct watchers *w);

#endif
