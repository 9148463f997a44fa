/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tests in the virtual world begin with, and how they check its story. */
#ifndef IBHERALD_TESTS_UNIT_SCENES_H
#define IBHERALD_TESTS_UNIT_SCENES_H

#include "tests/unit/unit.h"
#include "tests/unit/world.h"

/* Asserts that these events, and no others, have come since the last call. */
#define expect(w, events) \
	do { \
		assert_string_equal((w)->story.data, events); \
		buffer_consume(&(w)->story, (w)->story.len); \
	} while (0)

#define expect_findings(w, events) \
	do { \
		assert_string_equal((w)->findings.data, events); \
		buffer_consume(&(w)->findings, (w)->findings.len); \
	} while (0)

static inline struct world *started(struct world *w, int64_t interval, int64_t timeout)
{
	tracker_set_host_probes(w->tracker, interval, timeout);
	world_sweep(w);
	world_run(w, 2 * interval + 100 * MSEC);
	expect(w, "sm.master; ");
	return w;
}

static inline struct world *tree(void)
{
	return started(world_tree(4, 4, 2), SEC, 3 * SEC);
}

static inline void cut_switch(struct world *w, const char *name)
{
	const struct world_node *n = &w->nodes[world_find(w, name)];

	for (int num = 1; num <= n->ports; num++) {
		if (n->cable[num])
			world_set(w, n->cable[num] - 1, false);
	}
}

#endif
