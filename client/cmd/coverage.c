/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "client/cmd/coverage.h"
#include "client/cmd/die.h"
#include "common/util/array.h"

static void stop_watching(struct coverage *c, struct watcher *w, int64_t time)
{
	if (w->watching_since) {
		struct span *span = need(ARRAY_APPEND(c->spans, c->count));

		*span = (struct span){ w->watching_since, time };
	}
	w->watching_since = 0;
}

void coverage_end(struct coverage *c, struct watcher *w, int64_t time)
{
	/* Whatever else is known, it was there for its last event. */
	stop_watching(c, w, MAX(time, w->heard_at + 1));
}

static void take_role(struct coverage *c, struct watcher *w, const struct event *e)
{
	/* The earlier run may have ended without a word. */
	bool is_new_run = e->id.run != w->run;

	if (is_new_run)
		coverage_end(c, w, e->unwatched_since);
	w->run = e->id.run;
	w->role = event_types[e->type].role;
	/* A new master has swept. Within a run only view.restored ends the loss of a view. */
	if (w->role == ROLE_MASTER && (is_new_run || !c->needs_whole_view))
		w->is_blind = false;
}

static void take_view(struct coverage *c, struct watcher *w, const struct event *e)
{
	if (e->reason == REASON_STALLED)
		coverage_end(c, w, e->unwatched_since);
	/* A master goes on seeing by its sweeps. */
	bool needs_prober = w->role != ROLE_MASTER;

	w->is_blind = (c->needs_whole_view && e->type == EVENT_VIEW_LOST) ||
		      (needs_prober && e->reason == REASON_NO_PROBER) ||
		      e->reason == REASON_STALLED || e->reason == REASON_ISOLATED ||
		      e->reason == REASON_CUT_OFF || e->reason == REASON_STANDBY;
}

static bool watches(const struct watcher *w)
{
	return !w->is_blind &&
	       (w->role == ROLE_MASTER || w->role == ROLE_STANDBY || w->role == ROLE_OBSERVER);
}

void coverage_take(struct coverage *c, struct watcher *w, const struct event *e)
{
	if (!c->begins || e->time < c->begins)
		c->begins = e->time;
	if (event_subject(e) == SUBJECT_SM) {
		take_role(c, w, e);
	} else if (event_subject(e) == SUBJECT_VIEW) {
		take_view(c, w, e);
	} else if (w->role == ROLE_STARTING) {
		/* The role's own event has left the journal, but only a watcher has such news. */
		w->role = ROLE_OBSERVER;
		w->run = e->id.run;
	}
	if (!watches(w))
		stop_watching(c, w, e->time);
	else if (!w->watching_since)
		w->watching_since = e->time;
	if (e->id.run == w->run)
		w->heard_at = e->time;
}

void coverage_free(struct coverage *c)
{
	free(c->spans);
}

bool coverage_has(const struct coverage *c, int64_t time)
{
	for (size_t i = 0; i < c->count; i++) {
		if (c->spans[i].from <= time && time < c->spans[i].until)
			return true;
	}
	return false;
}

static int span_compare(const void *a, const void *b)
{
	const struct span *x = a, *y = b;

	return compare_numbers((uint64_t)x->from, (uint64_t)y->from);
}

struct span *coverage_holes(struct coverage *c, size_t *count)
{
	struct span *holes = need(calloc(c->count + 1, sizeof(*holes)));
	int64_t covered_until = c->begins;

	if (c->count)
		qsort(c->spans, c->count, sizeof(*c->spans), span_compare);
	*count = 0;
	for (size_t i = 0; i < c->count; i++) {
		if (c->spans[i].from > covered_until)
			holes[(*count)++] = (struct span){ covered_until, c->spans[i].from };
		covered_until = MAX(covered_until, c->spans[i].until);
	}
	if (c->begins && covered_until != NEVER)
		holes[(*count)++] = (struct span){ covered_until, NEVER };
	return holes;
}

int64_t coverage_within(struct coverage *c, int64_t from, int64_t until)
{
	size_t count;
	struct span *holes = coverage_holes(c, &count);

	from = c->begins ? MAX(from, c->begins) : until;
	int64_t covered = MAX(until - from, 0);

	for (size_t i = 0; i < count; i++)
		covered -= MAX(MIN(holes[i].until, until) - MAX(holes[i].from, from), 0);
	free(holes);
	return covered;
}
