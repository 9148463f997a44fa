/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Random faults on random fabrics, with traps lost, repeated and out of order,
 * replies that overtake each other, stale sweeps and restarts. Every other
 * sequence also has host probes, crashes, moved cables, time as a standby and
 * crashes of the engine. The judge is a plain search. "test-random N" runs N sequences of each
 * kind.
 */
#include <stdio.h>

#include "common/model/store/apply.h"
#include "tests/unit/unit.h"
#include "tests/unit/world.h"

#define NODES 32
#define CABLES 64
#define HOSTS 8
#define HOST_INTERVAL (200 * MSEC)
#define HOST_TIMEOUT (600 * MSEC)

static unsigned long sequences = 1500;

static struct {
	uint64_t seed;
	int64_t host_interval;
	/* What has been told, and whether it has really been down since it was up. */
	bool down[NODES], has_failed[NODES];
	bool link_down[CABLES], link_has_failed[CABLES];
	bool host_down[NODES], host_has_failed[NODES];
	struct store disk; /* the saved state, with the events after it applied */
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
	for (int i = 0; i < w->node_count; i++) {
		judge.has_failed[i] |= !w->nodes[i].found;
		judge.host_has_failed[i] |= w->nodes[i].crashed;
	}
	for (int i = 0; i < w->cable_count; i++)
		judge.link_has_failed[i] |= w->cables[i].state != PORT_ACTIVE;
}

static void on_host_event(struct world *w, const struct event *e)
{
	int node = world_node_of(&e->port);
	bool down = e->type == EVENT_HOST_DOWN;

	check(judge.host_down[node] != down, w);
	check(!down || judge.host_has_failed[node], w);
	judge.host_down[node] = down;
	judge.host_has_failed[node] = w->nodes[node].crashed;
}

static void on_event(struct world *w, const struct event *e)
{
	bool link = e->type == EVENT_LINK_DOWN || e->type == EVENT_LINK_UP;
	bool down = e->type == EVENT_PORT_DOWN || e->type == EVENT_SWITCH_DOWN ||
		    e->type == EVENT_LINK_DOWN;

	check(store_apply(&judge.disk, e) == 0, w);
	if (e->type == EVENT_HOST_DOWN || e->type == EVENT_HOST_UP)
		on_host_event(w, e);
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

static void save(struct world *w)
{
	struct inventory *told = tracker_save(w->tracker);

	store_free(&judge.disk);
	store_init(&judge.disk);
	check(told && store_load(&judge.disk, told) == 0, w);
	inventory_free(told);
}

static void restart(struct world *w, void (*replace)(struct world *, const struct inventory *))
{
	struct inventory *told = store_inventory(&judge.disk);

	replace(w, told);
	tracker_set_host_probes(w->tracker, judge.host_interval, HOST_TIMEOUT);
	inventory_free(told);
}

/* The saved state comes only when the new tracker has seen the fabric by itself. */
static void restart_with_late_disk(struct world *w)
{
	struct inventory *told = store_inventory(&judge.disk);

	world_restart(w, NULL);
	tracker_set_host_probes(w->tracker, judge.host_interval, HOST_TIMEOUT);
	world_sweep(w);
	world_run(w, SEC);
	note_failures(w);
	check(tracker_is_settled(w->tracker), w);
	tracker_restore(w->tracker, told);
	inventory_free(told);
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
			if (cable >= 0 && plug == (w->cables[cable].state == PORT_DOWN))
				world_set(w, cable, plug);
		}
	} else if (choice < 36 && w->nodes[node].is_switch) {
		world_trap(w, node);
	} else if (choice < 37) {
		restart(w, world_restart);
	} else if (choice < 39) {
		save(w);
	} else if (choice < 80) {
		world_sweep_step(w);
	} else {
		world_run(w, world_random(w, choice < 97 ? 3 * MSEC : SEC));
	}
	note_failures(w);
}

/* The switches follow the SM's own node, and the other hosts come last. */
static void random_upheaval(struct world *w)
{
	int switches = w->node_count - HOSTS - 1;
	int host = w->node_count - 1 - (int)world_random(w, HOSTS);
	uint32_t choice = world_random(w, 100);

	if (choice < 30) {
		w->nodes[host].crashed = !w->nodes[host].crashed;
	} else if (choice < 50) {
		int cable = w->nodes[choice < 35 ? 0 : host].cable[1] - 1;

		/* No hand moves a cable within one poll of the SM's own port. */
		world_set(w, cable, false);
		note_failures(w);
		world_run(w, 150 * MSEC);
		world_move(w, cable, 1 + (int)world_random(w, switches));
	} else if (choice < 70 && w->master) {
		world_take_over(w);
	} else if (choice < 60) {
		world_search(w, PORT_ACTIVE);
		if (w->nodes[host].found)
			world_stand_by(w, host);
	} else if (choice < 80) {
		restart(w, world_replace_engine);
	} else {
		world_run(w, world_random(w, 2 * SEC));
	}
	note_failures(w);
}

static void check_published_link(struct world *w, int cable)
{
	const struct world_cable *c = &w->cables[cable];
	const struct link_status *link =
		store_link(&w->published, (struct link_end){ world_guid(c->node[0]), c->num[0] });

	check(link && link == store_link(&w->published,
					 (struct link_end){ world_guid(c->node[1]), c->num[1] }),
	      w);
	check(link && link->active == (c->state == PORT_ACTIVE), w);
	check(link && (link->state == STATE_DOWN) == judge.link_down[cable], w);
}

/* Returns whether @node lies beyond a cut, of which the engine must be on the smaller side. */
static bool check_beyond_cut(struct world *w, int node)
{
	const struct world_node *n = &w->nodes[node];
	int hosts_beyond = 0;

	if (tracker_summary(w->tracker).view.lost_for != REASON_CUT_OFF || n->found ||
	    (!n->is_switch && n->status.reason != REASON_CUT_OFF))
		return false;
	for (int i = 0; i < w->node_count; i++)
		hosts_beyond += !w->nodes[i].is_switch && !w->nodes[i].found;
	check(2 * hosts_beyond > HOSTS + 1, w);
	check(n->is_switch || n->status.state == STATE_UNKNOWN, w);
	check(!n->is_switch || store_switch(&w->published, world_guid(node))->is_unseen, w);
	return true;
}

static void run_sequence(uint64_t seed, bool upheavals)
{
	/* Every host could be moved to one switch, and one of them once more. */
	struct world_shape shape = {
		.switches_max = 6, .spare_cables_max = 7, .hosts = HOSTS, .free_ports = HOSTS + 2
	};
	struct world *w = world_at_random(seed, NODES, shape);

	memset(&judge, 0, sizeof(judge));
	store_init(&judge.disk);
	judge.seed = seed;
	w->holds_traps = seed % 2;
	judge.host_interval = upheavals ? HOST_INTERVAL : 0;
	tracker_set_host_probes(w->tracker, judge.host_interval, HOST_TIMEOUT);
	world_sweep(w);
	save(w);
	w->on_event = on_event;
	w->trap_loss = (int)world_random(w, 60);
	w->loss = (int)world_random(w, 30);
	w->jitter = world_random(w, 2 * MSEC);
	for (int i = 0; i < 120; i++) {
		random_step(w);
		if (upheavals && i % 8 == 0)
			random_upheaval(w);
	}

	/* Calm returns, and lasts until every flapping cable has settled. */
	w->loss = 0;
	if (w->master)
		world_take_over(w);
	if (w->cables[0].state == PORT_DOWN)
		world_set(w, 0, true);
	if (seed % 3 == 0)
		restart_with_late_disk(w);
	for (int i = 0; i < 3; i++) {
		while (w->sweep_step % 5) {
			world_sweep_step(w);
			note_failures(w);
		}
		world_sweep(w);
		world_run(w, i == 1 ? 46 * SEC : SEC);
	}
	world_run(w, 2 * SEC);
	world_search(w, PORT_ACTIVE);
	for (int i = 0; i < w->node_count; i++) {
		const struct world_node *n = &w->nodes[i];

		if (check_beyond_cut(w, i))
			continue;
		check(judge.down[i] == !n->found, w);
		check(n->is_switch || n->status.state == (n->found ? STATE_UP : STATE_DOWN), w);
		if (n->is_switch)
			check(store_switch(&w->published, world_guid(i))->state ==
				      (n->found ? STATE_UP : STATE_DOWN),
			      w);
		if (upheavals && n->found && !n->is_switch)
			check((n->status.host_state == STATE_UP) == !n->crashed, w);
	}
	for (int i = 0; i < w->cable_count; i++) {
		const struct world_node *a = &w->nodes[w->cables[i].node[0]],
					*b = &w->nodes[w->cables[i].node[1]];

		if (a->is_switch && b->is_switch && a->found && b->found)
			check(judge.link_down[i] == (w->cables[i].state == PORT_DOWN), w);
		if (a->found && b->found)
			check_published_link(w, i);
	}
	store_free(&judge.disk);
	world_free(w);
}

TEST(random_faults)
{
	for (uint64_t seed = 1; seed <= sequences; seed++) {
		run_sequence(seed, false);
		run_sequence(seed, true);
	}
	/* In each, a switch was reached over a cable that a sweep had only just activated. */
	run_sequence(18240, false);
	run_sequence(183604, false);
	/* Here another cable took the port of a host that was down beyond a cut. */
	run_sequence(8539, true);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { CASE(random_faults) };

	if (argc > 1)
		sequences = strtoul(argv[1], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
