/* SPDX-License-Identifier: BSD-2-Clause */
/* The tracker in a world that behaves as hardware does, and as the simulator does not. */
#include <string.h>

#include "tests/unit/scenes.h"

static struct world *hardware(int leaves, int hosts, int spines)
{
	struct world *w = world_tree(leaves, hosts, spines);

	w->is_hardware = true;
	return w;
}

static struct world *running(struct world *w)
{
	tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
	world_sweep(w);
	world_run(w, 3 * SEC);
	expect(w, "sm.master; ");
	return w;
}

/* Another master has set the fabric up, and our SM stands by. */
static struct world *standing_by(struct world *w)
{
	w->master = 1;
	w->frozen = true;
	world_sweep(w);
	w->frozen = false;
	world_stand_by(w, 1);
	return w;
}

/* OpenSM sweeps every second. */
static void run_swept(struct world *w, int seconds)
{
	for (int i = 0; i < seconds; i++) {
		world_run(w, SEC);
		world_sweep(w);
	}
}

static int count_in_story(const struct world *w, const char *words)
{
	int count = 0;

	for (const char *at = w->story.data; (at = strstr(at, words)); at++)
		count++;
	return count;
}

static struct world *with_keys(struct world *w)
{
	for (int i = 0; i < w->node_count; i++)
		w->nodes[i].m_key = hash_mix((uint64_t)i + 1);
	return w;
}

static unsigned int refusals(const struct world *w)
{
	unsigned int count = 0;

	for (int i = 0; i < w->node_count; i++)
		count += w->nodes[i].refusals;
	return count;
}

TEST(master_sends_each_node_its_own_key)
{
	struct world *w = with_keys(hardware(4, 4, 2));

	/* Its own port is polled before any sweep, and has the configured key. */
	tracker_set_sm_key(w->tracker, w->nodes[0].m_key);
	running(w);
	world_set(w, 5, false);
	world_run(w, 20 * MSEC);
	expect(w, "port.down n5; ");
	w->nodes[9].crashed = true;
	world_run(w, 6 * SEC);
	expect(w, "host.down n9; ");
	assert_int_equal(refusals(w), 0);
	assert_null(tracker_refusal(w->tracker));
	world_free(w);
}

TEST(standby_takes_each_key_from_the_files)
{
	struct world *w = with_keys(hardware(4, 4, 2));

	world_give_keys(w);
	world_run(standing_by(w), 40 * SEC);
	expect(w, "sm.standby; ");
	world_set(w, 5, false);
	world_run(w, SEC);
	expect(w, "port.down n5; ");
	assert_int_equal(refusals(w), 0);
	world_free(w);
}

TEST(refused_keys_give_a_warning_and_no_storm_and_new_ones_end_it)
{
	struct world *w = hardware(16, 32, 2);

	for (int i = 2; i < 512; i++)
		w->nodes[i].m_key = (uint64_t)i;
	world_run(standing_by(w), 20 * SEC);
	assert_string_equal(tracker_refusal(w->tracker), "the node on leaf0 port 3");
	unsigned int at_first = refusals(w);

	assert_in_range(at_first, 510, 700);
	world_run(w, 100 * SEC);
	assert_in_range(refusals(w) - at_first, 1, 101);
	world_give_keys(w);
	world_run(w, 7 * SEC);
	assert_null(tracker_refusal(w->tracker));
	assert_int_equal(w->nodes[511].status.state, STATE_UP);
	world_free(w);
}

TEST(switch_that_begins_to_refuse_is_named_and_asked_ever_less)
{
	struct world *w = running(hardware(4, 4, 2));
	int leaf = world_find(w, "leaf2");

	w->nodes[leaf].m_key = 7;
	world_trap(w, leaf);
	world_run(w, 60 * SEC);
	expect(w, "view.lost; ");
	assert_string_equal(tracker_refusal(w->tracker), "leaf2");
	w->nodes[leaf].refusals = 0;
	world_run(w, 100 * SEC);
	assert_in_range(w->nodes[leaf].refusals, 9, 11);
	world_sweep(w);
	world_run(w, 4 * SEC);
	expect(w, "view.restored; ");
	assert_null(tracker_refusal(w->tracker));
	world_free(w);
}

TEST(second_pull_within_a_second_is_seen_without_its_trap)
{
	for (int64_t gap = 50 * MSEC; gap < SEC; gap += 94 * MSEC) {
		struct world *w = running(hardware(4, 4, 2));

		world_set(w, 5, false);
		world_run(w, gap);
		world_set(w, 6, false);
		world_run(w, 250 * MSEC);
		expect(w, "port.down n5; port.down n6; ");
		world_run(w, 2 * SEC);
		w->link_probes = 0;
		world_run(w, 10 * SEC);
		assert_in_range(w->link_probes, 100, 110);
		world_free(w);
	}
}

TEST(link_that_trains_slowly_and_keeps_falling_is_flapping_once)
{
	struct world *w = running(hardware(4, 4, 2));

	for (int i = 0; i < 12; i++) {
		world_set(w, 5, false);
		world_set(w, 5, true);
		while (w->cables[5].state != PORT_ACTIVE)
			run_swept(w, 1);
		run_swept(w, 3);
	}
	assert_int_equal(count_in_story(w, "link.flapping n5"), 1);
	assert_int_equal(count_in_story(w, "port.down n5"), 5);
	assert_int_equal(count_in_story(w, "link.stable"), 0);
	buffer_consume(&w->story, w->story.len);
	run_swept(w, 12);
	expect(w, "link.stable n5; port.up n5; ");
	world_free(w);
}

TEST(rebooted_spine_has_no_link_down_but_for_the_cable_that_stays_out)
{
	struct world *w = running(hardware(12, 1, 2));
	const struct world_node *spine = &w->nodes[world_find(w, "spine1")];

	cut_switch(w, "spine1");
	run_swept(w, 5);
	expect(w, "switch.down spine1; ");
	for (int num = 1; num < 12; num++)
		world_set(w, spine->cable[num] - 1, true);
	run_swept(w, 35);
	expect(w, "switch.up spine1; ");
	run_swept(w, 35);
	expect(w, "link.down leaf11; ");
	world_free(w);
}

TEST(hidden_extended_speed_is_not_degraded_but_a_real_loss_of_it_is)
{
	struct world *w = running(hardware(2, 2, 1));

	w->hides_speeds = true;
	run_swept(w, 2);
	expect(w, "");
	for (int round = 0; round < 2; round++) {
		world_set(w, 2, false);
		w->cables[2].rate.speed = round ? SPEED_QDR : SPEED_NDR;
		world_set(w, 2, true);
		run_swept(w, 32);
		expect(w, round ? "port.down n2; port.up n2; link.degraded n2; " :
				  "port.down n2; port.up n2; ");
	}
	world_free(w);
}

TEST(switch_that_refuses_the_flag_for_extended_speeds_is_asked_without)
{
	struct world *w = hardware(2, 2, 1);

	w->nodes[world_find(w, "leaf1")].refuses_flag = true;
	world_set(running(w), 2, false);
	world_run(w, 50 * MSEC);
	expect(w, "port.down n2; ");
	world_free(w);
}

TEST(switch_whose_port_0_has_no_state_is_seen_to_answer_again)
{
	struct world *w = running(hardware(4, 4, 2));
	int leaf = world_find(w, "leaf2");

	w->nodes[leaf].mute = true;
	world_trap(w, leaf);
	world_run(w, 6 * SEC);
	expect(w, "view.lost; ");
	w->nodes[leaf].mute = false;
	world_run(w, 3 * SEC);
	expect(w, "view.restored; ");
	world_free(w);
}

TEST(aggregation_nodes_do_not_show_that_hosts_can_answer)
{
	struct world *w = hardware(4, 4, 2);

	w->nodes[3].device = 0xcf09;
	strcpy(w->nodes[7].name, "X Aggregation Node");
	running(w);
	for (int i = 1; i < 16; i++)
		w->nodes[i].crashed = i != 3 && i != 7;
	world_run(w, 60 * SEC);
	expect(w, "view.lost; ");
	assert_int_equal(w->nodes[3].asked + w->nodes[7].asked, 0);
	world_free(w);
}

TEST(host_probes_take_the_service_level_of_their_port)
{
	for (int stands_by = 0; stands_by < 2; stands_by++) {
		struct world *w = hardware(4, 4, 2);

		for (int i = 0; i < 16; i++)
			w->nodes[i].sl = (uint8_t)(i % 8);
		tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
		world_run(stands_by ? standing_by(w) : running(w), 3 * SEC);
		for (int i = 0; i < 16; i++)
			assert_int_equal(w->nodes[i].status.host_state, STATE_UP);
		world_free(w);
	}
}

TEST(silent_hosts_leave_few_sends_in_the_kernel_and_a_slow_host_is_not_down)
{
	struct world *w = running(hardware(32, 32, 2));

	w->nodes[1000].delay = 900 * MSEC;
	for (int i = 1; i <= 250; i++)
		w->nodes[i].crashed = true;
	world_run(w, 60 * SEC);
	assert_int_equal(count_in_story(w, "host.down"), 250);
	assert_int_equal(w->nodes[1000].status.host_state, STATE_UP);
	assert_in_range(w->most_hosts_waiting, 128, 256);
	buffer_consume(&w->story, w->story.len);
	w->nodes[600].crashed = true;
	world_run(w, 5 * SEC);
	expect(w, "host.down n600; ");
	world_free(w);
}

TEST(rate_and_timeout_are_the_sites_to_set)
{
	struct world *w = hardware(16, 32, 2);

	tracker_set_limits(w->tracker, (struct probe_limits){ 4, 500, .timeout = 700 * MSEC });
	tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
	world_run(standing_by(w), 60 * SEC);
	expect(w, "sm.standby; ");
	w->link_probes = w->host_probes = 0;
	world_run(w, 20 * SEC);
	assert_in_range(w->link_probes + w->host_probes, 9000, 10100);
	assert_in_range(w->link_probes, 1500, 2200);
	world_set(w, 40, false);
	world_run(w, 10 * SEC);
	expect(w, "port.down n40; ");
	uint64_t timeouts = tracker_summary(w->tracker).probes.link_timeouts;

	w->nodes[world_find(w, "leaf0")].mute = true;
	world_run(w, 600 * MSEC);
	assert_int_equal(tracker_summary(w->tracker).probes.link_timeouts, timeouts);
	world_run(w, 200 * MSEC);
	assert_true(tracker_summary(w->tracker).probes.link_timeouts > timeouts);
	world_free(w);
}

/* Takes a sweep as far as routing, during which OpenSM holds back every trap. */
static void begin_routing(struct world *w)
{
	w->holds_traps = true;
	for (int step = 0; step < 3; step++)
		world_sweep_step(w);
}

static void pulls_are_seen_while_opensm_routes_and_the_asking_then_ends(void **state UNUSED)
{
	struct world *w = tree();

	begin_routing(w);
	world_set(w, 5, false);
	world_run(w, 15 * MSEC);
	expect(w, "port.down n5; ");
	assert_int_equal(w->last.evidence, BY_PORT_INFO);
	/* Its switch can show no second change. */
	world_run(w, 2 * SEC);
	world_set(w, 6, false);
	world_run(w, 110 * MSEC);
	expect(w, "port.down n6; ");
	world_sweep(w);
	world_run(w, 2 * SEC);
	w->link_probes = 0;
	world_run(w, SEC);
	assert_in_range(w->link_probes, 1, 12);
	expect(w, "");
	world_free(w);
}

static void long_routing_keeps_to_the_rate_and_a_crash_is_still_told(void **state UNUSED)
{
	struct world *w = started(world_tree(60, 30, 20), SEC, 3 * SEC);

	begin_routing(w);
	w->link_probes = w->host_probes = w->counter_reads = 0;
	w->nodes[100].crashed = true;
	/* A verdict waits 5 s for a sweep to end. */
	world_run(w, 10 * SEC);
	expect(w, "host.down n100; ");
	assert_in_range(w->link_probes + w->host_probes + w->counter_reads, 10 * 4000,
			10 * 5000 + 1024);
	world_free(w);
}

static void pull_with_no_master_does_not_wait_for_the_patrol(void **state UNUSED)
{
	struct world *w = world_tree(60, 30, 20);

	world_sweep(w);
	world_stand_by(w, 1);
	world_run(w, 10 * SEC);
	w->nodes[1].sm_is_dead = true;
	world_run(w, 6 * SEC);
	for (int host = 100; host < 1800; host += 300) {
		world_set(w, host, false);
		world_run(w, 250 * MSEC);
		assert_int_equal(w->nodes[host].status.state, STATE_DOWN);
	}
	world_free(w);
}

/* The patrol, the counters and the tables would each like more than is left of the rate. */
static void crash_is_told_in_time_with_no_master_and_every_round_running(void **state UNUSED)
{
	struct world *w = world_tree(64, 32, 32);
	struct counter_limits counters = DEFAULT_COUNTER_LIMITS;

	counters.interval = SEC;
	w->has_tables = true;
	tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
	tracker_set_counters(w->tracker, counters);
	tracker_set_cables(w->tracker, DEFAULT_CABLE_LIMITS);
	tracker_set_routes(w->tracker, (struct route_limits){ .are_read = true });
	standing_by(w);
	while (!count_in_story(w, "sm.standby"))
		world_run(w, 100 * MSEC);
	world_run(w, 2 * SEC);
	w->nodes[w->master].sm_is_dead = true;
	world_run(w, 2 * SEC);
	for (int host = 100; host < 2000; host += 600) {
		w->host_probes = w->counter_reads = 0;
		w->nodes[host].crashed = true;
		world_run(w, 5 * SEC);
		assert_in_range(w->host_probes, 5 * 1950, 5 * 2500);
		assert_in_range(w->counter_reads, 5 * 225, 5 * 1250);
		assert_int_equal(w->nodes[host].status.host_state, STATE_DOWN);
	}
	world_free(w);
}

/* The last sweep found every cable in Init, which says nothing of the one that has begun. */
static void dead_leaf_takes_two_round_trips_whatever_the_last_sweep_found(void **state UNUSED)
{
	struct world *w = started(world_tree(3, 2, 30), SEC, 3 * SEC);

	w->is_hardware = true;
	w->trap_loss = 100;
	world_sweep_step(w);
	cut_switch(w, "leaf1");
	world_trap(w, world_find(w, "spine0"));
	world_run(w, 8 * MSEC);
	expect(w, "switch.down leaf1; port.down n2; port.down n3; ");
	world_free(w);
}

static void lose_half_of_a_large_fabric(bool is_standby)
{
	int pods = 16, lost = pods / 2;
	struct world *w = world_large(pods);

	tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
	if (is_standby)
		standing_by(w);
	else
		world_sweep(w);
	world_run(w, MINUTE);
	int first_core = world_cut_pods(w, pods, lost);

	for (int i = 0; i < LARGE_CORES; i++)
		world_trap(w, first_core + i);
	world_run(w, is_standby ? 10 * SEC : SEC);
	assert_int_equal(count_in_story(w, "switch.down"), lost * (POD_SPINES + POD_LEAVES));
	assert_int_equal(count_in_story(w, "port.down"), lost * POD_LEAVES * LEAF_HOSTS);
	assert_int_equal(count_in_story(w, "link.down"), 0);
	world_free(w);
}

static void half_of_a_large_fabric_is_told_as_switches_and_blames_no_cable(void **state UNUSED)
{
	lose_half_of_a_large_fabric(false);
}

static void standby_tells_the_same_of_half_a_fabric_with_no_trap(void **state UNUSED)
{
	lose_half_of_a_large_fabric(true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(pulls_are_seen_while_opensm_routes_and_the_asking_then_ends),
		CASE(long_routing_keeps_to_the_rate_and_a_crash_is_still_told),
		CASE(pull_with_no_master_does_not_wait_for_the_patrol),
		CASE(crash_is_told_in_time_with_no_master_and_every_round_running),
		CASE(dead_leaf_takes_two_round_trips_whatever_the_last_sweep_found),
		CASE(half_of_a_large_fabric_is_told_as_switches_and_blames_no_cable),
		CASE(standby_tells_the_same_of_half_a_fabric_with_no_trap),
		CASE(master_sends_each_node_its_own_key),
		CASE(standby_takes_each_key_from_the_files),
		CASE(refused_keys_give_a_warning_and_no_storm_and_new_ones_end_it),
		CASE(switch_that_begins_to_refuse_is_named_and_asked_ever_less),
		CASE(second_pull_within_a_second_is_seen_without_its_trap),
		CASE(link_that_trains_slowly_and_keeps_falling_is_flapping_once),
		CASE(rebooted_spine_has_no_link_down_but_for_the_cable_that_stays_out),
		CASE(hidden_extended_speed_is_not_degraded_but_a_real_loss_of_it_is),
		CASE(switch_that_refuses_the_flag_for_extended_speeds_is_asked_without),
		CASE(switch_whose_port_0_has_no_state_is_seen_to_answer_again),
		CASE(aggregation_nodes_do_not_show_that_hosts_can_answer),
		CASE(host_probes_take_the_service_level_of_their_port),
		CASE(silent_hosts_leave_few_sends_in_the_kernel_and_a_slow_host_is_not_down),
		CASE(rate_and_timeout_are_the_sites_to_set),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
