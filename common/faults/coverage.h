/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out from the faults of some engines when none of them had the fabric in view. */
#ifndef IBHERALD_COMMON_FAULTS_COVERAGE_H
#define IBHERALD_COMMON_FAULTS_COVERAGE_H

#include "common/faults/fault.h"

#define ENGINES_MAX 64

/* A set of engines, each named by the GUID of its port; often those of one subnet. */
struct sm_set {
	uint64_t sms[ENGINES_MAX];
	size_t count;
};

struct span {
	int64_t from; /* 0 before the oldest event */
	int64_t until; /* NEVER while it lasts */
};

struct spans {
	struct span *all; /* oldest first; the caller frees it */
	size_t count;
};

/*
 * The lapses of some engines: the times in which one did not watch, or did not see everything. A
 * zeroed struct has none.
 */
struct coverage {
	struct lapse {
		uint64_t sm;
		struct span span;
		/* Why the view was lost; REASON_NONE if the engine did not watch. */
		enum reason reason;
	} * lapses;
	size_t count;
	struct sm_set engines; /* all that have had an event */
	bool has_failed; /* for want of memory */
};

/* Records @f if it is a lapse, and ignores any other fault. */
void coverage_take(struct coverage *c, const struct fault *f);
void coverage_free(struct coverage *c);

enum coverage_need { NEEDS_ANY_VIEW, NEEDS_WHOLE_VIEW };

/*
 * The holes in coverage: the times at which none of @engines had the view that @need asks for.
 * Without memory this sets @c->has_failed.
 */
struct spans coverage_holes(struct coverage *c, const struct sm_set *engines,
			    enum coverage_need need);
/* How much of the time from @from to @until lies in @holes. A single moment counts as 1. */
int64_t spans_within(const struct spans *holes, int64_t from, int64_t until);
/* The time of the oldest event, which ends a first hole that begins at 0; or else 0. */
int64_t spans_beginning(const struct spans *holes);

bool sm_set_has(const struct sm_set *engines, uint64_t sm);
bool sm_sets_overlap(const struct sm_set *a, const struct sm_set *b);
void sm_set_add(struct sm_set *engines, uint64_t sm);
void sm_set_join(struct sm_set *engines, const struct sm_set *more);

#endif
