/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Random faults on random fabrics, with traps lost, repeated and out of order,
 * replies that overtake each other, stale sweeps and restarts. The judge is a
 * plain search. "test-random N" runs N sequences.
 */
#include <stdio.h>

#include "tests/unit/unit.h"
#include "tests/unit/world.h"

#define NODES 32
#define CABLES 64
#define RECALLS 4096

static unsigned long sequences = 3000;

static struct {
	uint64_t seed;
	/* What has been told, and whether it has really been down since it was up. */
	bool down[NODES], has_failed[NODES];
	bool link_down[CABLES], link_has_failed[CABLES];
	struct saved *saved;
	struct event recalls[RECALLS];
	size_t recall_count;
} judge;

#define check(condition, w) \
	do { \
		if (!(condition)) \
			fail_msg("seed %lu: %s after %s", (unsigned long)judge.seed, #condition, \
				 (w)->story.data); \
	} while (0)

static void note_failures(struct world *w)
{
	world_search(w, PORT_ACTIVE);
	for (int i = 0; i < w->node_count; i++)
		judge.has_failed[i] |= !w->nodes[i].found;
	for (int i = 0; i < w->cable_count; i++)
		judge.link_has_failed[i] |= w->cables[i].state != PORT_ACTIVE;
}

static void on_event(struct world *w, const struct event *e)
{
	bool link = e->type == EVENT_LINK_DOWN || e->type == EVENT_LINK_UP;
	bool down = e->type == EVENT_PORT_DOWN || e->type == EVENT_SWITCH_DOWN ||
		    e->type == EVENT_LINK_DOWN;

	check(judge.recall_count < RECALLS, w);
	judge.recalls[judge.recall_count++] = *e;
	if (!link && !down && e->type != EVENT_PORT_UP && e->type != EVENT_SWITCH_UP)
		return;
	int node = world_node_of(&e->port),
	    cable = link ? w->nodes[node].cable[e->port.num] - 1 : 0;
	bool *told = link ? &judge.link_down[cable] : &judge.down[node];
	bool *failed = link ? &judge.link_has_failed[cable] : &judge.has_failed[node];

	check(*told != down, w);
	check(!down || *failed, w);
	check(e->reason != REASON_NOT_RESPONDING ||
		      judge.link_has_failed[w->nodes[node].cable[1] - 1],
	      w);
	*told = down;
	*failed &= down;
	note_failures(w);
}

static struct world *random_fabric(uint64_t seed)
{
	struct world *w = world_new(seed, NODES);
	int switches = 1 + (int)world_random(w, 6);

	world_host(w, "n", 0, -1);
	for (int i = 1; i <= switches; i++)
		world_cable(w, world_switch(w, "s", i),
			    i == 1 ? 0 : 1 + (int)world_random(w, i - 1));
	for (int i = (int)world_random(w, 8); i; i--)
		world_cable(w, 1 + (int)world_random(w, switches),
			    1 + (int)world_random(w, switches));
	for (int i = 1; i <= 8; i++)
		world_host(w, "n", i, 1 + (int)world_random(w, switches));
	return w;
}

static void save(struct world *w)
{
	saved_free(judge.saved);
	judge.saved = tracker_save(w->tracker);
	judge.recall_count = 0;
}

static void restart(struct world *w)
{
	world_restart(w);
	tracker_restore(w->tracker, judge.saved);
	for (size_t i = 0; i < judge.recall_count; i++)
		tracker_recall(w->tracker, &judge.recalls[i]);
	w->sweep_step = 0;
}

static void random_step(struct world *w)
{
	uint32_t choice = world_random(w, 100);
	int cable = (int)world_random(w, w->cable_count),
	    node = (int)world_random(w, w->node_count);

	if (choice < 25) {
		world_set(w, cable, w->cables[cable].state == PORT_DOWN);
	} else if (choice < 30) {
		for (int num = 1, plug = (int)world_random(w, 2); num <= w->nodes[node].ports;
		     num++) {
			cable = w->nodes[node].cable[num] - 1;
			if (plug == (w->cables[cable].state == PORT_DOWN))
				world_set(w, cable, plug);
		}
	} else if (choice < 36 && w->nodes[node].is_switch) {
		world_trap(w, node);
	} else if (choice < 37) {
		restart(w);
	} else if (choice < 39) {
		save(w);
	} else if (choice < 80) {
		world_sweep_step(w);
	} else {
		world_run(w, world_random(w, choice < 97 ? 3 * MSEC : SEC));
	}
	note_failures(w);
}

static void run_sequence(uint64_t seed)
{
	struct world *w = random_fabric(seed);

	memset(&judge, 0, sizeof(judge));
	judge.seed = seed;
	world_sweep(w);
	save(w);
	w->on_event = on_event;
	w->trap_loss = (int)world_random(w, 60);
	w->loss = (int)world_random(w, 30);
	w->jitter = world_random(w, 2 * MSEC);
	for (int i = 0; i < 120; i++)
		random_step(w);

	/* Calm returns, and lasts until every flapping cable has settled. */
	w->loss = 0;
	if (w->cables[0].state == PORT_DOWN)
		world_set(w, 0, true);
	for (int i = 0; i < 3; i++) {
		while (w->sweep_step % 5) {
			world_sweep_step(w);
			note_failures(w);
		}
		world_sweep(w);
		world_run(w, i == 1 ? 11 * SEC : SEC);
	}
	world_run(w, 2 * SEC);
	world_search(w, PORT_ACTIVE);
	for (int i = 0; i < w->node_count; i++) {
		const struct world_node *n = &w->nodes[i];

		check(judge.down[i] == !n->found, w);
		check(n->is_switch || n->status.state == (n->found ? STATE_UP : STATE_DOWN), w);
	}
	for (int i = 0; i < w->cable_count; i++) {
		const struct world_node *a = &w->nodes[w->cables[i].node[0]],
					*b = &w->nodes[w->cables[i].node[1]];

		if (a->is_switch && b->is_switch && a->found && b->found)
			check(judge.link_down[i] == (w->cables[i].state == PORT_DOWN), w);
	}
	saved_free(judge.saved);
	world_free(w);
}

TEST(random_faults)
{
	for (uint64_t seed = 1; seed <= sequences; seed++)
		run_sequence(seed);
	/* In each, a switch was reached over a cable that a sweep had only just activated. */
	run_sequence(18240);
	run_sequence(183604);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { CASE(random_faults) };

	if (argc > 1)
		sequences = strtoul(argv[1], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
