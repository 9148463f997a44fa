/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The checking of routes on 48,000 ports, for the benchmark. Prints the microseconds that the
 * tracker takes to read and check all tables anew, its longest run in that time, its longest run
 * without tables, and its bytes of tables for each 1,000 pairs of a switch and a LID.
 */
#include <malloc.h>
#include <stdio.h>

#include "tests/unit/world.h"

/* At the default rate a quick round takes less than this. */
#define ROUND_TIME (15 * MINUTE)

static size_t allocated(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static int64_t longest_run_in(struct world *w, int64_t duration)
{
	w->longest_run = w->tracker_time = 0;
	world_run(w, duration);
	return w->longest_run;
}

int main(void)
{
	struct world *w = world_pods((struct pod_shape){
		.pods = 25, .leaves = 40, .hosts = 48, .spines = 4, .uplinks = 4, .rails = 8 });

	w->quiet = true;
	world_sweep(w);
	world_route(w);
	world_run(w, MINUTE);
	int64_t without = longest_run_in(w, ROUND_TIME), idle_time = w->tracker_time;
	size_t before = allocated(),
	       pairs = (size_t)(w->node_count - 48000) * (size_t)w->node_count;

	tracker_set_routes(w->tracker, (struct route_limits){ .are_read = true });
	int64_t longest = longest_run_in(w, ROUND_TIME);

	if (!tracker_summary(w->tracker).view.has_judged_routes)
		return 1;
	printf("%lld %lld %lld %zu\n", (long long)(w->tracker_time - idle_time), (long long)longest,
	       (long long)without, 1000 * (allocated() - before) / pairs);
	world_free(w);
	return 0;
}
