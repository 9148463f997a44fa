/* SPDX-License-Identifier: BSD-2-Clause */
/* An engine with no OpenSM of its own and no notices, in the virtual world. */
#include <stdlib.h>

#include "common/journal/state.h"
#include "common/util/need.h"
#include "tests/unit/scenes.h"

#define HOSTS 4
#define PLANES 4

static void begin_alone(struct world *w, const struct inventory *told)
{
	world_restart(w, told);
	w->master = 1;
	tracker_observe_alone(w->tracker);
	tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
	tracker_set_counters(w->tracker, DEFAULT_COUNTER_LIMITS);
	tracker_set_routes(w->tracker, (struct route_limits){ .are_read = w->has_tables });
}

static struct world *alone(struct world *w)
{
	for (int i = 0; i < w->cable_count; i++) {
		if (w->cables[i].state == PORT_INIT)
			w->cables[i].state = PORT_ACTIVE;
	}
	begin_alone(w, NULL);
	world_run(w, 10 * SEC);
	expect(w, "sm.observer; ");
	return w;
}

/* Each host has a plane to each of four chips, which are joined in a ring. */
static struct world *with_planes(void)
{
	struct world *w = world_new(0, HOSTS + PLANES);

	for (int i = 0; i < HOSTS; i++)
		world_host(w, "n", i, -1);
	for (int i = 0; i < PLANES; i++)
		world_switch(w, "chip", i);
	for (int i = 0; i < HOSTS * PLANES; i++)
		w->cables[world_cable(w, i / PLANES, HOSTS + i % PLANES)].rate =
			(struct rate){ 1, SPEED_XDR };
	for (int i = 0; i < PLANES; i++)
		world_cable(w, HOSTS + i, HOSTS + (i + 1) % PLANES);
	w->has_tables = true;
	return w;
}

static void set_planes(struct world *w, int host, unsigned int planes, enum port_state state)
{
	for (int i = 0; i < PLANES; i++) {
		if (planes >> i & 1)
			w->cables[host * PLANES + i].state = state;
	}
	world_run(w, 3 * SEC);
}

TEST(planes_are_one_port_that_is_degraded_without_some_and_down_without_all)
{
	struct world *w = alone(with_planes());

	world_run(w, MINUTE);
	expect(w, "");
	expect_findings(w, "");
	for (unsigned int plane = 1; plane < 1 << PLANES; plane *= 2) {
		set_planes(w, 2, plane, PORT_DOWN);
		expect(w, "link.degraded n2; ");
		assert_int_equal(w->last.rates.before.lanes, 4);
		assert_int_equal(w->last.rates.after.lanes, 3);
		assert_int_equal(w->nodes[2].status.state, STATE_UP);
		set_planes(w, 2, plane, PORT_ACTIVE);
		expect(w, "link.restored n2; ");
		world_run(w, 10 * SEC);
		w->skipped += 13 * HOUR;
	}
	set_planes(w, 3, 0xf, PORT_DOWN);
	expect(w, "port.down n3; ");
	set_planes(w, 3, 0x4, PORT_ACTIVE);
	set_planes(w, 3, 0xb, PORT_ACTIVE);
	world_run(w, MINUTE);
	expect(w, "port.up n3; ");
	expect_findings(w, "");
	world_free(w);
}

TEST(plane_that_stays_away_is_told_also_on_the_first_day_and_after_a_restart)
{
	struct world *w = with_planes();
	struct buffer text = { 0 };

	w->cables[3 * PLANES + 1].state = PORT_DOWN;
	alone(w);
	expect_findings(w, "check.slow_link n3; ");
	assert_string_equal(w->last_finding.finding,
			    "n3 has 3 of the 4 planes that ports like it have");
	set_planes(w, 2, 0xf, PORT_DOWN);
	set_planes(w, 2, 0xe, PORT_ACTIVE);
	world_run(w, MINUTE);
	expect(w, "port.down n2; port.up n2; link.degraded n2; ");
	struct inventory *told = tracker_save(w->tracker);

	assert_int_equal(state_encode(&text, told), 0);
	inventory_free(told);
	told = need(state_decode(text.data, text.len));
	begin_alone(w, told);
	world_run(w, MINUTE);
	expect(w, "sm.observer; ");
	set_planes(w, 2, 0x1, PORT_ACTIVE);
	expect(w, "link.restored n2; ");
	expect_findings(w, "");
	inventory_free(told);
	buffer_free(&text);
	world_free(w);
}

TEST(dead_chip_degrades_its_ports_and_takes_none_away)
{
	struct world *w = alone(with_planes());

	cut_switch(w, "chip2");
	world_run(w, 10 * SEC);
	assert_null(strstr(w->story.data, "port.down"));
	assert_non_null(strstr(w->story.data, "switch.down chip2; "));
	assert_non_null(strstr(w->story.data, "link.degraded n3; "));
	world_free(w);
}

static int64_t time_until_told(struct world *w)
{
	int64_t from = w->now;

	while (!w->story.len && w->now - from < MINUTE)
		world_run(w, 10 * MSEC);
	return w->now - from;
}

static int compare_times(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(pulled_cable_is_found_within_a_second_in_the_median_on_2048_hosts)
{
	struct world *w = alone(world_tree(64, 32, 31));
	int64_t times[2][9];

	for (int i = 0; i < 18; i++) {
		int cable = i % 2 * 2048 + 100 + 101 * i;

		world_run(w, world_random(w, SEC));
		w->cables[cable].state = PORT_DOWN;
		times[i % 2][i / 2] = time_until_told(w);
		buffer_consume(&w->story, w->story.len);
	}
	/* The patrol leaves the counters too little, and the engine asks for more. */
	assert_in_range(tracker_summary(w->tracker).probes.needed_rate, 7000, 12000);
	for (int i = 0; i < 2; i++) {
		qsort(times[i], ARRAY_LEN(times[i]), sizeof(int64_t), compare_times);
		assert_in_range(times[i][4], 0, SEC);
	}
	world_free(w);
}

TEST(two_cables_that_are_swapped_between_two_looks_are_both_told_within_three_seconds)
{
	for (int delay = 0; delay < 8; delay++) {
		struct world *w = alone(world_tree(4, 4, 2));
		struct world_cable *a = &w->cables[5], *b = &w->cables[10], old = *a;

		world_run(w, delay * 300 * MSEC);
		a->node[1] = b->node[1];
		a->num[1] = b->num[1];
		b->node[1] = old.node[1];
		b->num[1] = old.num[1];
		w->nodes[a->node[1]].cable[a->num[1]] = 5 + 1;
		w->nodes[b->node[1]].cable[b->num[1]] = 10 + 1;
		world_run(w, 3 * SEC);
		assert_non_null(strstr(w->story.data, "link.moved n5; "));
		assert_non_null(strstr(w->story.data, "link.moved n10; "));
		assert_true(w->nodes[5].status.state == STATE_UP &&
			    w->nodes[10].status.state == STATE_UP);
		world_free(w);
	}
}

TEST(bounce_between_two_looks_is_told_afterwards)
{
	struct world *w = alone(world_tree(4, 4, 2));

	w->cables[5].counters[1][COUNTER_LINK_DOWNED]++;
	world_run(w, 20 * SEC);
	expect_findings(w, "check.worn n5; ");
	assert_non_null(strstr(w->last_finding.finding, "fell and returned between two looks"));
	world_free(w);
}

TEST(keys_may_rotate_in_the_files_before_they_do_in_the_ports)
{
	struct world *w = alone(world_tree(4, 4, 2));

	for (uint64_t key = 7; key < 10; key++) {
		tracker_set_keys(w->tracker, KEY_M,
				 &(struct port_keys){ .has_usual = true, .usual = key });
		for (int i = 0; i < w->node_count; i++) {
			world_run(w, 500 * MSEC);
			w->nodes[i].m_key = key;
		}
		world_run(w, 10 * SEC);
	}
	expect(w, "");
	assert_null(tracker_refusal(w->tracker));
	world_free(w);
}

TEST(virtual_ports_are_further_names_of_their_port)
{
	struct world *w = world_tree(2, 2, 1);

	w->nodes[3].is_recent = true;
	w->nodes[3].virtual_guids[2] = 0x77;
	alone(w);
	world_run(w, 20 * SEC);
	assert_int_equal(aliases_count(w->nodes[3].status.port.aliases), 1);
	assert_int_equal(w->nodes[3].status.port.aliases[0], 0x77);
	w->nodes[3].virtual_guids[2] = 0;
	world_run(w, 20 * SEC);
	assert_null(w->nodes[3].status.port.aliases);
	expect(w, "");
	world_free(w);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(planes_are_one_port_that_is_degraded_without_some_and_down_without_all),
		CASE(plane_that_stays_away_is_told_also_on_the_first_day_and_after_a_restart),
		CASE(dead_chip_degrades_its_ports_and_takes_none_away),
		CASE(pulled_cable_is_found_within_a_second_in_the_median_on_2048_hosts),
		CASE(two_cables_that_are_swapped_between_two_looks_are_both_told_within_three_seconds),
		CASE(bounce_between_two_looks_is_told_afterwards),
		CASE(keys_may_rotate_in_the_files_before_they_do_in_the_ports),
		CASE(virtual_ports_are_further_names_of_their_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
