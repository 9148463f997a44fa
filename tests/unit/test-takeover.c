/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Two engines on one random fabric, through faults, recabling, takeovers,
 * freezes and restarts. Each has a world of its own, and the fabric is copied
 * between them after every step. "test-takeover N" runs N sequences.
 */
#include <stdio.h>

#include "common/model/store/apply.h"
#include "tests/unit/unit.h"
#include "tests/unit/world.h"

#define NODES 32
#define HOSTS 6
#define FREE_PORTS 24
#define HOST_INTERVAL (200 * MSEC)
#define HOST_TIMEOUT (600 * MSEC)

static unsigned long sequences = 150;
static uint64_t seed;

static struct engine {
	struct world *world;
	struct store told; /* its first state, with every event applied */
	bool is_cut_off[NODES];
	int untold_returns[NODES];
} engines[2], *master;

#define check(condition, w) \
	do { \
		if (!(condition)) \
			fail_msg("seed %lu: %s after %s", (unsigned long)seed, #condition, \
				 (w)->story.data); \
	} while (0)

#define foreach_engine(e) for (struct engine * (e) = engines; (e) < engines + 2; (e)++)

static struct engine *other(const struct engine *e)
{
	return &engines[e == engines];
}

/* Whether @event says of its subject what has been said already. */
static bool is_repeat(const struct store *told, const struct event *event)
{
	const struct port_record *port = ports_find(&told->ports, event->port.guid);
	const struct switch_status *sw = store_switch(told, event->port.guid);
	const struct link_status *link =
		store_link(told, (struct link_end){ event->port.guid, event->port.num });
	enum state state = event_state(event);

	switch (event_subject(event)) {
	case SUBJECT_PORT:
		return port->state == state;
	case SUBJECT_HOST:
		return (port->host_state == STATE_DOWN) == (state == STATE_DOWN);
	case SUBJECT_SWITCH:
		return sw->state == state;
	case SUBJECT_LINK:
		if (state == STATE_DOWN)
			return link && link->state == STATE_DOWN && !link->forgotten;
		return event->type == EVENT_LINK_FLAPPING && link && link->has[DEFECT_FLAPPING];
	case SUBJECT_VIEW:
		return told->view_lost == (event->type == EVENT_VIEW_LOST);
	case SUBJECT_MASTER:
		return told->master_missing == (event->type == EVENT_SM_MISSING);
	default:
		return false;
	}
}

static void on_event(struct world *w, const struct event *event)
{
	struct engine *e = &engines[w != engines[0].world];
	int node = world_node_of(&event->port);

	check(!is_repeat(&e->told, event), w);
	check(store_apply(&e->told, event) == 0, w);
	/* A port that is down only for want of a sweep needs no return. */
	if (event->type == EVENT_PORT_DOWN && !e->is_cut_off[node] && !e->untold_returns[node])
		e->untold_returns[node] = 1;
	/* It may have failed again by the time its return is told. */
	if (event->type == EVENT_PORT_UP && e->untold_returns[node])
		e->untold_returns[node]--;
	else if (event->type == EVENT_PORT_UP)
		check(!e->is_cut_off[node], w);
}

static void check_nothing_down_is_shown_as_up(struct engine *e)
{
	struct world *w = e->world;

	world_search(w, PORT_INIT);
	for (int i = 0; i < w->node_count; i++) {
		const struct port_record *told = ports_find(&e->told.ports, world_guid(i));
		const struct port_status *shown = &w->nodes[i].status;

		e->untold_returns[i] += e->is_cut_off[i] && w->nodes[i].found;
		e->is_cut_off[i] = !w->nodes[i].found;
		check(!told || told->state != STATE_DOWN || shown->state != STATE_UP, w);
		check(!told || told->host_state != STATE_DOWN || shown->host_state != STATE_UP, w);
	}
}

/* The master's world is the one in which the fabric changes. */
static void run(int64_t time)
{
	world_copy_fabric(other(master)->world, master->world);
	foreach_engine(e)
	{
		check_nothing_down_is_shown_as_up(e);
		world_run(e->world, time);
		check_nothing_down_is_shown_as_up(e);
	}
}

static bool is_frozen(const struct engine *e)
{
	return e->world->nodes[e->world->home].sm_is_dead;
}

static void set_frozen(const struct engine *frozen, bool is_so)
{
	foreach_engine(e) e->world->nodes[frozen->world->home].sm_is_dead = is_so;
}

static void sweep_step(void)
{
	if (!is_frozen(master))
		world_sweep_step(master->world);
	run(1);
}

static void sweep(void)
{
	for (int step = 0; step < 10; step++)
		sweep_step();
}

/* The first and the last node are the hosts of the two SMs. */
static void start(void)
{
	struct world_shape shape = {
		.switches_max = 5, .spare_cables_max = 5, .hosts = HOSTS, .free_ports = FREE_PORTS
	};

	foreach_engine(e)
	{
		*e = (struct engine){ .world = world_at_random(seed, NODES, shape) };
		if (e != engines)
			world_move_home(e->world, e->world->node_count - 1);
		tracker_set_host_probes(e->world->tracker, HOST_INTERVAL, HOST_TIMEOUT);
		store_init(&e->told);
	}
	master = engines;
	world_sweep(master->world);
	run(0);
	world_stand_by(other(master)->world, 0);
	run(SEC);
	foreach_engine(e)
	{
		struct inventory *told = tracker_save(e->world->tracker);

		check(store_load(&e->told, told) == 0, e->world);
		inventory_free(told);
		e->world->on_event = on_event;
		e->world->trap_loss = (int)world_random(e->world, 50);
		e->world->loss = (int)world_random(e->world, 10);
		e->world->jitter = world_random(e->world, 2 * MSEC);
	}
}

static void take_over(void)
{
	struct engine *old = master;

	set_frozen(old, false);
	set_frozen(other(old), false);
	master = other(old);
	world_take_over(master->world);
	world_stand_by(old->world, master->world->home);
}

static void restart(struct engine *e, bool with_opensm)
{
	struct inventory *told = store_inventory(&e->told);

	if (with_opensm) {
		set_frozen(e, false);
		world_restart(e->world, told);
	} else {
		world_replace_engine(e->world, told);
	}
	tracker_set_host_probes(e->world->tracker, HOST_INTERVAL, HOST_TIMEOUT);
	if (with_opensm && e != master)
		world_stand_by(e->world, master->world->home);
	inventory_free(told);
}

static void random_step(void)
{
	struct world *w = master->world;
	int cable = (int)world_random(w, w->cable_count);
	int switches = w->node_count - HOSTS - 1,
	    host = switches + 1 + (int)world_random(w, HOSTS - 1);
	struct engine *e = &engines[world_random(w, 2)];
	uint32_t choice = world_random(w, 100);

	if (choice < 22) {
		world_set(w, cable, w->cables[cable].state == PORT_DOWN);
	} else if (choice < 26) {
		/* No hand moves a cable within one poll of an SM's own port. */
		world_set(w, cable, false);
		run(150 * MSEC);
		world_move(w, cable, 1 + (int)world_random(w, switches));
	} else if (choice < 31) {
		w->nodes[host].crashed = !w->nodes[host].crashed;
	} else if (choice < 34) {
		take_over();
	} else if (choice < 37) {
		set_frozen(e, !is_frozen(e));
	} else if (choice < 39) {
		tracker_stalled(e->world->tracker);
	} else if (choice < 42) {
		restart(e, choice == 39 || is_frozen(e));
	} else if (choice < 80) {
		sweep_step();
	} else {
		run(world_random(w, choice < 95 ? 100 * MSEC : 4 * SEC));
	}
	run(0);
}

static void check_end(struct engine *e)
{
	struct world *w = e->world;

	world_search(w, PORT_ACTIVE);
	for (int i = 0; i < w->node_count; i++) {
		const struct world_node *n = &w->nodes[i];
		const struct port_record *told = ports_find(&e->told.ports, world_guid(i));
		enum state state = n->found ? STATE_UP : STATE_DOWN;

		if (n->is_switch) {
			check(store_switch(&e->told, world_guid(i))->state == state, w);
			continue;
		}
		check(told->state == state && n->status.state == state, w);
		check(!n->found ||
			      (told->host_state != STATE_DOWN && n->status.host_state == STATE_UP),
		      w);
	}
	check(!e->told.view_lost && !e->told.master_missing &&
		      !e->told.link_defects[DEFECT_FLAPPING],
	      w);
	for (int i = 0; i < w->cable_count; i++) {
		const struct world_cable *c = &w->cables[i];
		const struct link_status *link = store_link(
			&e->told, (struct link_end){ world_guid(c->node[0]), c->num[0] });

		check(!link || link->state != STATE_DOWN || link->forgotten, w);
	}
}

/* Recabling may have split the fabric, and an SM cannot set up what it cannot reach. */
static bool is_in_one_piece(void)
{
	struct world *w = master->world;

	world_search(w, PORT_INIT);
	for (int i = 0; i < w->node_count; i++) {
		if (!w->nodes[i].found)
			return false;
	}
	return true;
}

static void mend_everything(void)
{
	struct world *w = master->world;

	for (int i = 0; i < w->cable_count; i++) {
		if (w->cables[i].state == PORT_DOWN)
			world_set(w, i, true);
	}
	for (int i = 0; i < w->node_count; i++)
		w->nodes[i].crashed = false;
	foreach_engine(e)
	{
		set_frozen(e, false);
		e->world->loss = 0;
	}
	/* This lasts until every cable has settled, and every far end has been asked again. */
	for (int i = 0; i < 3; i++) {
		sweep();
		run(11 * SEC);
	}
}

TEST(two_engines_through_random_upheavals)
{
	unsigned long ended_whole = 0;

	for (seed = 1; seed <= sequences; seed++) {
		start();
		for (int step = 0; step < 100; step++)
			random_step();
		mend_everything();
		bool is_whole = is_in_one_piece();

		ended_whole += is_whole;
		foreach_engine(e)
		{
			if (is_whole)
				check_end(e);
			store_free(&e->told);
			world_free(e->world);
		}
	}
	assert_true(ended_whole > sequences / 2);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { CASE(two_engines_through_random_upheavals) };

	if (argc > 1)
		sequences = strtoul(argv[1], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
