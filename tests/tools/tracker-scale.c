/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The tracker alone, for the benchmark: tracker-scale PODS [warm]. A pod has 2,400
 * hosts on 60 leaves. Prints the microseconds for a reconciliation and for
 * losing half the fabric at once, and the bytes that the tracker holds.
 */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/world.h"

#define LEAVES 60
#define HOSTS 40
#define SPINES 2

static size_t allocated(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static void empty_cache(void)
{
	static volatile char other_work[128 * MIB];

	for (size_t i = 0; i < sizeof(other_work); i += 64)
		other_work[i]++;
}

int main(int argc, char **argv)
{
	int pods = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 2;
	struct world *w = world_new(0, (size_t)pods * (LEAVES * (HOSTS + 1) + SPINES) + 2);
	int core = world_switch(w, "core", world_host(w, "sm", 0, -1));

	world_cable(w, 0, core);
	for (int pod = 0; pod < pods; pod++) {
		int spine = w->node_count;

		for (int i = 0; i < SPINES; i++)
			world_cable(w, world_switch(w, "spine", w->node_count), core);
		for (int l = 0; l < LEAVES; l++) {
			int leaf = world_switch(w, "leaf", w->node_count);

			for (int i = 0; i < SPINES; i++)
				world_cable(w, leaf, spine + i);
			for (int i = 0; i < HOSTS; i++)
				world_host(w, "node", w->node_count, leaf);
		}
	}
	size_t before = allocated();

	w->quiet = true;
	world_sweep(w);
	size_t bytes = allocated() - before;

	/* OpenSM's own sweep has been through the cache by the time it reports. */
	w->before_report = argc > 2 ? NULL : empty_cache;
	w->tracker_time = 0;
	world_sweep(w);
	int64_t reconciliation = w->tracker_time;
	uint64_t seq = w->seq;

	if (w->before_report)
		empty_cache();
	w->tracker_time = 0;
	for (int i = 0; i < pods / 2 * SPINES; i++)
		world_set(w, w->nodes[core].cable[2 + i] - 1, false);
	while (w->seq - seq < (uint64_t)pods / 2 * (LEAVES * (HOSTS + 1) + SPINES))
		world_run(w, MSEC);
	printf("%lld %lld %zu\n", (long long)reconciliation, (long long)w->tracker_time, bytes);
	world_free(w);
	return 0;
}
