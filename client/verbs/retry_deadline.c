/* SPDX-License-Identifier: BSD-2-Clause */
#include "client/verbs/retry_deadline.h"

/* A host that has just rebooted still counts as crashed, until its next probe. */
#define STALE_CRASH_TIME (5 * SEC)
#define TIMEOUT_UNIT_NS INT64_C(4096)

/*
 * Returns how long the adapter itself would retry. The timeout has 5 bits and the retry count 3, as
 * in the specification. A timeout of 0 never runs out.
 */
static int64_t retry_time(const struct route *route)
{
	unsigned int exponent = route->timeout & 0x1f, tries = (route->retry_count & 7) + 1;

	if (!route->has_timeout)
		return 0;
	return exponent ? (TIMEOUT_UNIT_NS << exponent) * tries / 1000 : NEVER;
}

bool retry_deadline_has_passed(const struct route *route, const void *outage)
{
	const struct outage *o = outage;
	/* The part of an outage before the queue pair was connected does not count. */
	int64_t age = clock_mono() - route->connected_at;
	int64_t for_link = MAX(o->grace.link, o->ignores_retries ? 0 : retry_time(route));
	int64_t for_crash = MAX(o->grace.crash, route->peer_was_up ? 0 : STALE_CRASH_TIME);

	return MIN(o->link_down_for, age) >= for_link || MIN(o->crashed_for, age) >= for_crash;
}
