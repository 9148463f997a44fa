/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/coverage.h"
#include "common/util/array.h"

static size_t index_of(const struct sm_set *engines, uint64_t sm)
{
	size_t place = 0;

	while (place < engines->count && engines->sms[place] != sm)
		place++;
	return place;
}

bool sm_set_has(const struct sm_set *engines, uint64_t sm)
{
	return index_of(engines, sm) < engines->count;
}

bool sm_sets_overlap(const struct sm_set *a, const struct sm_set *b)
{
	for (size_t i = 0; i < b->count; i++) {
		if (sm_set_has(a, b->sms[i]))
			return true;
	}
	return false;
}

void sm_set_add(struct sm_set *engines, uint64_t sm)
{
	if (engines->count < ENGINES_MAX && !sm_set_has(engines, sm))
		engines->sms[engines->count++] = sm;
}

void sm_set_join(struct sm_set *engines, const struct sm_set *more)
{
	for (size_t i = 0; i < more->count; i++)
		sm_set_add(engines, more->sms[i]);
}

void coverage_take(struct coverage *c, const struct fault *f)
{
	const struct event *e = &f->event;

	if (!fault_is_unwatched_time(f))
		return;
	struct lapse *added = ARRAY_APPEND(c->lapses, c->count);
	enum reason reason = e->reason ? e->reason : REASON_STARTING;

	c->has_failed |= !added;
	if (added)
		*added = (struct lapse){ e->sm,
					 { f->from, f->until },
					 e->type == EVENT_VIEW_LOST ? reason : REASON_NONE };
	/*
	 * Every engine has an sm.stopped for the time before its oldest event, so this finds all.
	 */
	if (e->type == EVENT_SM_STOPPED)
		sm_set_add(&c->engines, e->sm);
}

void coverage_free(struct coverage *c)
{
	free(c->lapses);
}

/* Whether nothing was in view. The reasons below make only some ports or hosts unknown. */
static bool is_total(const struct lapse *lapse)
{
	return lapse->reason != REASON_SWITCH_NOT_RESPONDING && lapse->reason != REASON_NO_ROUTE &&
	       lapse->reason != REASON_HOSTS_SILENT && lapse->reason != REASON_NO_PROBER;
}

/* One end of one lapse. */
struct edge {
	int64_t time;
	size_t engine;
	bool begins;
};

/* At equal times a beginning sorts first, so that adjacent lapses leave no gap between them. */
static int compare_edges(const void *x, const void *y)
{
	const struct edge *a = x, *b = y;
	int order = compare_numbers((uint64_t)a->time, (uint64_t)b->time);

	return order ? order : b->begins - a->begins;
}

static void add_hole(struct coverage *c, struct spans *holes, struct span span)
{
	if (span.from == span.until)
		return;
	struct span *added = ARRAY_APPEND(holes->all, holes->count);

	c->has_failed |= !added;
	if (added)
		*added = span;
}

static void find_holes(struct coverage *c, struct spans *holes, const struct edge *edges,
		       size_t count, size_t watching)
{
	size_t lapses[ENGINES_MAX] = { 0 };
	int64_t from = 0;

	for (const struct edge *e = edges; e < edges + count; e++) {
		if (e->begins && !lapses[e->engine]++ && !--watching)
			from = e->time;
		if (!e->begins && !--lapses[e->engine] && !watching++)
			add_hole(c, holes, (struct span){ from, e->time });
	}
}

struct spans coverage_holes(struct coverage *c, const struct sm_set *wanted,
			    enum coverage_need need)
{
	struct edge *edges = calloc(2 * c->count + 1, sizeof(*edges));
	struct sm_set engines = { 0 };
	struct spans holes = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < wanted->count; i++) {
		if (sm_set_has(&c->engines, wanted->sms[i]))
			sm_set_add(&engines, wanted->sms[i]);
	}
	for (const struct lapse *l = c->lapses; edges && l < c->lapses + c->count; l++) {
		size_t engine = index_of(&engines, l->sm);

		if (engine == engines.count || (need == NEEDS_ANY_VIEW && !is_total(l)))
			continue;
		edges[count++] = (struct edge){ l->span.from, engine, true };
		edges[count++] = (struct edge){ l->span.until, engine, false };
	}
	c->has_failed |= !edges;
	if (count) {
		qsort(edges, count, sizeof(*edges), compare_edges);
		find_holes(c, &holes, edges, count, engines.count);
	} else {
		add_hole(c, &holes, (struct span){ 0, NEVER });
	}
	free(edges);
	return holes;
}

int64_t spans_within(const struct spans *holes, int64_t from, int64_t until)
{
	int64_t sum = 0;

	until = MAX(until, from + 1);
	for (const struct span *s = holes->all; s < holes->all + holes->count; s++)
		sum += MAX(MIN(s->until, until) - MAX(s->from, from), 0);
	return sum;
}

int64_t spans_beginning(const struct spans *holes)
{
	return holes->count && !holes->all->from && holes->all->until != NEVER ? holes->all->until :
										 0;
}
