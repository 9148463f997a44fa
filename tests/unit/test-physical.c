/* SPDX-License-Identifier: BSD-2-Clause */
/* Bit errors, modules and their records, in the virtual world. */
#include <stdio.h>
#include <string.h>

#include "common/journal/state.h"
#include "common/util/need.h"
#include "tests/unit/scenes.h"

#define ROUND (10 * SEC)
#define BITS_PER_ROUND UINT64_C(4000000000000)
/* In a tree of 4 leaves with 4 hosts each, this is the cable from leaf1 to spine0. */
#define TRUNK 18

static void set_serial(struct world *w, int cable, const char *serial)
{
	for (int end = 0; end < 2; end++) {
		struct module *m = &w->cables[cable].ends[end].module;

		*m = (struct module){ "Mellanox", "MFS1S00", .was_read = true,
				      .has_temperature = true, .temperature = 50 };
		snprintf(m->serial, sizeof(m->serial), "%s", serial);
	}
}

static void configure(struct world *w)
{
	tracker_set_counters(w->tracker, DEFAULT_COUNTER_LIMITS);
	tracker_set_cables(w->tracker, (struct cable_limits){ ROUND, true, true, false });
}

/* Lets a round pass, in which one bit in 10^9 is corrected; and at the far end of @cable, @raw. */
static void pass_round(struct world *w, int cable, double raw)
{
	for (int i = 0; i < 2 * w->cable_count; i++) {
		struct bit_reply *bits = &w->cables[i / 2].ends[i % 2].bits;

		bits->bits += BITS_PER_ROUND;
		bits->corrected_bits +=
			(uint64_t)((i == 2 * cable + 1 ? raw : 1e-9) * BITS_PER_ROUND);
		bits->raw = 1e-9F;
	}
	world_run(w, ROUND);
}

static void pass_rounds(struct world *w, int count)
{
	while (count--)
		pass_round(w, -1, 0);
}

static struct world *recent_tree(void)
{
	struct world *w = world_tree(4, 4, 2);
	char serial[MODULE_TEXT_LEN];

	for (int i = 0; i < w->node_count; i++) {
		w->nodes[i].is_recent = true;
		w->nodes[i].device = w->nodes[i].is_switch ? 0xd2f2 : 0x1021;
	}
	for (int i = 0; i < w->cable_count; i++) {
		snprintf(serial, sizeof(serial), "MT%d  ", i);
		set_serial(w, i, serial);
	}
	return w;
}

static struct world *watched(struct world *w)
{
	configure(w);
	started(w, SEC, 3 * SEC);
	pass_rounds(w, 2);
	expect_findings(w, "");
	return w;
}

static const struct link_status *link_of(const struct world *w, int cable)
{
	const struct world_cable *c = &w->cables[cable];

	return need((void *)store_link(&w->published,
				       (struct link_end){ world_guid(c->node[0]), c->num[0] }));
}

static void restart(struct world *w, const char *story)
{
	struct inventory *told = tracker_save(w->tracker);
	struct buffer text = { 0 };

	assert_int_equal(state_encode(&text, told), 0);
	inventory_free(told);
	told = need(state_decode(text.data, text.len));
	world_restart(w, told);
	configure(w);
	tracker_set_host_probes(w->tracker, SEC, 3 * SEC);
	world_sweep(w);
	world_run(w, 2 * SEC + 100 * MSEC);
	expect(w, story);
	inventory_free(told);
	buffer_free(&text);
}

static void bounce(struct world *w, int cable)
{
	world_set(w, cable, false);
	world_run(w, SEC);
	world_set(w, cable, true);
	world_sweep(w);
}

TEST(raw_rate_past_its_limit_or_far_worse_than_its_like_is_found_and_ends)
{
	static const struct {
		double raw;
		enum speed speed;
		const char *words;
	} cases[] = { { 5e-5, SPEED_NDR, "raw bit error rate of 5e-05, and the limit is 2.4e-05" },
		      { 1e-5, SPEED_EDR, "the limit is 5e-06" },
		      { 1.5e-5, SPEED_NDR, "most links like it have less than 1e-08" },
		      { 1e-6, SPEED_NDR, NULL } };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct world *w = recent_tree();

		for (int cable = 0; cable < w->cable_count; cable++)
			w->cables[cable].rate.speed = cases[i].speed;
		watched(w);
		for (int round = 0; round < 3; round++)
			pass_round(w, 5, cases[i].raw);
		expect_findings(w, cases[i].words ? "check.bit_errors n5; " : "");
		assert_true(!cases[i].words || strstr(w->last_finding.finding, cases[i].words));
		pass_rounds(w, 3);
		expect_findings(w, cases[i].words ? "check.ended n5; " : "");
		expect(w, "");
		world_free(w);
	}
}

TEST(bit_errors_date_from_the_reading_before_them)
{
	for (int is_of_blocks = 0; is_of_blocks < 2; is_of_blocks++) {
		struct world *w = watched(recent_tree());

		w->cables[5].ends[1].fec.uncorrectable_blocks += is_of_blocks;
		pass_round(w, is_of_blocks ? -1 : 5, 5e-5);
		pass_round(w, is_of_blocks ? -1 : 5, 5e-5);
		expect_findings(w, "check.bit_errors n5; ");
		assert_in_range(w->last_finding.late_ms, ROUND / MSEC - 100, ROUND / MSEC + 2500);
		world_free(w);
	}
}

TEST(uncorrectable_blocks_count_only_on_a_link_that_stayed_up_and_outlast_a_restart)
{
	struct world *w = recent_tree();

	w->cables[3].ends[0].fec.uncorrectable_blocks = 700;
	watched(w);
	w->cables[6].ends[0].fec.uncorrectable_blocks = 9;
	bounce(w, 6);
	w->cables[TRUNK].ends[1].fec.uncorrectable_blocks = 1;
	pass_rounds(w, 2);
	expect(w, "port.down n6; port.up n6; ");
	expect_findings(w, "check.bit_errors leaf1; ");
	assert_string_equal(
		w->last_finding.finding,
		"spine0 port 2 has received blocks from leaf1 port 5 that FEC could not correct, 1 in all");
	restart(w, "sm.master; ");
	pass_rounds(w, 3);
	expect_findings(w, "");
	w->skipped += SYMBOL_PERIOD;
	pass_rounds(w, 1);
	expect_findings(w, "check.ended leaf1; ");
	world_free(w);
}

TEST(uncorrectable_blocks_that_came_while_no_engine_ran_count_unless_the_link_fell)
{
	struct world *w = watched(recent_tree());

	w->cables[3].ends[0].fec.uncorrectable_blocks =
		w->cables[4].ends[0].fec.uncorrectable_blocks = 5;
	w->cables[4].counters[0][COUNTER_LINK_DOWNED] = 1;
	restart(w, "sm.master; ");
	pass_rounds(w, 3);
	expect_findings(w, "check.bit_errors n3; ");
	world_free(w);
}

TEST(finding_is_told_anew_when_far_worse_and_ends_when_nothing_is_read)
{
	struct world *w = watched(recent_tree());

	for (int round = 0; round < 6; round++)
		pass_round(w, 5, round < 3 ? 3e-5 : 9e-5);
	expect_findings(w, "check.bit_errors n5; ");
	for (int round = 0; round < 3; round++)
		pass_round(w, 5, 2e-3);
	assert_non_null(strstr(w->last_finding.finding, "rate of 2e-03"));
	buffer_consume(&w->findings, w->findings.len);
	tracker_set_cables(w->tracker, (struct cable_limits){ .interval = ROUND });
	pass_rounds(w, 2);
	expect_findings(w, "check.ended n5; ");
	assert_false(bit_errors_were_read(&link_of(w, 5)->health[1].bits));
	assert_int_equal(tracker_summary(w->tracker).probes.cable_interval, 0);
	world_free(w);
}

TEST(limits_of_symbol_errors_follow_the_speed)
{
	struct world *w = recent_tree();

	w->cables[2].rate.speed = w->cables[4].rate.speed = SPEED_HDR;
	configure(w);
	started(w, SEC, 3 * SEC);
	pass_rounds(w, 3);
	buffer_consume(&w->findings, w->findings.len);
	w->cables[1].counters[0][COUNTER_SYMBOL] = w->cables[2].counters[0][COUNTER_SYMBOL] = 5;
	w->cables[3].ends[0].bits.symbol_errors = w->cables[4].ends[0].bits.symbol_errors = 5;
	pass_rounds(w, 2);
	expect(w, "link.errors n1; ");
	expect_findings(w, "check.bit_errors n3; ");
	world_free(w);
}

TEST(port_that_lacks_a_register_is_left_alone_and_not_called_clean)
{
	struct world *w = recent_tree();

	w->nodes[1].refuses_registers = w->nodes[2].drops_registers = true;
	w->nodes[3].is_recent = false;
	watched(w);
	pass_rounds(w, 5);
	assert_int_equal(w->nodes[1].register_reads, 2);
	assert_int_equal(w->nodes[2].register_reads, 2 * 3);
	assert_int_equal(w->nodes[3].register_reads, 0);
	assert_false(link_of(w, 1)->health[0].bits.has_corrected_rates);
	assert_true(link_of(w, 1)->health[0].bits.has_blocks);
	assert_false(link_health_is_known(&link_of(w, 3)->health[0]));
	assert_string_equal(link_of(w, 3)->health[1].module.serial, "MT3");
	assert_int_equal(tracker_summary(w->tracker).probes.ends_with_bit_errors,
			 2 * w->cable_count - 1);
	world_free(w);
}

TEST(new_serial_number_closes_a_record_and_a_moved_one_brings_it_along)
{
	struct world *w = watched(recent_tree());

	for (int i = 0; i < UNRELIABLE_FAILURES; i++) {
		bounce(w, TRUNK);
		pass_rounds(w, 1);
	}
	assert_true(link_of(w, TRUNK)->has[DEFECT_UNRELIABLE]);
	buffer_consume(&w->story, w->story.len);
	set_serial(w, TRUNK, "NEW");
	bounce(w, TRUNK);
	pass_rounds(w, 1);
	expect(w, "link.down leaf1; link.cleared leaf1; link.reliable leaf1; link.up leaf1; ");
	assert_int_equal(link_of(w, TRUNK)->failures.count, 0);
	restart(w, "sm.master; ");
	pass_rounds(w, 1);
	set_serial(w, 7, "MT18");
	bounce(w, 7);
	pass_rounds(w, 1);
	expect(w, "port.down n7; link.cleared n7; link.unreliable n7; port.up n7; ");
	assert_in_range(link_of(w, 7)->failures.count, UNRELIABLE_FAILURES,
			UNRELIABLE_FAILURES + 1);
	world_free(w);
}

static struct link_health removed[2];

static void keep_removed(struct world *w UNUSED, const struct event *event)
{
	if (event->type == EVENT_LINK_CLEARED)
		memcpy(removed, event->removed, sizeof(removed));
}

TEST(replaced_module_keeps_its_bit_errors_whichever_end_is_read_first)
{
	for (int i = 0; i < 4; i++) {
		struct world *w = watched(recent_tree());
		struct world_end *ends = w->cables[TRUNK].ends;
		int changed_end = i % 2;
		bool is_while_stopped = i / 2;

		ends[0].bits = ends[1].bits = (struct bit_reply){ .bits = 1, .raw = 6e-5F };
		world_run(w, ROUND);
		w->on_event = keep_removed;
		memset(removed, 0, sizeof(removed));
		ends[0].bits.raw = ends[1].bits.raw = 1e-9F;
		snprintf(ends[changed_end].module.serial, MODULE_TEXT_LEN, "NEW");
		if (is_while_stopped)
			restart(w, "sm.master; link.cleared leaf1; ");
		else
			bounce(w, TRUNK);
		world_run(w, ROUND);
		for (int end = 0; end < 2; end++) {
			assert_float_equal(removed[end].bits.raw, 6e-5F, 1e-12F);
			assert_float_equal(link_of(w, TRUNK)->health[end].bits.raw, 1e-9F, 1e-12F);
		}
		world_free(w);
	}
}

static void set_transceivers(struct world *w, const char *first, const char *second)
{
	set_serial(w, TRUNK, first);
	snprintf(w->cables[TRUNK].ends[1].module.serial, MODULE_TEXT_LEN, "%s", second);
}

TEST(two_new_transceivers_are_one_exchange_and_a_later_one_is_another)
{
	struct world *w = recent_tree();

	set_transceivers(w, "A1", "B1");
	watched(w);
	set_transceivers(w, "A2", "B2");
	restart(w, "sm.master; link.cleared leaf1; ");
	set_transceivers(w, "A3", "B3");
	bounce(w, TRUNK);
	pass_rounds(w, 1);
	expect(w, "link.down leaf1; link.cleared leaf1; link.up leaf1; ");
	set_transceivers(w, "A3", "B4");
	bounce(w, TRUNK);
	pass_rounds(w, 1);
	expect(w, "link.down leaf1; link.cleared leaf1; link.up leaf1; ");
	world_free(w);
}

TEST(branches_of_a_split_cable_do_not_share_a_record)
{
	struct world *w = recent_tree();

	set_serial(w, 5, "SPLIT");
	set_serial(w, 6, "SPLIT");
	watched(w);
	w->cables[5].ends[0].fec.uncorrectable_blocks = 2;
	pass_rounds(w, 2);
	bounce(w, 6);
	pass_rounds(w, 2);
	expect_findings(w, "check.bit_errors n5; ");
	world_free(w);
}

TEST(management_links_and_aggregation_nodes_are_known_by_what_they_report)
{
	struct world *w = recent_tree();
	int management = world_cable(w, world_find(w, "spine0"), world_find(w, "spine1"));

	w->cables[management].is_management = true;
	w->cables[management].rate = (struct rate){ 1, SPEED_EDR };
	w->nodes[9].is_aggregation_node = w->nodes[9].crashed = true;
	watched(w);
	pass_rounds(w, 3);
	expect_findings(w, "");
	assert_true(w->nodes[9].status.caveats & CAVEAT_NO_KERNEL);
	world_set(w, management, false);
	world_run(w, SEC);
	expect(w, "link.down spine0; ");
	assert_true(w->last.caveats & CAVEAT_MANAGEMENT);
	world_free(w);
}

TEST(each_class_of_datagram_has_its_own_key_and_can_be_turned_off)
{
	struct world *w = recent_tree();

	for (int i = 0; i < w->node_count; i++) {
		w->nodes[i].pm_key = 5;
		w->nodes[i].vs_key = 6;
	}
	tracker_set_keys(w->tracker, KEY_PM, &(struct port_keys){ .has_usual = true, .usual = 5 });
	tracker_set_keys(w->tracker, KEY_VS, &(struct port_keys){ .has_usual = true, .usual = 6 });
	watched(w);
	assert_int_equal(w->nodes[5].refusals, 0);
	assert_true(link_of(w, 5)->health[0].bits.has_corrected_rates);
	tracker_set_cables(w->tracker, (struct cable_limits){ ROUND, .reads_fec = true });
	pass_rounds(w, 1);
	w->nodes[5].register_reads = 0;
	w->cables[5].ends[0].fec.uncorrectable_blocks = 1;
	pass_rounds(w, 2);
	assert_int_equal(w->nodes[5].register_reads, 0);
	expect_findings(w, "check.bit_errors n5; ");
	world_free(w);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(raw_rate_past_its_limit_or_far_worse_than_its_like_is_found_and_ends),
		CASE(bit_errors_date_from_the_reading_before_them),
		CASE(uncorrectable_blocks_count_only_on_a_link_that_stayed_up_and_outlast_a_restart),
		CASE(uncorrectable_blocks_that_came_while_no_engine_ran_count_unless_the_link_fell),
		CASE(finding_is_told_anew_when_far_worse_and_ends_when_nothing_is_read),
		CASE(limits_of_symbol_errors_follow_the_speed),
		CASE(port_that_lacks_a_register_is_left_alone_and_not_called_clean),
		CASE(new_serial_number_closes_a_record_and_a_moved_one_brings_it_along),
		CASE(replaced_module_keeps_its_bit_errors_whichever_end_is_read_first),
		CASE(two_new_transceivers_are_one_exchange_and_a_later_one_is_another),
		CASE(branches_of_a_split_cable_do_not_share_a_record),
		CASE(management_links_and_aggregation_nodes_are_known_by_what_they_report),
		CASE(each_class_of_datagram_has_its_own_key_and_can_be_turned_off),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
