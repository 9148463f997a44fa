/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out from the faults of some engines when none of them had the fabric in view. */
#ifndef IBHERALD_COMMON_FAULTS_COVERAGE_H
#define IBHERALD_COMMON_FAULTS_COVERAGE_H

#include "common/faults/fault.h"

#define ENGINES_MAX 64

/* The engines that know of some port, and so are of its subnet. */
struct sm_set {
	uint64_t sms[ENGINES_MAX];
	size_t count;
};

struct span {
	int64_t from,
		until; /* @from is 0 before the oldest event, and @until NEVER while it lasts */
};

struct spans {
	struct span *all; /* oldest first; the caller frees it */
	size_t count;
};

/* A zeroed struct has had no fault. */
struct coverage {
	struct lapse {
		uint64_t sm;
		struct span span;
		enum reason reason; /* of a lost view; none if the engine did not watch at all */
	} * lapses;
	size_t count;
	struct sm_set engines; /* all that have had an event */
	bool has_failed; /* for want of memory */
};

/* Takes any fault, and keeps those that bear on this. */
void coverage_take(struct coverage *c, const struct fault *f);
void coverage_free(struct coverage *c);

enum coverage_need { NEEDS_ANY_VIEW, NEEDS_WHOLE_VIEW };

/* The times at which none of @engines had such a view. Without memory it sets @c->has_failed. */
struct spans coverage_holes(struct coverage *c, const struct sm_set *engines,
			    enum coverage_need need);
/* How much of a span lies in the holes. A single moment counts as 1. */
int64_t spans_within(const struct spans *holes, int64_t from, int64_t until);
/* The time of the oldest event, if the first hole is the one before that; else 0. */
int64_t spans_beginning(const struct spans *holes);

bool sm_set_has(const struct sm_set *engines, uint64_t sm);
bool sm_sets_meet(const struct sm_set *a, const struct sm_set *b);
void sm_set_add(struct sm_set *engines, uint64_t sm);

#endif
