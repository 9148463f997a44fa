/* SPDX-License-Identifier: BSD-2-Clause */
/* Where the tracker must say less than "down", and where it must still be quick. */
#include "common/util/text.h"
#include "tests/unit/scenes.h"

/* n0 is on leaf0, whose uplinks are these two cables. leaf1 has the next two. */
enum { UPLINK = 16, OTHER_UPLINK };

static void set_uplinks(struct world *w, int leaf, bool plugged)
{
	world_set(w, UPLINK + 2 * leaf, plugged);
	world_set(w, OTHER_UPLINK + 2 * leaf, plugged);
}

static struct world *cut_off(void)
{
	struct world *w = tree();

	set_uplinks(w, 0, false);
	world_sweep(w);
	world_run(w, 60 * SEC);
	expect(w, "link.down leaf0; link.down leaf0; view.lost; ");
	return w;
}

TEST(engine_on_the_small_side_tells_its_cables_and_holds_the_rest)
{
	struct world *w = cut_off();

	assert_int_equal(w->last.reason, REASON_CUT_OFF);
	assert_int_equal(w->last.held.ports, 12);
	assert_int_equal(w->nodes[9].status.state, STATE_UNKNOWN);
	assert_int_equal(w->nodes[9].status.reason, REASON_CUT_OFF);
	assert_int_equal(w->nodes[9].status.island, w->nodes[15].status.island);
	world_set(w, 1, false);
	world_set(w, 9, false);
	world_run(w, SEC);
	expect(w, "port.down n1; ");
	set_uplinks(w, 0, true);
	world_sweep(w);
	expect(w, "link.up leaf0; link.up leaf0; port.down n9; view.restored; ");
	world_free(w);
}

TEST(cut_outlasts_a_restart)
{
	struct world *w = cut_off();
	struct inventory *told = tracker_save(w->tracker);

	world_restart(w, told);
	started(w, SEC, 3 * SEC);
	assert_int_equal(tracker_summary(w->tracker).view.lost_for, REASON_CUT_OFF);
	inventory_free(told);
	world_free(w);
}

TEST(view_stays_lost_until_the_uplinks_of_a_rebooted_leaf_return)
{
	struct world *w = tree();

	cut_switch(w, "leaf0");
	world_sweep(w);
	world_run(w, 30 * SEC);
	expect(w, "sm.isolated; view.lost; ");
	for (int host = 0; host < 4; host++)
		world_set(w, host, true);
	world_sweep(w);
	world_run(w, 15 * SEC);
	assert_null(strstr(w->story.data, "view.restored"));
	assert_null(strstr(w->story.data, "switch.down"));
	assert_null(strstr(w->story.data, "port.down n9"));
	buffer_consume(&w->story, w->story.len);
	set_uplinks(w, 0, true);
	world_sweep(w);
	expect(w, "link.up leaf0; link.up leaf0; view.restored; ");
	world_free(w);
}

TEST(leaves_that_die_apart_are_down_however_many_they_are)
{
	struct world *w = tree();

	for (int leaf = 1; leaf < 4; leaf++)
		set_uplinks(w, leaf, false);
	world_run(w, SEC);
	assert_int_equal(w->published.switch_states[STATE_DOWN], 3);
	assert_int_equal(tracker_summary(w->tracker).view.lost_for, REASON_NONE);
	assert_int_equal(w->nodes[4].status.island, w->nodes[5].status.island);
	assert_int_not_equal(w->nodes[4].status.island, w->nodes[8].status.island);
	world_free(w);
}

TEST(what_is_gone_for_good_beyond_the_cut_can_be_forgotten)
{
	struct world *w = cut_off();

	for (int leaf = 17; leaf <= 18; leaf++) {
		assert_true(tracker_may_retire(w->tracker));
		assert_true(tracker_retire(w->tracker, (struct link_end){ world_guid(leaf), 0 }));
	}
	world_run(w, SEC);
	assert_non_null(strstr(w->story.data, "port.forgotten n11; switch.forgotten leaf2; "));
	assert_int_equal(w->last.type, EVENT_VIEW_RESTORED);
	assert_int_equal(w->nodes[12].status.reason, REASON_UNREACHABLE);
	world_free(w);
}

TEST(broken_route_either_way_is_no_crash)
{
	/* No entry, an empty port, another host's, the switch itself, a loop; and on the way back.
	 */
	static const struct {
		const char *sw;
		int to;
		uint8_t port;
	} faults[] = { { "leaf0", 5, 255 }, { "leaf1", 5, 7 }, { "leaf1", 5, 1 },
		       { "spine0", 5, 0 },  { "leaf1", 5, 5 }, { "leaf1", 0, 255 } };

	for (size_t i = 0; i < ARRAY_LEN(faults); i++) {
		struct world *w = started(world_tree(8, 4, 2), SEC, 3 * SEC);
		int sw = world_find(w, faults[i].sw);

		world_misroute(w, sw, faults[i].to, faults[i].port);
		world_run(w, 120 * SEC);
		expect(w, "view.lost; ");
		assert_int_equal(w->last.reason, REASON_NO_ROUTE);
		assert_int_equal(w->nodes[5].status.host_state, STATE_UNKNOWN);
		if (faults[i].port != 5)
			assert_string_equal(w->last.peer.name, faults[i].sw);
		w->nodes[sw].misrouted_lid = 0;
		world_run(w, 2 * SEC);
		expect(w, "view.restored; ");
		world_free(w);
	}
}

TEST(crash_behind_a_broken_route_is_told_once_that_is_mended)
{
	struct world *w = tree();

	world_misroute(w, world_find(w, "leaf0"), 5, 255);
	w->nodes[5].crashed = true;
	world_run(w, 30 * SEC);
	w->nodes[world_find(w, "leaf0")].misrouted_lid = 0;
	world_run(w, 6 * SEC);
	expect(w, "view.lost; host.down n5; view.restored; ");
	world_free(w);
}

TEST(sweep_that_waits_for_the_crashed_host_does_not_delay_its_crash)
{
	struct world *w = tree();

	w->nodes[5].crashed = true;
	world_sweep_step(w);
	world_run(w, 5 * SEC);
	expect(w, "host.down n5; ");
	world_free(w);
}

static void lose_in_a_sweep(struct world *w, int node)
{
	w->nodes[node].mute = true;
	world_sweep(w);
	w->nodes[node].mute = false;
}

TEST(port_that_a_sweep_has_lost_is_asked_by_another_way)
{
	struct world *w = tree();

	/* Probes go by the first spine until they have reason not to. */
	w->cables[UPLINK + 2].drops_port_reads = true;
	lose_in_a_sweep(w, 5);
	world_run(w, 10 * SEC);
	world_sweep(w);
	expect(w, "");
	world_free(w);
}

TEST(links_that_a_sweep_has_reset_and_no_sweep_activates_are_down_in_the_end)
{
	struct world *w = tree();

	w->nodes[world_find(w, "spine1")].mute = true;
	world_sweep(w);
	w->nodes[world_find(w, "spine1")].mute = false;
	world_run(w, 20 * SEC);
	expect(w, "");
	world_run(w, 10 * SEC);
	expect(w, "switch.down spine1; ");
	world_free(w);
}

TEST(few_dropped_packets_name_a_cable_only_where_a_datagram_was_lost)
{
	struct world *w = tree();

	tracker_set_counters(w->tracker, DEFAULT_COUNTER_LIMITS);
	world_run(w, 30 * SEC);
	lose_in_a_sweep(w, 5);
	world_run(w, SEC);
	world_sweep(w);
	for (int leaf = 1; leaf < 4; leaf++)
		w->cables[UPLINK + 2 * leaf].counters[0][COUNTER_RECEIVE] = 6;
	world_run(w, 30 * SEC);
	expect(w, "link.errors leaf1; ");
	world_free(w);
}

TEST(port_that_answers_only_us_is_down_in_the_end)
{
	struct world *w = tree();

	lose_in_a_sweep(w, 5);
	world_run(w, 26 * SEC);
	expect(w, "port.down n5; ");
	assert_int_equal(w->last.reason, REASON_NOT_RESPONDING);
	world_free(w);
}

TEST(port_that_answers_nobody_is_down_within_4_s)
{
	struct world *w = tree();

	w->nodes[5].mute = true;
	world_sweep(w);
	world_run(w, 4 * SEC);
	expect(w, "port.down n5; ");
	assert_int_equal(w->last.reason, REASON_NOT_RESPONDING);
	world_free(w);
}

TEST(entry_says_what_the_link_of_a_port_that_is_down_does)
{
	struct world *w = tree();

	for (int fall = 1; fall <= 5; fall++) {
		world_set(w, 5, false);
		world_run(w, 200 * MSEC);
		assert_int_equal(w->nodes[5].status.caveats, 0);
		world_set(w, 5, true);
		world_run(w, 200 * MSEC);
		assert_int_equal(w->nodes[5].status.caveats, CAVEAT_NOT_ACTIVATED);
		world_sweep(w);
	}
	assert_int_equal(w->nodes[5].status.state, STATE_DOWN);
	assert_int_equal(w->nodes[5].status.caveats, CAVEAT_RECOVERING);
	world_free(w);
}

TEST(silent_port_says_whether_its_host_answers_on_another)
{
	struct world *w = world_tree(4, 4, 2);

	text_copy(w->nodes[5].name, sizeof(w->nodes[5].name), "gpu1 mlx5_0");
	text_copy(w->nodes[9].name, sizeof(w->nodes[9].name), "gpu1 mlx5_1");
	started(w, SEC, 3 * SEC);
	w->nodes[5].crashed = true;
	world_run(w, 5 * SEC);
	expect(w, "host.down gpu1 mlx5_0; ");
	assert_int_equal(w->last.caveats, CAVEAT_HOST_ANSWERS);
	w->nodes[9].crashed = true;
	world_run(w, 5 * SEC);
	assert_int_equal(w->nodes[5].status.caveats | w->nodes[9].status.caveats, 0);
	w->nodes[5].crashed = false;
	world_run(w, 2 * SEC);
	assert_int_equal(w->nodes[9].status.caveats, CAVEAT_HOST_ANSWERS);
	world_free(w);
}

TEST(rate_that_is_too_low_stretches_the_counters_pass_and_starves_no_host)
{
	struct world *w = world_tree(8, 24, 8);
	struct probe_limits limits = DEFAULT_PROBE_LIMITS;

	for (int i = 0; i < w->node_count; i++)
		w->nodes[i].has_wide_counters = true;
	limits.rate = 100;
	tracker_set_limits(w->tracker, limits);
	tracker_set_counters(w->tracker, DEFAULT_COUNTER_LIMITS);
	world_sweep(w);
	world_run(w, 5 * MINUTE);
	assert_true(tracker_summary(w->tracker).probes.counter_interval > 20 * SEC);
	assert_true(tracker_summary(w->tracker).probes.needed_rate > 200);
	buffer_consume(&w->story, w->story.len);
	w->cables[150].counters[0][COUNTER_SYMBOL] = 5000;
	world_run(w, 2 * MINUTE);
	expect(w, "link.errors n150; ");
	world_free(w);
}

TEST(high_rate_keeps_the_interval_of_host_probes)
{
	struct world *w = world_tree(16, 32, 2);
	struct probe_limits limits = DEFAULT_PROBE_LIMITS;

	limits.rate = PROBE_RATE_MAX;
	tracker_set_limits(w->tracker, limits);
	tracker_set_host_probes(w->tracker, 20 * MSEC, SEC);
	world_sweep(w);
	world_run(w, 2 * SEC);
	assert_int_equal(tracker_summary(w->tracker).probes.host_interval, 20 * MSEC);
	world_free(w);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(engine_on_the_small_side_tells_its_cables_and_holds_the_rest),
		CASE(cut_outlasts_a_restart),
		CASE(view_stays_lost_until_the_uplinks_of_a_rebooted_leaf_return),
		CASE(leaves_that_die_apart_are_down_however_many_they_are),
		CASE(what_is_gone_for_good_beyond_the_cut_can_be_forgotten),
		CASE(broken_route_either_way_is_no_crash),
		CASE(crash_behind_a_broken_route_is_told_once_that_is_mended),
		CASE(sweep_that_waits_for_the_crashed_host_does_not_delay_its_crash),
		CASE(port_that_a_sweep_has_lost_is_asked_by_another_way),
		CASE(links_that_a_sweep_has_reset_and_no_sweep_activates_are_down_in_the_end),
		CASE(few_dropped_packets_name_a_cable_only_where_a_datagram_was_lost),
		CASE(port_that_answers_only_us_is_down_in_the_end),
		CASE(port_that_answers_nobody_is_down_within_4_s),
		CASE(entry_says_what_the_link_of_a_port_that_is_down_does),
		CASE(silent_port_says_whether_its_host_answers_on_another),
		CASE(rate_that_is_too_low_stretches_the_counters_pass_and_starves_no_host),
		CASE(high_rate_keeps_the_interval_of_host_probes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
