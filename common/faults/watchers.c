/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/watchers.h"
#include "common/util/array.h"

struct watcher *watchers_find(const struct watchers *w, uint64_t sm)
{
	for (size_t i = 0; i < w->count; i++) {
		if (w->all[i].sm == sm)
			return &w->all[i];
	}
	return NULL;
}

void watchers_free(struct watchers *w)
{
	free(w->all);
}

static void end_lapse(struct watchers *w, const struct event *e)
{
	struct fault *lapse = fault_set_find(w->set, engine_topic(SUBJECT_SM, e->sm));

	if (lapse)
		fault_set_end(w->set, lapse, e);
}

static void open_lapse(struct watchers *w, const struct event *e, int64_t from)
{
	struct topic *topic = fault_set_topic(w->set, engine_topic(SUBJECT_SM, e->sm));

	if (topic && !topic->open)
		fault_set_open(w->set, topic, e, from);
}

static void note_silent_stop(struct watchers *w, uint64_t sm, int64_t time)
{
	open_lapse(w, &(struct event){ .type = EVENT_SM_STOPPED, .sm = sm }, time);
}

void watchers_note_end(struct watchers *w, uint64_t sm, int64_t time)
{
	const struct watcher *watcher = watchers_find(w, sm);

	/* Whatever else is known, it was there for its last event. */
	if (watcher && time != NEVER)
		note_silent_stop(w, sm, MAX(time, watcher->heard_at + 1));
}

static bool watches(enum role role)
{
	return role == ROLE_MASTER || role == ROLE_STANDBY || role == ROLE_OBSERVER;
}

static bool is_takeover(enum role before, enum role after)
{
	return (before == ROLE_STANDBY && after == ROLE_MASTER) ||
	       (before == ROLE_MASTER && after == ROLE_STANDBY);
}

static void take_role(struct watchers *w, struct watcher *watcher, const struct event *e)
{
	enum role role = event_types[e->type].role;

	end_lapse(w, e);
	if (is_takeover(watcher->role, role)) {
		open_lapse(w, e, e->time);
		end_lapse(w, e);
	}
	if (!watches(role))
		open_lapse(w, e, e->time);
	watcher->role = role;
}

void watchers_note_presence(struct watchers *w, const struct event *e)
{
	struct watcher *watcher = watchers_find(w, e->sm);

	if (watcher) {
		if (e->id.run == watcher->run)
			watcher->heard_at = e->time;
		return;
	}
	watcher = ARRAY_APPEND(w->all, w->count);
	w->set->has_failed |= !watcher;
	if (!watcher)
		return;
	*watcher = (struct watcher){ e->sm, e->id.run, ROLE_STARTING, e->time, e->time };
	/* Nothing is known of the time before its oldest event. */
	note_silent_stop(w, e->sm, 0);
	end_lapse(w, e);
}

void watchers_take(struct watchers *w, const struct event *e)
{
	watchers_note_presence(w, e);
	struct watcher *watcher = event_subject(e) == SUBJECT_SM ? watchers_find(w, e->sm) : NULL;

	if (!watcher)
		return;
	if (e->id.run != watcher->run) {
		/* The earlier run may have ended without a word, and its role is no one's now. */
		watchers_note_end(w, e->sm, e->unwatched_since);
		*watcher = (struct watcher){ e->sm, e->id.run, ROLE_STARTING, e->time, e->time };
	}
	take_role(w, watcher, e);
}
