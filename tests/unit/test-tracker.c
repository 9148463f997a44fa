/* SPDX-License-Identifier: BSD-2-Clause */
/* The tracker in virtual time: its deadlines, and what the simulator cannot show. */
#include "common/journal/state.h"
#include "common/model/store/links.h"
#include "tests/unit/scenes.h"

TEST(local_poll_during_the_first_sweep_makes_no_events)
{
	struct world *w = world_tree(2, 2, 1);

	for (int step = 0; step < 5; step++) {
		world_sweep_step(w);
		world_run(w, step < 3 ? 150 * MSEC : 0);
	}
	world_run(w, SEC);
	expect(w, "sm.master; ");
	assert_int_equal(w->nodes[3].status.state, STATE_UP);
	world_free(w);
}

TEST(dead_leaf_is_told_before_a_probe_of_it_can_be_retried)
{
	struct world *w = tree();

	/* One spine's trap, so the leaf is first asked by way of the other. */
	w->trap_loss = 100;
	cut_switch(w, "leaf1");
	world_trap(w, world_find(w, "spine0"));
	world_run(w, 5 * MSEC);
	expect(w, "switch.down leaf1; port.down n4; port.down n5; port.down n6; port.down n7; ");
	world_free(w);
}

TEST(leaf_that_answered_just_before_it_died_is_told_as_a_whole)
{
	struct world *w = tree();

	w->trap_loss = 100;
	world_trap(w, world_find(w, "leaf1"));
	world_run(w, 2);
	cut_switch(w, "leaf1");
	world_trap(w, world_find(w, "spine1"));
	world_run(w, 2);
	/* The leaf's replies and the spine's reach the tracker together. */
	w->frozen = true;
	world_run(w, MSEC);
	w->frozen = false;
	world_run(w, 5 * MSEC);
	expect(w, "switch.down leaf1; port.down n4; port.down n5; port.down n6; port.down n7; ");
	world_free(w);
}

TEST(leaf_that_dies_just_after_one_of_its_cables_is_told_as_a_whole)
{
	struct world *w = started(world_tree(4, 4, 3), SEC, 3 * SEC);
	int to_spine0 = w->nodes[world_find(w, "spine0")].cable[2] - 1;

	w->trap_loss = 100;
	world_set(w, to_spine0, false);
	world_trap(w, world_find(w, "spine0"));
	world_run(w, 5 * MSEC);
	expect(w, "link.down leaf1; ");
	cut_switch(w, "leaf1");
	world_trap(w, world_find(w, "spine2"));
	world_run(w, 5 * MSEC);
	expect(w, "switch.down leaf1; port.down n4; port.down n5; port.down n6; port.down n7; ");
	world_free(w);
}

TEST(switches_that_trap_together_are_read_from_different_ports_on)
{
	struct world *w = started(world_tree(16, 1, 4), 0, 0);
	const char *spines[] = { "spine0", "spine1", "spine2", "spine3" };
	uint64_t lane = 0, first_ports = 0;
	size_t reads = 0;

	for (size_t i = 0; i < ARRAY_LEN(spines); i++)
		world_trap(w, world_find(w, spines[i]));
	w->pending_count = 0;
	tracker_run(w->tracker);
	for (size_t i = 0; i < w->pending_count; i++) {
		const struct probe *probe = &w->pending[i].probe;

		if (probe->kind != PROBE_PORT_INFO || !probe->hops)
			continue;
		reads++;
		if (probe->lane != lane)
			first_ports |= UINT64_C(1) << probe->port;
		lane = probe->lane;
	}
	assert_int_equal(reads, 4 * 16);
	assert_int_equal(first_ports, 1 << 1 | 1 << 5 | 1 << 9 | 1 << 13);
	world_free(w);
}

TEST(own_cable_is_noticed_within_250_ms)
{
	struct world *w = tree();

	w->trap_loss = 100;
	world_set(w, 0, false);
	world_run(w, 250 * MSEC);
	expect(w, "sm.isolated; view.lost; ");
	world_free(w);
}

TEST(neighbour_of_a_flapping_port_is_noticed_within_250_ms)
{
	struct world *w = tree();

	for (int i = 0; i < 10; i++) {
		world_set(w, 5, i % 2);
		world_run(w, 300 * MSEC);
	}
	expect(w, "port.down n5; link.flapping n5; ");
	w->trap_loss = 100;
	for (int i = 0; i < 60; i++) {
		world_set(w, 5, i % 2);
		world_run(w, SEC);
	}
	world_set(w, 6, false);
	world_run(w, 250 * MSEC);
	expect(w, "port.down n6; ");
	world_sweep(w);
	world_run(w, 30 * SEC);
	expect(w, "link.stable n5; port.up n5; ");
	w->link_probes = 0;
	world_run(w, 10 * SEC);
	assert_in_range(w->link_probes, 100, 110);
	world_free(w);
}

TEST(stale_sweep_does_not_bring_a_port_back)
{
	struct world *w = tree();

	world_sweep_step(w);
	world_sweep_step(w);
	world_set(w, 5, false);
	world_run(w, MSEC);
	while (w->sweep_step % 5)
		world_sweep_step(w);
	world_run(w, SEC);
	expect(w, "port.down n5; ");
	world_free(w);
}

TEST(lost_trap_is_made_up_for_by_the_sweep_or_an_overflow)
{
	struct world *w = tree();

	w->trap_loss = 100;
	world_set(w, 5, false);
	world_sweep(w);
	expect(w, "port.down n5; ");
	world_set(w, 9, false);
	tracker_overflow(w->tracker);
	world_run(w, 200 * MSEC);
	expect(w, "port.down n9; ");
	world_free(w);
}

TEST(switch_that_opensm_drops_and_resets_has_not_lost_its_links)
{
	struct world *w = tree();
	struct world_node *leaf = &w->nodes[world_find(w, "leaf1")];

	leaf->mute = true;
	world_sweep(w);
	world_trap(w, world_find(w, "spine0"));
	world_run(w, 5 * SEC);
	expect(w, "view.lost; ");
	assert_int_equal(w->last.held.ports, 4);
	leaf->mute = false;
	world_sweep(w);
	expect(w, "view.restored; ");
	world_free(w);
}

TEST(every_lower_speed_is_degraded_and_no_higher_one)
{
	for (int speed = SPEED_SDR; speed <= SPEED_XDR; speed++) {
		struct world *w = tree();

		world_set(w, 5, false);
		w->cables[5].rate.speed = speed;
		world_set(w, 5, true);
		world_sweep(w);
		expect(w, speed < SPEED_NDR ? "port.down n5; port.up n5; link.degraded n5; " :
					      "port.down n5; port.up n5; ");
		if (speed < SPEED_NDR)
			assert_int_equal(w->last.rates.after.speed, speed);
		world_free(w);
	}
}

TEST(port_without_a_lid_is_not_up)
{
	struct world *w = world_tree(1, 4, 0);

	w->nodes[2].lid = 0;
	w->nodes[3].lid = 0xffff;
	started(w, SEC, 3 * SEC);
	assert_int_equal(w->nodes[2].status.port.guid | w->nodes[3].status.port.guid, 0);
	w->nodes[3].lid = 4;
	world_sweep(w);
	expect(w, "port.up n3; ");
	world_free(w);
}

/* What has been told, as it comes back from the disk. */
static struct inventory *saved_state(struct world *w)
{
	struct inventory *told = tracker_save(w->tracker);
	struct buffer text = { 0 };

	told->id = (struct event_id){ 1, w->seq };
	assert_int_equal(state_encode(&text, told), 0);
	inventory_free(told);
	told = state_decode(text.data, text.len);
	buffer_free(&text);
	return told;
}

static void restart_with(struct world *w, void (*replace)(struct world *, const struct inventory *))
{
	struct inventory *told = saved_state(w);

	replace(w, told);
	inventory_free(told);
	tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
}

static void restart_from_saved_state(struct world *w)
{
	restart_with(w, world_restart);
	started(w, SEC, 3 * SEC);
}

static const struct link_status *link_of(struct world *w, int host)
{
	return store_link(&w->published, (struct link_end){ world_guid(host), 1 });
}

static int64_t link_since(struct world *w, int host)
{
	struct link_view view;

	assert_int_equal(ports_set(&w->published.ports, &w->nodes[host].status), 0);
	assert_true(link_view_of(&w->published, link_of(w, host), &view));
	return view.since;
}

static void pass_days(struct world *w, int days)
{
	w->skipped += 86400 * SEC * days;
	world_run(w, 61 * SEC);
}

TEST(no_timer_ends_a_fault_and_what_is_forgotten_still_alternates)
{
	struct world *w = started(world_tree(2, 2, 2), SEC, 3 * SEC);

	w->nodes[3].crashed = true;
	world_run(w, 5 * SEC);
	world_set(w, 5, false);
	world_sweep(w);
	cut_switch(w, "leaf1");
	world_sweep(w);
	expect(w, "host.down n3; link.down leaf0; switch.down leaf1; switch.down spine1; "
		  "port.down n2; port.down n3; ");
	pass_days(w, 8);
	restart_from_saved_state(w);
	pass_days(w, 800);
	expect(w, "");
	assert_true(tracker_retire(w->tracker,
				   (struct link_end){ world_guid(world_find(w, "leaf1")), 0 }));
	assert_true(tracker_retire(w->tracker,
				   (struct link_end){ world_guid(world_find(w, "spine1")), 0 }));
	expect(w, "port.forgotten n2; port.forgotten n3; switch.forgotten leaf1; "
		  "link.forgotten leaf0; switch.forgotten spine1; ");
	for (int restarts = 0; restarts < 2; restarts++) {
		assert_int_equal(w->nodes[3].status.port.guid, 0);
		assert_int_equal(w->published.switch_states[STATE_DOWN], 0);
		assert_int_equal(w->published.link_states[STATE_DOWN], 0);
		restart_from_saved_state(w);
	}
	w->nodes[3].crashed = false;
	for (int c = 0; c < w->cable_count; c++)
		w->cables[c].state = MAX(w->cables[c].state, PORT_INIT);
	world_sweep(w);
	world_run(w, 2 * SEC);
	expect(w, "switch.up leaf1; switch.up spine1; link.up leaf0; port.up n2; port.up n3; "
		  "host.up n3; ");
	assert_int_equal(w->published.link_states[STATE_UP], 4);
	world_free(w);
}

static size_t saved_ports(struct world *w)
{
	struct inventory *told = tracker_save(w->tracker);
	size_t count = told->port_count;

	inventory_free(told);
	return count;
}

TEST(full_table_drops_the_forgotten_and_then_the_oldest_faults)
{
	/* With the world's own 16 ports and 6 switches, that is two too many. */
	size_t limit = 73728, count = limit - 22 + 2;
	struct inventory *told = inventory_new(count, 0, 0);
	struct world *w = world_tree(4, 4, 2);

	for (size_t i = 0; i < count; i++)
		told->ports[told->port_count++] =
			(struct port_status){ .port = { .guid = i + 1, .num = 1 },
					      .state = STATE_DOWN,
					      .reason = REASON_LINK_DOWN,
					      .forgotten = i == 9,
					      .since = i == 7 ? SEC : DAY };
	told->is_partial = true;
	world_restart(w, told);
	inventory_free(told);
	world_sweep(w);
	world_run(w, SEC);
	expect(w, "sm.master; port.forgotten; ");
	assert_int_equal(w->last.port.guid, 8);
	assert_int_equal(w->last.reason, REASON_TABLE_FULL);
	assert_int_equal(saved_ports(w), limit - 6);
	world_free(w);
}

/* Takes the end of a cable out of the node @from, and puts it into the same port of @to. */
static void hand_over(struct world *w, int cable, int from, int to)
{
	struct world_cable *c = &w->cables[cable];
	int end = c->node[1] == from;

	c->node[end] = to;
	w->nodes[to].cable[c->num[end]] = cable + 1;
	w->nodes[to].ports = MAX(w->nodes[to].ports, c->num[end]);
	w->nodes[from].cable[c->num[end]] = 0;
	world_set(w, cable, true);
}

static void settle(struct world *w)
{
	world_sweep(w);
	world_run(w, 2 * SEC);
}

/* It has n0 and n3 on s0, and n1 and n2 on s1, which has two cables to s0. There is room for more.
 */
static struct world *small_fabric(void)
{
	struct world *w = world_new(0, 10);

	world_host(w, "n", 0, -1);
	world_host(w, "n", 1, -1);
	world_host(w, "n", 2, -1);
	world_cable(w, 0, world_switch(w, "s", 0));
	world_cable(w, 1, world_switch(w, "s", 1));
	world_cable(w, 2, 4);
	world_cable(w, 3, 4);
	world_cable(w, 3, 4);
	world_host(w, "n", 3, 3);
	return started(w, SEC, 3 * SEC);
}

TEST(new_adapter_in_the_same_port_supersedes_the_old_one)
{
	struct world *w = small_fabric();

	w->nodes[1].crashed = true;
	world_run(w, 5 * SEC);
	world_set(w, 1, false);
	settle(w);
	expect(w, "host.down n1; port.down n1; ");
	int spare = world_host(w, "spare", 0, -1);

	hand_over(w, 1, 1, spare);
	settle(w);
	expect(w, "port.up spare0; port.forgotten n1; ");
	assert_int_equal(w->last.reason, REASON_REPLACED);
	w->nodes[1].crashed = false;
	w->nodes[1].ports = 0;
	world_cable(w, 1, 3);
	settle(w);
	expect(w, "port.up n1; link.moved n1; host.up n1; ");
	world_free(w);
}

TEST(new_adapter_of_the_same_name_supersedes_only_what_was_down_before_it_came)
{
	struct world *w = small_fabric();

	world_host(w, "n", 2, 3);
	settle(w);
	world_set(w, 1, false);
	world_set(w, 2, false);
	settle(w);
	expect(w, "port.up n2; port.down n1; port.down n2; ");
	world_host(w, "n", 1, 3);
	settle(w);
	expect(w, "port.up n1; port.forgotten n1; ");
	assert_int_equal(w->last.port.guid, world_guid(1));
	world_free(w);
}

TEST(known_adapter_in_the_port_of_a_dead_one_supersedes_nothing)
{
	struct world *w = small_fabric();

	world_set(w, 1, false);
	world_set(w, 2, false);
	settle(w);
	hand_over(w, 1, 1, 2);
	settle(w);
	expect(w, "port.down n1; port.down n2; port.up n2; link.moved n2; ");
	world_free(w);
}

TEST(new_switch_supersedes_the_old_one_but_not_a_host_that_stays_away)
{
	struct world *w = small_fabric();

	cut_switch(w, "s1");
	settle(w);
	expect(w, "switch.down s1; port.down n1; port.down n2; ");
	int spare = world_switch(w, "spare", 0);

	hand_over(w, 1, 4, spare);
	hand_over(w, 3, 4, spare);
	settle(w);
	assert_null(strstr(w->story.data, "switch.forgotten"));
	hand_over(w, 4, 4, spare);
	settle(w);
	assert_non_null(strstr(w->story.data, "switch.forgotten s1; "));
	assert_int_equal(w->last.reason, REASON_REPLACED);
	assert_int_equal(w->published.switch_states[STATE_DOWN], 0);
	assert_int_equal(w->nodes[2].status.state, STATE_DOWN);
	assert_int_equal(w->nodes[2].status.reason, REASON_LINK_DOWN);
	world_free(w);
}

TEST(uplink_that_is_moved_is_closed)
{
	struct world *w = tree();

	w->nodes[world_find(w, "spine1")].ports++;
	world_move(w, 18, world_find(w, "spine1"));
	world_sweep(w);
	expect(w, "link.down leaf1; link.forgotten leaf1; link.up leaf1; link.moved leaf1; ");
	assert_int_equal(w->published.link_states[STATE_DOWN], 0);
	world_free(w);
}

TEST(rename_needs_no_sweep)
{
	struct world *w = tree();
	struct sweep_node node = { .guid = w->nodes[5].status.port.guid, .name = "oss7 mlx5_0" };

	tracker_sweep(w->tracker,
		      &(struct sweep){ .kind = SWEEP_NAMES, .node_count = 1, .nodes = &node });
	world_run(w, 100 * MSEC);
	expect(w, "address.changed oss7 mlx5_0; ");
	assert_string_equal(w->nodes[5].status.port.host, "oss7");
	assert_int_equal(w->nodes[5].status.port.lid, 6);
	world_free(w);
}

TEST(link_probes_stay_within_their_rate)
{
	struct world *w = started(world_tree(32, 32, 32), 0, SEC);

	w->link_probes = 0;
	cut_switch(w, "leaf7");
	for (int i = 0; i < 100; i++) {
		tracker_overflow(w->tracker);
		world_run(w, 10 * MSEC);
	}
	assert_in_range(w->link_probes, 4000, 5000 + 1024);
	assert_non_null(strstr(w->story.data, "switch.down leaf7"));
	assert_null(strstr(w->story.data, "link."));
	world_free(w);
}

TEST(crash_is_told_in_time_whenever_it_comes)
{
	static const int64_t settings[][3] = { { SEC, 3 * SEC, 5 * SEC },
					       { 100 * MSEC, 300 * MSEC, 600 * MSEC } };

	for (size_t i = 0; i < 2 * ARRAY_LEN(settings) * 10; i++) {
		const int64_t *s = settings[i % 2];
		struct world *w = started(world_tree(4, 4, 2), s[0], s[1]);

		world_run(w, s[0] * (int64_t)i / 40);
		w->nodes[5].crashed = true;
		/* Half the time a sweep begins just then, and holds the probes back. */
		if (i % 4 >= 2)
			world_sweep_step(w);
		world_run(w, s[1] / 2);
		while (w->sweep_step % 5)
			world_sweep_step(w);
		world_run(w, s[1] / 2);
		expect(w, "");
		world_run(w, s[2] - s[1]);
		expect(w, "host.down n5; ");
		world_free(w);
	}
}

TEST(late_replies_count)
{
	struct world *w = tree();

	w->nodes[5].delay = 2500 * MSEC;
	world_run(w, 60 * SEC);
	expect(w, "");
	world_free(w);
}

TEST(no_alarm_at_heavy_loss_or_in_a_long_sweep)
{
	struct world *w = tree();

	w->loss = 40;
	world_run(w, 600 * SEC);
	w->loss = 0;
	for (int step = 0; step < 3; step++)
		world_sweep_step(w);
	w->nodes[5].crashed = true;
	world_run(w, 6 * SEC);
	w->nodes[5].crashed = false;
	world_run(w, 60 * SEC);
	expect(w, "");
	expect_findings(w, "check.sweeps n0; ");
	world_sweep(w);
	world_run(w, 2 * SEC);
	expect_findings(w, "check.ended n0; ");
	world_free(w);
}

TEST(no_alarm_after_a_freeze_of_any_length)
{
	struct world *w = started(world_tree(1, 2, 0), 100 * MSEC, 300 * MSEC);

	for (int64_t freeze = 10 * MSEC; freeze < SEC; freeze += 10 * MSEC) {
		w->frozen = true;
		world_run(w, freeze);
		w->frozen = false;
		world_run(w, SEC);
		w->now += freeze;
		world_run(w, SEC);
	}
	expect(w, "");
	world_free(w);
}

TEST(hosts_are_held_while_there_is_no_prober)
{
	struct world *w = tree();

	w->frozen = true;
	tracker_set_prober(w->tracker, false);
	world_run(w, 12 * SEC);
	expect(w, "view.lost; ");
	assert_int_equal(w->last.reason, REASON_NO_PROBER);
	w->frozen = false;
	tracker_set_prober(w->tracker, true);
	world_run(w, 2 * SEC);
	expect(w, "view.restored; ");
	world_free(w);
}

TEST(hold_lasts_while_nobody_answers)
{
	struct world *w = tree();

	for (int n = 1; n < 16; n++)
		w->nodes[n].crashed = true;
	world_run(w, 120 * SEC);
	expect(w, "view.lost; ");
	for (int n = 2; n < 16; n++) {
		w->nodes[n].crashed = false;
		world_run(w, 100 * MSEC);
	}
	expect(w, "");
	world_run(w, 5 * SEC);
	expect(w, "host.down n1; view.restored; ");
	world_free(w);
}

TEST(port_that_never_answers_is_asked_rarely_but_every_10_s)
{
	struct world *w = world_tree(1, 4, 0);

	w->nodes[2].crashed = true;
	started(w, SEC, 3 * SEC);
	world_run(w, 20 * SEC);
	for (int i = 0; i < 20; i++) {
		w->nodes[2].asked = 0;
		world_run(w, 10 * SEC);
		assert_in_range(w->nodes[2].asked, 1, 2);
	}
	expect(w, "");
	world_free(w);
}

TEST(host_probes_are_even_and_within_their_rate)
{
	struct world *w = started(world_tree(32, 32, 1), 100 * MSEC, 300 * MSEC);

	for (int i = 0; i < 10; i++) {
		w->host_probes = 0;
		world_run(w, 100 * MSEC);
		assert_in_range(w->host_probes, 440, 500 + 64);
	}
	assert_int_equal(tracker_summary(w->tracker).probes.host_interval, 1024 * SEC / 5000);
	world_free(w);
}

TEST(notices_are_limited_for_each_issuer_and_counted)
{
	struct world *w = tree();
	struct notice notice = { .generic = true, .number = 257, .issuer_guid = 77 };
	uint64_t before = w->seq;

	for (int i = 0; i < 1000; i++)
		tracker_notice(w->tracker, &notice);
	notice.issuer_guid++;
	notice.number = 128;
	tracker_notice(w->tracker, &notice);
	assert_int_equal(w->seq - before, 11);
	world_run(w, 60 * SEC);
	assert_int_equal(w->seq - before, 12);
	assert_int_equal(w->last.trap.suppressed, 989);
	world_free(w);
}

/* Beside the master on n9. */
static struct world *standby(struct world *w)
{
	tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
	w->master = 9;
	world_sweep(w);
	world_stand_by(w, 9);
	world_run(w, 12 * SEC);
	expect(w, "sm.standby; ");
	return w;
}

TEST(standby_sees_faults_and_what_is_added_or_moved)
{
	struct world *w = world_tree(4, 4, 2);

	w->cables[7].state = PORT_DOWN;
	standby(w);
	world_set(w, 5, false);
	w->nodes[6].crashed = true;
	world_run(w, 5 * SEC);
	expect(w, "port.down n5; host.down n6; ");
	assert_true(w->last.beside_master);
	world_set(w, 7, true);
	world_move(w, 5, world_find(w, "leaf2"));
	world_sweep(w);
	world_run(w, SEC);
	expect(w, "port.up n7; port.up n5; link.moved n5; ");
	assert_string_equal(w->nodes[5].status.peer.name, "leaf2");
	cut_switch(w, "leaf3");
	world_run(w, SEC);
	expect(w,
	       "switch.down leaf3; port.down n12; port.down n13; port.down n14; port.down n15; ");
	world_free(w);
}

TEST(survey_waits_to_learn_the_number_of_its_own_port)
{
	struct world *w = world_tree(2, 2, 1);

	w->master = 1;
	world_sweep(w);
	world_restart(w, NULL);
	/* The first poll of the port is still under way when the survey begins. */
	world_run(w, 50);
	world_stand_by(w, 1);
	world_run(w, SEC);
	expect(w, "sm.standby; ");
	assert_int_equal(w->routes_by_port_0, 0);
	world_free(w);
}

TEST(takeover_forgets_nothing_and_repeats_nothing)
{
	struct world *w = standby(world_tree(4, 4, 2));

	world_set(w, 5, false);
	world_run(w, SEC);
	cut_switch(w, "leaf2");
	world_run(w, 6 * SEC);
	expect(w, "port.down n5; switch.down leaf2; port.down n8; port.down n9; port.down n10; "
		  "port.down n11; sm.missing; ");
	assert_int_equal(w->last.master, world_guid(9));
	world_take_over(w);
	world_sweep(w);
	/* Its trap still goes to the old master. */
	w->trap_loss = 100;
	world_set(w, 6, false);
	world_run(w, 3 * SEC);
	expect(w, "sm.master; sm.found; port.down n6; ");
	assert_int_equal(w->nodes[5].status.state, STATE_DOWN);
	world_free(w);
}

TEST(frozen_sm_leaves_an_observer)
{
	struct world *w = tree();

	w->nodes[0].sm_is_dead = true;
	w->trap_loss = 100;
	world_set(w, 5, false);
	world_run(w, 6 * SEC);
	expect(w, "port.down n5; sm.observer; sm.missing; ");
	w->nodes[0].sm_is_dead = false;
	world_run(w, 2 * SEC);
	expect(w, "sm.master; sm.found; ");
	world_free(w);
}

TEST(patrol_of_2048_hosts_keeps_its_rates_and_its_deadline)
{
	struct world *w = standby(world_tree(64, 32, 32));

	w->link_probes = 0;
	world_run(w, 10 * SEC);
	assert_in_range(w->link_probes, 7000, 10 * 1000);
	w->nodes[9].sm_is_dead = true;
	w->link_probes = w->host_probes = 0;
	for (int host = 16; host < 2048; host += 32)
		world_set(w, host, false);
	world_run(w, 3 * SEC);
	for (int host = 16; host < 2048; host += 32)
		assert_int_equal(w->nodes[host].status.state, STATE_DOWN);
	assert_in_range(w->link_probes + w->host_probes, 0, 3 * 5000);
	world_free(w);
}

TEST(standby_is_not_misled_by_uplinks_that_were_swapped_unseen)
{
	struct world *w = world_tree(4, 4, 1);
	struct world_node *spine = &w->nodes[world_find(w, "spine0")];

	w->cables[13].state = PORT_DOWN;
	standby(w);
	/* leaf1 and leaf3 change places on the spine, and the second port of leaf3 is empty. */
	w->cables[17].num[1] = 4;
	w->cables[19].num[1] = 2;
	spine->cable[2] = 20;
	spine->cable[4] = 18;
	world_run(w, 3 * SEC);
	assert_int_equal(w->nodes[5].status.state, STATE_UP);
	assert_null(strstr(w->story.data, "port.up n13"));
	assert_int_equal(
		store_link(&w->published, (struct link_end){ world_guid(17), 5 })->end[1].num, 4);
	world_free(w);
}

TEST(moved_cable_is_down_and_then_up_on_its_new_port)
{
	struct world *w = tree();

	world_move(w, 5, world_find(w, "leaf2"));
	world_sweep(w);
	expect(w, "port.down n5; port.up n5; link.moved n5; ");
	assert_string_equal(w->last.peer.name, "leaf2");
	assert_int_equal(w->last.peer.num, 7);
	world_free(w);
}

TEST(own_cable_is_moved_while_a_probe_times_out)
{
	struct world *w = tree();

	/* The leaf is asked along the old cable, and the request is lost. */
	w->loss = 100;
	world_trap(w, world_find(w, "leaf0"));
	world_run(w, MSEC);
	w->trap_loss = 100;
	w->loss = 0;
	world_move(w, 0, world_find(w, "leaf1"));
	world_sweep_step(w);
	world_sweep_step(w);
	/* The timeout is handed over just after the sweep that shows the move. */
	w->now += 100 * MSEC;
	world_sweep(w);
	world_run(w, SEC);
	expect(w, "sm.isolated; view.lost; sm.master; link.moved n0; view.restored; ");
	assert_string_equal(w->nodes[0].status.peer.name, "leaf1");
	world_free(w);
}

TEST(flapping_cable_that_is_moved_is_told_as_stable)
{
	struct world *w = tree();

	for (int i = 0; i < 10; i++) {
		world_set(w, 5, i % 2);
		world_run(w, 300 * MSEC);
	}
	expect(w, "port.down n5; link.flapping n5; ");
	assert_int_equal(w->published.link_defects[DEFECT_FLAPPING], 1);
	world_move(w, 5, world_find(w, "leaf2"));
	world_sweep(w);
	expect(w, "link.stable n5; port.up n5; link.moved n5; ");
	assert_int_equal(w->published.link_defects[DEFECT_FLAPPING], 0);
	world_free(w);
}

TEST(next_engine_reads_the_switches_before_it_believes_old_tables)
{
	struct world *w = tree();
	struct inventory *told;

	/* OpenSM has swept for none of these. */
	world_set(w, 5, false);
	cut_switch(w, "leaf2");
	world_run(w, SEC);
	buffer_consume(&w->story, w->story.len);
	told = tracker_save(w->tracker);
	w->trap_loss = 100;
	world_set(w, 6, false);
	world_replace_engine(w, told);
	world_run(w, 2 * SEC);
	expect(w, "sm.master; port.down n6; ");
	assert_int_equal(w->nodes[5].status.state, STATE_DOWN);
	assert_int_equal(w->nodes[8].status.reason, REASON_UNREACHABLE);
	inventory_free(told);
	world_free(w);
}

TEST(polls_and_host_probes_share_one_budget_and_neither_starves)
{
	struct world *w = started(world_tree(32, 32, 32), 100 * MSEC, 300 * MSEC);

	w->link_probes = w->host_probes = 0;
	for (int i = 0; i < 200; i++) {
		tracker_overflow(w->tracker);
		world_run(w, 10 * MSEC);
	}
	assert_in_range(w->link_probes + w->host_probes, 9000, 2 * 5000 + 1024);
	assert_in_range(w->link_probes, 4000, 6000);
	assert_in_range(w->host_probes, 4000, 6000);
	/* A trap's reads wait for neither. */
	world_set(w, 40, false);
	world_run(w, MSEC);
	expect(w, "port.down n40; ");
	world_free(w);
}

TEST(traps_of_newcomers_are_not_blamed_on_a_cable_that_bounced_once)
{
	for (int sweeps_meanwhile = 0; sweeps_meanwhile < 2; sweeps_meanwhile++) {
		struct world *w = world_tree(1, 16, 0);

		for (int host = 2; host < 16; host++)
			w->cables[host].state = PORT_DOWN;
		started(w, SEC, 3 * SEC);
		world_set(w, 1, false);
		world_run(w, 10 * MSEC);
		for (int host = 1; host < 16; host++) {
			world_set(w, host, true);
			world_run(w, 10 * MSEC);
			if (sweeps_meanwhile && host > 5 && host < 9)
				world_sweep_step(w);
		}
		world_run(w, SEC);
		expect(w, "port.down n1; ");
		world_sweep(w);
		assert_int_equal(w->nodes[1].status.state, STATE_UP);
		world_free(w);
	}
}

/* n0 is on leaf0, whose uplinks are the cables 16 and 17, and leaf1 has the next two. */
static void flap_uplink_for_5_s(struct world *w, int cable)
{
	for (int i = 0; i < 5; i++) {
		world_set(w, cable, false);
		world_run(w, SEC);
		world_set(w, cable, true);
		world_sweep(w);
	}
}

TEST(broken_route_excuses_only_the_hosts_behind_it)
{
	struct world *w = tree();

	w->nodes[5].crashed = w->nodes[9].crashed = true;
	flap_uplink_for_5_s(w, 18);
	assert_int_equal(w->nodes[9].status.host_state, STATE_DOWN);
	assert_int_equal(w->nodes[5].status.host_state, STATE_UP);
	world_free(w);
}

TEST(broken_route_near_the_sm_excuses_every_other_leaf)
{
	struct world *w = tree();

	w->nodes[1].crashed = w->nodes[9].crashed = true;
	flap_uplink_for_5_s(w, 16);
	assert_int_equal(w->nodes[1].status.host_state, STATE_DOWN);
	assert_int_equal(w->nodes[9].status.host_state, STATE_UP);
	world_free(w);
}

TEST(master_whose_cable_another_sm_sets_up_calls_nothing_up_unread)
{
	struct world *w = tree();

	world_set(w, 0, false);
	world_run(w, SEC);
	expect(w, "sm.isolated; view.lost; ");
	w->trap_loss = 100;
	world_set(w, 9, false);
	w->cables[0].state = PORT_ACTIVE;
	world_run(w, 5 * SEC);
	expect(w, "");
	assert_int_equal(w->nodes[9].status.state, STATE_UNKNOWN);
	world_sweep(w);
	expect(w, "sm.master; port.down n9; view.restored; ");
	world_free(w);
}

TEST(crashed_host_is_unknown_while_probes_are_off)
{
	struct world *w = tree();

	w->nodes[5].crashed = true;
	world_run(w, 5 * SEC);
	tracker_set_host_probes(w->tracker, 0, 3 * SEC);
	world_set(w, 5, false);
	world_run(w, SEC);
	w->nodes[5].crashed = false;
	world_set(w, 5, true);
	world_sweep(w);
	expect(w, "host.down n5; port.down n5; port.up n5; ");
	assert_int_equal(w->nodes[5].status.host_state, STATE_UNKNOWN);
	assert_int_equal(w->nodes[5].status.reason, REASON_NOT_PROBED);
	tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
	world_run(w, 2 * SEC);
	expect(w, "host.up n5; ");
	world_free(w);
}

TEST(nothing_is_up_after_a_stall_until_it_has_been_read)
{
	struct world *w = tree();

	w->trap_loss = 100;
	world_set(w, 5, false);
	cut_switch(w, "leaf3");
	w->now += 10 * SEC;
	tracker_stalled(w->tracker);
	world_run(w, 0);
	expect(w, "view.lost; ");
	assert_int_equal(w->nodes[5].status.state, STATE_UNKNOWN);
	world_run(w, 2 * SEC);
	expect(w, "switch.down leaf3; port.down n5; port.down n12; port.down n13; port.down n14; "
		  "port.down n15; view.restored; ");
	assert_int_equal(w->nodes[6].status.state, STATE_UP);
	world_free(w);
}

TEST(standby_without_a_prober_loses_its_view_and_can_still_take_over)
{
	struct world *w = standby(world_tree(4, 4, 2));

	w->frozen = true;
	tracker_set_prober(w->tracker, false);
	world_set(w, 5, false);
	world_run(w, 3 * SEC);
	expect(w, "view.lost; ");
	assert_int_equal(w->nodes[5].status.state, STATE_UNKNOWN);
	world_take_over(w);
	world_sweep(w);
	expect(w, "sm.master; port.down n5; view.restored; ");
	world_free(w);
}

TEST(standby_that_stood_still_does_not_blame_its_prober)
{
	struct world *w = standby(world_tree(4, 4, 2));

	w->now += 10 * SEC;
	w->pending_count = 0;
	world_run(w, 0);
	expect(w, "");
	tracker_stalled(w->tracker);
	w->wake = w->now;
	world_run(w, 0);
	assert_int_equal(w->last.reason, REASON_STALLED);
	world_run(w, 11 * SEC);
	expect(w, "view.lost; view.restored; ");
	world_free(w);
}

TEST(each_fault_keeps_the_time_of_its_event_across_a_restart)
{
	struct world *w = tree();

	w->nodes[5].crashed = true;
	world_run(w, 5 * SEC);
	int64_t crashed_at = w->last.time - w->last.late_ms * MSEC;

	world_set(w, 5, false);
	world_sweep(w);
	int64_t down_at = w->last.time;

	w->cables[6].rate.lanes = 1;
	world_run(w, SEC);
	world_sweep(w);
	int64_t degraded_at = w->last.time;

	expect(w, "host.down n5; port.down n5; link.degraded n6; ");
	for (int restarts = 0; restarts < 2; restarts++) {
		assert_int_equal(w->nodes[5].status.crashed_at, crashed_at);
		assert_int_equal(w->nodes[5].status.since, down_at);
		assert_int_equal(link_of(w, 6)->defect_since[DEFECT_DEGRADED], degraded_at);
		restart_from_saved_state(w);
	}
	w->nodes[5].crashed = false;
	w->cables[6].rate.lanes = 4;
	world_set(w, 5, true);
	world_sweep(w);
	world_run(w, 2 * SEC);
	assert_int_equal(w->nodes[5].status.crashed_at, 0);
	assert_int_equal(link_of(w, 6)->defect_since[DEFECT_DEGRADED], 0);
	world_set(w, 0, false);
	world_run(w, SEC);
	assert_int_equal(w->last.type, EVENT_VIEW_LOST);
	assert_int_equal(tracker_summary(w->tracker).view.lost_at, w->last.time);
	restart_with(w, world_restart);
	assert_int_equal(tracker_summary(w->tracker).view.lost_at, w->last.time);
	world_free(w);
}

TEST(crash_and_its_end_leave_the_time_of_the_link_alone)
{
	struct world *w = tree();

	world_set(w, 5, false);
	world_run(w, SEC);
	world_set(w, 5, true);
	world_sweep(w);
	int64_t up_at = w->last.time;

	world_run(w, 2 * SEC);
	expect(w, "port.down n5; port.up n5; ");
	for (int i = 0; i < 2; i++) {
		w->nodes[5].crashed = !i;
		world_run(w, 5 * SEC);
		expect(w, i ? "host.up n5; " : "host.down n5; ");
		assert_int_equal(link_since(w, 5), up_at);
		restart_from_saved_state(w);
		assert_int_equal(link_since(w, 5), up_at);
	}
	world_free(w);
}

TEST(host_whose_link_returns_with_a_dead_kernel_is_down)
{
	for (int restarts = 0; restarts < 3; restarts++) {
		struct world *w = world_tree(4, 4, 2);

		/* This one never answers. */
		w->nodes[6].crashed = true;
		started(w, SEC, 3 * SEC);
		world_set(w, 5, false);
		world_set(w, 6, false);
		w->nodes[5].crashed = true;
		settle(w);
		expect(w, "port.down n5; port.down n6; ");
		if (restarts == 1)
			restart_from_saved_state(w);
		world_set(w, 5, true);
		world_set(w, 6, true);
		world_sweep(w);
		expect(w, "port.up n5; port.up n6; ");
		if (restarts == 2)
			restart_from_saved_state(w);
		world_run(w, 5 * SEC);
		expect(w, "host.down n5; ");
		w->nodes[5].crashed = false;
		world_run(w, 30 * SEC);
		expect(w, "host.up n5; ");
		assert_int_equal(w->nodes[6].status.host_state, STATE_UNKNOWN);
		world_free(w);
	}
}

TEST(many_hosts_that_boot_together_cost_no_view)
{
	struct world *w = tree();

	for (int plugged = 0; plugged < 2; plugged++) {
		for (int i = 4; i < 12; i++) {
			w->nodes[i].crashed = true;
			world_set(w, i, plugged);
		}
		settle(w);
	}
	world_run(w, 4 * SEC);
	assert_null(strstr(w->story.data, "view.lost"));
	for (int i = 4; i < 12; i++)
		assert_int_equal(w->nodes[i].status.host_state, STATE_DOWN);
	world_free(w);
}

/* A way to lose the view, and with @mended its end. */
static void set_trouble(struct world *w, enum reason reason, bool mended)
{
	if (reason == REASON_ISOLATED)
		world_set(w, 0, mended);
	for (int i = 16; reason == REASON_CUT_OFF && i < 18; i++)
		world_set(w, i, mended);
	for (int i = 1; reason == REASON_HOSTS_SILENT && i < 16; i++)
		w->nodes[i].crashed = !mended;
	if (reason == REASON_NO_ROUTE)
		world_misroute(w, world_find(w, "leaf1"), 5, mended ? 2 : 7);
}

TEST(view_that_is_lost_stays_so_across_a_restart_until_it_is_back)
{
	static const enum reason reasons[] = { REASON_ISOLATED, REASON_CUT_OFF, REASON_HOSTS_SILENT,
					       REASON_NO_ROUTE };

	for (size_t i = 0; i < 2 * ARRAY_LEN(reasons); i++) {
		struct world *w = tree();

		set_trouble(w, reasons[i / 2], false);
		world_sweep(w);
		world_run(w, 16 * SEC);
		struct view lost = tracker_summary(w->tracker).view;

		assert_int_equal(lost.lost_for, reasons[i / 2]);
		buffer_consume(&w->story, w->story.len);
		restart_with(w, i % 2 ? world_restart : world_replace_engine);
		world_run(w, i % 2 ? 0 : SEC);
		world_sweep(w);
		world_run(w, 20 * SEC);
		if (strstr(w->story.data, "view."))
			fail_msg("%s: %s", reason_names[lost.lost_for], w->story.data);
		assert_int_equal(tracker_summary(w->tracker).view.lost_for, lost.lost_for);
		assert_int_equal(tracker_summary(w->tracker).view.lost_at, lost.lost_at);
		set_trouble(w, reasons[i / 2], true);
		settle(w);
		settle(w);
		assert_non_null(strstr(w->story.data, "view.restored; "));
		assert_null(strstr(w->story.data, "view.lost"));
		assert_int_equal(tracker_summary(w->tracker).view.lost_at, 0);
		world_free(w);
	}
}

TEST(missing_master_is_not_found_by_a_restart)
{
	struct world *w = standby(world_tree(4, 4, 2));

	w->nodes[w->master].sm_is_dead = true;
	world_run(w, 7 * SEC);
	expect(w, "sm.missing; ");
	int64_t missed_at = w->last.time - w->last.late_ms * MSEC;

	assert_in_range(w->last.late_ms, 4000, 4200);
	restart_with(w, world_replace_engine);
	world_run(w, 10 * SEC);
	expect(w, "sm.standby; ");
	assert_int_equal(tracker_summary(w->tracker).view.master_missed_at, missed_at);
	w->nodes[w->master].sm_is_dead = false;
	world_run(w, 2 * SEC);
	expect(w, "sm.found; ");
	assert_int_equal(tracker_summary(w->tracker).view.master_missed_at, 0);
	world_free(w);
}

TEST(state_that_comes_late_is_taken_up_and_what_differs_is_told)
{
	for (int stands_by = 0; stands_by < 2; stands_by++) {
		struct world *w = started(world_tree(6, 2, 2), SEC, 3 * SEC);

		w->nodes[2].crashed = w->nodes[3].crashed = true;
		w->cables[1].rate.lanes = 1;
		world_set(w, 4, false);
		world_set(w, 5, false);
		world_set(w, 15, false);
		cut_switch(w, "leaf5");
		settle(w);
		world_run(w, 5 * SEC);
		struct port_status crashed = w->nodes[2].status, pulled = w->nodes[4].status;
		int64_t degraded_at = link_of(w, 1)->defect_since[DEFECT_DEGRADED];
		struct inventory *told = saved_state(w);

		w->nodes[3].crashed = false;
		world_set(w, 5, true);
		world_set(w, 6, false);
		cut_switch(w, "leaf4");
		world_restart(w, NULL);
		tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
		if (stands_by)
			world_stand_by(w, 7);
		settle(w);
		world_run(w, 5 * SEC);
		buffer_consume(&w->story, w->story.len);
		assert_true(tracker_is_settled(w->tracker));
		tracker_restore(w->tracker, told);
		inventory_free(told);
		world_run(w, SEC);
		expect(w,
		       "switch.down leaf4; host.up n3; port.up n5; port.down n6; port.down n8; port.down n9; ");
		settle(w);
		expect(w, "");
		assert_int_equal(w->nodes[2].status.host_state, STATE_DOWN);
		assert_int_equal(w->nodes[2].status.crashed_at, crashed.crashed_at);
		assert_int_equal(w->nodes[4].status.since, pulled.since);
		assert_int_equal(w->nodes[10].status.reason, REASON_UNREACHABLE);
		assert_int_equal(link_of(w, 1)->defect_since[DEFECT_DEGRADED], degraded_at);
		assert_int_equal(w->published.link_states[STATE_DOWN], 1);
		assert_int_equal(w->published.switch_states[STATE_DOWN], 2);
		world_set(w, 4, true);
		settle(w);
		expect(w, "port.up n4; ");
		world_free(w);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(local_poll_during_the_first_sweep_makes_no_events),
		CASE(dead_leaf_is_told_before_a_probe_of_it_can_be_retried),
		CASE(leaf_that_answered_just_before_it_died_is_told_as_a_whole),
		CASE(leaf_that_dies_just_after_one_of_its_cables_is_told_as_a_whole),
		CASE(switches_that_trap_together_are_read_from_different_ports_on),
		CASE(own_cable_is_noticed_within_250_ms),
		CASE(neighbour_of_a_flapping_port_is_noticed_within_250_ms),
		CASE(stale_sweep_does_not_bring_a_port_back),
		CASE(lost_trap_is_made_up_for_by_the_sweep_or_an_overflow),
		CASE(switch_that_opensm_drops_and_resets_has_not_lost_its_links),
		CASE(every_lower_speed_is_degraded_and_no_higher_one),
		CASE(port_without_a_lid_is_not_up),
		CASE(no_timer_ends_a_fault_and_what_is_forgotten_still_alternates),
		CASE(full_table_drops_the_forgotten_and_then_the_oldest_faults),
		CASE(new_adapter_in_the_same_port_supersedes_the_old_one),
		CASE(new_adapter_of_the_same_name_supersedes_only_what_was_down_before_it_came),
		CASE(known_adapter_in_the_port_of_a_dead_one_supersedes_nothing),
		CASE(new_switch_supersedes_the_old_one_but_not_a_host_that_stays_away),
		CASE(uplink_that_is_moved_is_closed),
		CASE(rename_needs_no_sweep),
		CASE(link_probes_stay_within_their_rate),
		CASE(crash_is_told_in_time_whenever_it_comes),
		CASE(late_replies_count),
		CASE(no_alarm_at_heavy_loss_or_in_a_long_sweep),
		CASE(no_alarm_after_a_freeze_of_any_length),
		CASE(hosts_are_held_while_there_is_no_prober),
		CASE(hold_lasts_while_nobody_answers),
		CASE(port_that_never_answers_is_asked_rarely_but_every_10_s),
		CASE(host_probes_are_even_and_within_their_rate),
		CASE(notices_are_limited_for_each_issuer_and_counted),
		CASE(standby_sees_faults_and_what_is_added_or_moved),
		CASE(survey_waits_to_learn_the_number_of_its_own_port),
		CASE(takeover_forgets_nothing_and_repeats_nothing),
		CASE(frozen_sm_leaves_an_observer),
		CASE(patrol_of_2048_hosts_keeps_its_rates_and_its_deadline),
		CASE(standby_is_not_misled_by_uplinks_that_were_swapped_unseen),
		CASE(moved_cable_is_down_and_then_up_on_its_new_port),
		CASE(own_cable_is_moved_while_a_probe_times_out),
		CASE(flapping_cable_that_is_moved_is_told_as_stable),
		CASE(next_engine_reads_the_switches_before_it_believes_old_tables),
		CASE(polls_and_host_probes_share_one_budget_and_neither_starves),
		CASE(traps_of_newcomers_are_not_blamed_on_a_cable_that_bounced_once),
		CASE(broken_route_excuses_only_the_hosts_behind_it),
		CASE(broken_route_near_the_sm_excuses_every_other_leaf),
		CASE(master_whose_cable_another_sm_sets_up_calls_nothing_up_unread),
		CASE(crashed_host_is_unknown_while_probes_are_off),
		CASE(nothing_is_up_after_a_stall_until_it_has_been_read),
		CASE(standby_without_a_prober_loses_its_view_and_can_still_take_over),
		CASE(standby_that_stood_still_does_not_blame_its_prober),
		CASE(each_fault_keeps_the_time_of_its_event_across_a_restart),
		CASE(crash_and_its_end_leave_the_time_of_the_link_alone),
		CASE(host_whose_link_returns_with_a_dead_kernel_is_down),
		CASE(many_hosts_that_boot_together_cost_no_view),
		CASE(view_that_is_lost_stays_so_across_a_restart_until_it_is_back),
		CASE(missing_master_is_not_found_by_a_restart),
		CASE(state_that_comes_late_is_taken_up_and_what_differs_is_told),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
