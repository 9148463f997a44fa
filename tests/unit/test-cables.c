/* SPDX-License-Identifier: BSD-2-Clause */
/* Error counters, repeat offenders and slow links, in the virtual world. */
#include <string.h>

#include "common/journal/state.h"
#include "tests/unit/scenes.h"

#define INTERVAL (10 * SEC)
/* In tree(), this is the cable from leaf1 to spine0. */
#define TRUNK 18

static struct world *counted(struct world *w)
{
	tracker_set_counters(w->tracker, DEFAULT_COUNTER_LIMITS);
	world_run(w, SEC);
	return w;
}

/* OpenSM restarts, and the state goes through its file. */
static void restart(struct world *w)
{
	struct inventory *told = tracker_save(w->tracker);
	struct buffer file = { 0 };

	assert_int_equal(state_encode(&file, told), 0);
	inventory_free(told);
	told = state_decode(file.data, file.len);
	world_restart(w, told);
	counted(started(w, SEC, 3 * SEC));
	inventory_free(told);
	buffer_free(&file);
}

static const struct link_status *link_of(const struct world *w, int cable)
{
	return store_link(&w->published, (struct link_end){ world_guid(w->cables[cable].node[0]),
							    w->cables[cable].num[0] });
}

static void bounce(struct world *w, int cable, int64_t down, int64_t up)
{
	world_set(w, cable, false);
	world_run(w, down);
	world_set(w, cable, true);
	world_sweep(w);
	world_run(w, up);
}

static bool has_told(struct world *w, const char *words)
{
	bool has = strstr(w->story.data, words) != NULL;

	buffer_consume(&w->story, w->story.len);
	return has;
}

TEST(errors_at_either_end_are_told_within_an_interval_and_a_second)
{
	for (int round = 0; round < 24; round++) {
		struct world *w = world_tree(4, 4, 2);
		int cable = round % 2 ? TRUNK : 5, end = round / 2 % 2;
		enum counter counter = round % CABLE_COUNTERS;

		for (int i = 0; i < w->node_count; i++) {
			w->nodes[i].cannot_sum = round % 3 == 1;
			w->nodes[i].has_wide_counters = true;
		}
		world_run(counted(started(w, SEC, 3 * SEC)), 900 * MSEC * round);
		w->cables[cable].counters[end][counter] = 500;
		world_run(w, INTERVAL + SEC);
		expect(w, cable == TRUNK ? "link.errors leaf1; " : "link.errors n5; ");
		assert_true(w->last.errors.counter == counter && w->last.errors.end == end);
		assert_int_equal(w->last.errors.count, 500);
		assert_in_range(w->last.errors.seconds, 1, 10);
		world_run(w, 14 * INTERVAL);
		expect(w, cable == TRUNK ? "link.clean leaf1; " : "link.clean n5; ");
		world_free(w);
	}
}

TEST(old_cleared_foreign_and_training_errors_raise_nothing)
{
	struct world *w = tree();

	w->cables[1].counters[0][COUNTER_SYMBOL] = w->cables[2].counters[1][COUNTER_SYMBOL] = 60000;
	world_run(counted(w), 2 * INTERVAL);
	w->cables[2].counters[1][COUNTER_SYMBOL] = 900;
	w->cables[3].counters[1][COUNTER_UPSTREAM] = w->cables[3].counters[1][COUNTER_DISCARDS] =
		9000;
	/* This one has retrained without being seen down. */
	w->cables[4].counters[1][COUNTER_SYMBOL] = 9000;
	w->cables[4].counters[1][COUNTER_LINK_DOWNED] = 1;
	world_run(w, 2 * INTERVAL);
	expect(w, "");
	expect_findings(w, "check.worn n1; check.worn n2; check.ended n2; check.worn n4; ");
	assert_int_equal(link_of(w, 1)->counters[0].values[COUNTER_SYMBOL], 60000);
	assert_int_equal(link_of(w, 3)->counters[1].values[COUNTER_DISCARDS], 9000);
	/* The errors come first, at any moment of the round, and the fall just after them. */
	for (int i = 0; i < 100; i++) {
		w->cables[6].counters[i % 2][COUNTER_SYMBOL] += 500;
		world_run(w, 150 * MSEC);
		bounce(w, 6, 70 * SEC + 100 * MSEC, 20 * SEC);
		expect(w, "port.down n6; port.up n6; ");
	}
	world_free(w);
}

static struct world *with_traffic(struct world *w)
{
	w->has_tables = true;
	tracker_set_routes(w->tracker, (struct route_limits){ .are_read = true });
	world_sweep(counted(w));
	world_run(w, 3 * INTERVAL);
	return w;
}

/* A link that comes up has its whole switch read at once, which is too soon for a rate. */
TEST(discards_that_are_read_out_of_turn_are_told_in_time)
{
	for (int64_t phase = 0; phase < INTERVAL; phase += SEC) {
		struct world *w = with_traffic(tree());

		world_run(w, phase);
		w->cables[1].counters[1][COUNTER_DISCARDS] = 9000;
		bounce(w, 2, 200 * MSEC, 3 * INTERVAL);
		expect_findings(w, "check.discards n1; ");
		world_free(w);
	}
}

TEST(discards_while_a_link_was_down_unseen_are_no_congestion)
{
	struct world *w = with_traffic(tree());

	w->cables[3].counters[1][COUNTER_DISCARDS] = 9000;
	w->cables[4].counters[1][COUNTER_DISCARDS] = 9000;
	w->cables[4].counters[1][COUNTER_LINK_DOWNED] = 1;
	world_run(w, 4 * INTERVAL);
	expect_findings(w, "check.worn n4; check.discards n3; ");
	world_free(w);
}

TEST(slow_errors_are_told_once_and_those_under_the_limit_never)
{
	struct world *w = world_tree(1, 3, 0);

	for (int i = 0; i < w->cable_count; i++)
		w->cables[i].rate.speed = SPEED_HDR;
	counted(started(w, 0, 0));
	/* One cable has 100 an hour, and the other 300. */
	for (int i = 0; i < 400; i++) {
		w->cables[1].counters[0][COUNTER_SYMBOL] += 1;
		w->cables[2].counters[0][COUNTER_SYMBOL] += 3;
		world_run(w, 36 * SEC);
	}
	expect(w, "link.errors n2; ");
	world_run(w, HOUR + MINUTE);
	expect(w, "link.clean n2; ");
	assert_in_range(w->last.errors.count, 1190, 1200);
	world_free(w);
}

TEST(saturated_counter_is_never_clean_and_hides_no_other_port)
{
	struct world *w = counted(tree());

	w->cables[5].counters[1][COUNTER_SYMBOL] = 100000;
	world_run(w, 30 * INTERVAL);
	expect(w, "link.errors n5; ");
	assert_int_equal(link_of(w, 5)->counters[1].saturated, 1 << COUNTER_SYMBOL);
	w->cables[6].counters[1][COUNTER_SYMBOL] = 500;
	world_run(w, INTERVAL + SEC);
	expect(w, "link.errors n6; ");
	world_run(w, 14 * INTERVAL);
	expect(w, "link.clean n6; ");
	w->cables[5].counters[1][COUNTER_SYMBOL] = 0;
	world_run(w, 14 * INTERVAL);
	expect(w, "link.clean n5; ");
	world_free(w);
}

TEST(restart_neither_repeats_an_alarm_nor_clears_it)
{
	struct world *w = counted(tree());

	for (int i = 0; i < 40; i++) {
		w->cables[TRUNK].counters[1][COUNTER_RECEIVE] += 500;
		world_run(w, INTERVAL + SEC);
		expect(w, i ? "" : "link.errors leaf1; ");
		if (i % 5 == 0)
			restart(w);
		assert_true(link_of(w, TRUNK)->has[DEFECT_ERRORS]);
	}
	world_free(w);
}

TEST(healthy_pass_reads_each_node_once_and_silent_hosts_delay_no_switch)
{
	struct world *w = counted(started(world_tree(16, 32, 2), 0, 0));

	world_run(w, INTERVAL);
	w->counter_reads = 0;
	world_run(w, 3 * INTERVAL);
	/* There are 512 hosts and 18 switches, and one port of each switch is sampled. */
	assert_in_range(w->counter_reads, 3 * 543, 3 * 553);
	for (int i = 1; i < 512; i++)
		w->nodes[i].crashed = true;
	world_run(w, 2 * INTERVAL);
	w->cables[300].counters[1][COUNTER_SYMBOL] = 500;
	world_run(w, INTERVAL + SEC);
	expect(w, "link.errors n300; ");
	world_free(w);
}

TEST(three_failures_in_12_hours_are_unreliable_until_it_has_held_as_long)
{
	for (int round = 0; round < 2; round++) {
		struct world *w = tree();
		int cable = round ? TRUNK : 5;

		/* Two in 12 hours are not enough, however often that goes on. */
		for (int i = 0; i < 4; i++) {
			w->skipped += 7 * HOUR;
			bounce(w, cable, 10 * SEC, 30 * SEC);
			assert_false(has_told(w, "link.unreliable"));
		}
		restart(w);
		bounce(w, cable, 10 * SEC, 30 * SEC);
		assert_true(has_told(w, "link.unreliable") && link_of(w, cable)->active);
		w->skipped += 11 * HOUR;
		bounce(w, cable, 10 * SEC, 30 * SEC);
		assert_false(has_told(w, "reliable"));
		restart(w);
		w->skipped += 11 * HOUR;
		world_run(w, SEC);
		expect(w, "");
		w->skipped += HOUR;
		world_run(w, SEC);
		expect(w, round ? "link.reliable leaf1; " : "link.reliable n5; ");
		assert_int_equal(w->last.failures, 4);
		world_free(w);
	}
}

TEST(reboots_and_dying_switches_are_not_their_cables_fault)
{
	struct world *w = tree();

	for (int i = 0; i < 4; i++) {
		/* One crashes first, one is long away, and one has its link back before its kernel.
		 */
		w->nodes[5].crashed = true;
		world_run(w, 6 * SEC);
		bounce(w, 5, 5 * SEC, 0);
		w->nodes[5].crashed = false;
		bounce(w, 6, 2 * MINUTE, 10 * SEC);
		w->nodes[7].crashed = true;
		bounce(w, 7, 5 * SEC, 8 * SEC);
		w->nodes[7].crashed = false;
		cut_switch(w, "leaf2");
		world_run(w, 20 * SEC);
		for (int cable = 0; cable < w->cable_count; cable++) {
			if (w->cables[cable].state == PORT_DOWN)
				world_set(w, cable, true);
		}
		world_sweep(w);
		world_run(w, MINUTE);
	}
	assert_false(has_told(w, "link.unreliable"));
	world_free(w);
}

TEST(other_ports_of_a_host_say_whether_it_rebooted)
{
	struct world *w = world_tree(4, 4, 2);

	strcpy(w->nodes[5].name, "gpu mlx5_0");
	strcpy(w->nodes[9].name, "gpu mlx5_1");
	started(w, SEC, 3 * SEC);
	for (int i = 0; i < 3; i++) {
		world_set(w, 9, false);
		bounce(w, 5, 10 * SEC, 0);
		world_set(w, 9, true);
		world_sweep(w);
		world_run(w, MINUTE);
	}
	assert_false(has_told(w, "link.unreliable"));
	for (int i = 0; i < 3; i++)
		bounce(w, 5, 2 * MINUTE, MINUTE);
	assert_true(has_told(w, "link.unreliable gpu mlx5_0"));
	world_free(w);
}

TEST(link_that_was_slow_before_we_started_is_degraded_in_any_role)
{
	for (int stands_by = 0; stands_by < 2; stands_by++) {
		struct world *w = world_tree(4, 4, 2);

		/* Its ends can do 1x and 4x, and all up to NDR. */
		w->cables[5].ability = w->cables[TRUNK].ability =
			(struct port_capability){ 3, 0x7f };
		w->cables[5].rate.lanes = 1;
		w->cables[TRUNK].rate.speed = SPEED_QDR;
		w->master = stands_by;
		w->frozen = stands_by;
		world_sweep(w);
		w->frozen = false;
		if (stands_by)
			world_stand_by(w, 1);
		world_run(w, 2 * SEC);
		assert_true(strstr(w->story.data, "sm.") == w->story.data);
		assert_true(strstr(w->story.data, "link.degraded n5") &&
			    has_told(w, "link.degraded leaf1"));
		assert_true(rate_equal(link_of(w, 5)->could_be, (struct rate){ 4, SPEED_NDR }));
		restart(w);
		world_set(w, 5, false);
		w->cables[5].rate.lanes = 4;
		world_set(w, 5, true);
		world_sweep(w);
		expect(w, "port.down n5; port.up n5; link.restored n5; ");
		world_free(w);
	}
}

TEST(defects_of_a_cable_that_is_moved_are_ended)
{
	struct world *w = counted(tree());

	w->cables[5].counters[0][COUNTER_OVERRUN] = 1;
	w->cables[5].rate.lanes = 2;
	world_run(w, INTERVAL + SEC);
	world_sweep(w);
	expect(w, "link.errors n5; link.degraded n5; ");
	world_move(w, 5, world_find(w, "leaf2"));
	world_sweep(w);
	expect(w, "link.clean n5; link.restored n5; port.down n5; port.up n5; link.moved n5; ");
	assert_string_equal(w->last.old_peer.name, "leaf1");
	world_free(w);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(errors_at_either_end_are_told_within_an_interval_and_a_second),
		CASE(old_cleared_foreign_and_training_errors_raise_nothing),
		CASE(discards_that_are_read_out_of_turn_are_told_in_time),
		CASE(discards_while_a_link_was_down_unseen_are_no_congestion),
		CASE(slow_errors_are_told_once_and_those_under_the_limit_never),
		CASE(saturated_counter_is_never_clean_and_hides_no_other_port),
		CASE(restart_neither_repeats_an_alarm_nor_clears_it),
		CASE(healthy_pass_reads_each_node_once_and_silent_hosts_delay_no_switch),
		CASE(three_failures_in_12_hours_are_unreliable_until_it_has_held_as_long),
		CASE(reboots_and_dying_switches_are_not_their_cables_fault),
		CASE(other_ports_of_a_host_say_whether_it_rebooted),
		CASE(link_that_was_slow_before_we_started_is_degraded_in_any_role),
		CASE(defects_of_a_cable_that_is_moved_are_ended),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
