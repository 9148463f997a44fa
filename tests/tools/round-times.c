/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * round-times PODS RATE STRETCH: runs a master's tracker in virtual time, with the default
 * intervals made STRETCH times as long. Prints the milliseconds of a round of hosts, of counters,
 * of the tables after a sweep and of the tables at rest, and the rate that the tracker asks for.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/world.h"

#define WATCH_TIME (5 * MINUTE)

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	int pods = (int)strtol(argv[1], NULL, 10), stretch = (int)strtol(argv[3], NULL, 10);
	struct world *w = world_large(pods);
	struct probe_limits limits = DEFAULT_PROBE_LIMITS;
	struct counter_limits counters = DEFAULT_COUNTER_LIMITS;
	int64_t switches = w->node_count - pods * POD_LEAVES * LEAF_HOSTS;
	int64_t blocks = switches * (w->node_count / LIDS_PER_BLOCK + 1);

	limits.rate = strtoul(argv[2], NULL, 10);
	counters.interval *= stretch;
	w->quiet = w->has_tables = true;
	tracker_set_limits(w->tracker, limits);
	tracker_set_host_probes(w->tracker, stretch * SEC, stretch * (3 * SEC));
	tracker_set_counters(w->tracker, counters);
	tracker_set_cables(w->tracker, DEFAULT_CABLE_LIMITS);
	tracker_set_routes(w->tracker, (struct route_limits){ .are_read = true });
	world_sweep(w);
	int64_t swept_at = w->now;

	while (!tracker_summary(w->tracker).view.has_judged_routes)
		world_run(w, 100 * MSEC);
	int64_t after_sweep = w->now - swept_at;

	world_run(w, WATCH_TIME);
	w->route_reads = 0;
	world_run(w, WATCH_TIME);
	struct probe_counts probes = tracker_summary(w->tracker).probes;

	printf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
	       probes.host_interval / MSEC, probes.counter_interval / MSEC, after_sweep / MSEC,
	       blocks * WATCH_TIME / w->route_reads / MSEC, probes.needed_rate);
	world_free(w);
	return 0;
}
