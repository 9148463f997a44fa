/* SPDX-License-Identifier: BSD-2-Clause */
/* The reading and judging of forwarding tables, in the virtual world. */
#include <fcntl.h>
#include <stdlib.h>

#include "common/routes/route_files.h"
#include "common/routes/ways.h"
#include "tests/unit/scenes.h"

#define SEQUENCES 150

static int open_breaks;

static void count_breaks(struct world *w UNUSED, const struct event *e)
{
	enum event_type type = e->type == EVENT_CHECK_ENDED ? e->still : e->type;

	if (type == EVENT_CHECK_BLACK_HOLE || type == EVENT_CHECK_ROUTE_LOOP)
		open_breaks += e->type == EVENT_CHECK_ENDED ? -1 : 1;
}

static void read_tables(struct world *w)
{
	tracker_set_routes(w->tracker, (struct route_limits){ .are_read = true });
}

static struct world *routed(struct world *w)
{
	open_breaks = 0;
	w->has_tables = true;
	w->on_event = count_breaks;
	read_tables(w);
	world_sweep(w);
	world_run(w, 3 * SEC);
	return w;
}

/* It follows each pair by itself, and shares nothing with the product. */
static bool arrives(const struct world *w, int from, int to)
{
	int at = world_beyond(w, from, 1);

	for (int hops = 0; at >= 0 && w->nodes[at].is_switch && hops < w->node_count; hops++)
		at = world_beyond(w, at, w->nodes[at].table[w->nodes[to].lid]);
	return at == to;
}

static bool has_break(struct world *w)
{
	world_search(w, PORT_ACTIVE);
	for (int to = 0; to < w->node_count; to++) {
		for (int from = 0; from < w->node_count; from++) {
			if (!w->nodes[to].is_switch && !w->nodes[from].is_switch &&
			    w->nodes[to].found && w->nodes[from].found && !arrives(w, from, to))
				return true;
		}
	}
	return false;
}

static void damage(struct world *w)
{
	struct world_node *sw = &w->nodes[world_random(w, w->node_count)];

	while (!sw->is_switch)
		sw = &w->nodes[world_random(w, w->node_count)];
	sw->table[1 + world_random(w, w->node_count)] =
		(uint8_t)(world_random(w, sw->ports + 2) - 1);
}

static void restart(struct world *w)
{
	struct inventory *told = tracker_inventory(w->tracker);

	world_replace_engine(w, told);
	read_tables(w);
	inventory_free(told);
}

TEST(a_break_is_told_just_when_some_pair_cannot_talk)
{
	unsigned int broken = 0;

	for (uint64_t seed = 1; seed <= SEQUENCES; seed++) {
		struct world *w =
			routed(world_at_random(seed, 40, (struct world_shape){ 8, 6, 12, 1 }));

		if (seed % 2)
			world_stand_by(w, w->node_count - 1);
		for (int step = 0; step < 4; step++) {
			for (uint32_t i = world_random(w, 6); i; i--)
				damage(w);
			if (!world_random(w, 3))
				restart(w);
			world_run(w, 12 * SEC);
			broken += has_break(w);
			if ((open_breaks > 0) != has_break(w))
				fail_msg("seed %d, step %d: %s", (int)seed, step, w->findings.data);
			if (world_random(w, 2))
				world_sweep(w);
		}
		world_free(w);
	}
	assert_in_range(broken, SEQUENCES / 2, 7 * SEQUENCES / 2);
}

TEST(nothing_is_judged_while_the_manager_may_still_reroute)
{
	for (int stands_by = 0; stands_by < 2; stands_by++) {
		struct world *w = routed(world_tree(4, 4, 2));

		if (stands_by)
			world_stand_by(w, 5);
		world_run(w, 3 * SEC);
		cut_switch(w, "spine1");
		world_run(w, 10 * SEC);
		world_sweep(w);
		world_run(w, 30 * SEC);
		expect_findings(w, stands_by ? "check.new_master n5; " : "");
		world_free(w);
	}
}

TEST(routes_that_nobody_mends_are_one_finding_at_their_cause)
{
	struct world *w = routed(world_tree(8, 4, 2));

	world_set(w, 8 * 4 + 3, false);
	world_run(w, 20 * SEC);
	expect_findings(w, "check.black_hole leaf1; ");
	world_sweep(w);
	world_run(w, 3 * SEC);
	expect_findings(w, "check.ended leaf1; ");
	world_set(w, 8 * 4 + 3, true);
	world_sweep(w);
	cut_switch(w, "spine1");
	world_run(w, 20 * SEC);
	expect_findings(w, "check.black_hole spine1; ");
	world_free(w);
}

/* No event tells of an uplink that is a little later than its switch. */
TEST(uplink_that_trains_after_its_switch_has_returned_is_no_black_hole)
{
	for (int64_t later = 300 * MSEC; later < 8 * SEC; later += 700 * MSEC) {
		struct world *w = routed(world_tree(4, 4, 2));
		const struct world_node *leaf = &w->nodes[world_find(w, "leaf2")];

		cut_switch(w, "leaf2");
		world_sweep(w);
		world_run(w, 3 * SEC);
		for (int num = 1; num <= 5; num++)
			world_set(w, leaf->cable[num] - 1, true);
		world_sweep(w);
		world_run(w, later);
		world_set(w, leaf->cable[6] - 1, true);
		world_sweep(w);
		world_run(w, 20 * SEC);
		expect_findings(w, "");
		world_free(w);
	}
}

TEST(a_lid_that_no_switch_has_is_one_finding_about_its_host)
{
	struct world *w = routed(world_tree(8, 4, 2));

	for (int i = 8 * 4; i < w->node_count; i++)
		w->nodes[i].table[w->nodes[9].lid] = NO_PORT;
	world_run(w, 10 * SEC);
	expect_findings(w, "check.black_hole n9; ");
	world_free(w);
}

TEST(tables_are_read_within_their_shares_of_the_rate)
{
	struct world *w = routed(world_tree(32, 30, 16));

	world_run(w, 10 * SEC);
	w->table_reads = 0;
	world_run(w, 20 * SEC);
	assert_in_range(w->table_reads, 20 * 100, 20 * (250 + 100) + 30);
	world_sweep(w);
	w->table_reads = 0;
	world_run(w, SEC);
	assert_in_range(w->table_reads, 800, 1250 + 40);
	world_free(w);
}

static bool count_record(void *count, const struct route_record *record)
{
	*(int *)count = record->kind == RECORD_RESET ? 0 : *(int *)count + 1;
	return true;
}

TEST(old_files_of_routes_go_and_a_damaged_one_is_not_believed)
{
	char path[] = "/tmp/ibherald-routes-XXXXXX";
	int folder = open(mkdtemp(path), O_RDONLY | O_DIRECTORY), fd = -1, count = -1;

	for (int64_t file = 1; file <= 5; file++) {
		struct route_record records[] = { { 10 * file, .kind = RECORD_REPEAT },
						  { 10 * file + 1, 7, .kind = RECORD_NODE } };

		assert_int_equal(route_files_append(folder, &fd, records, 2, 4 * sizeof(*records)),
				 2);
	}
	count = 0;
	route_files_read(folder, 0, count_record, &count);
	assert_int_equal(count, 3 * 2);
	count = 0;
	route_files_read(folder, 55, count_record, &count);
	assert_int_equal(count, 2 * 2);
	assert_int_equal(write(fd, &(struct route_record){ 0 }, sizeof(struct route_record)), 88);
	route_files_read(folder, 55, count_record, &count);
	assert_int_equal(count, 0);
	for (int file = 3; file <= 5; file++) {
		char name[32];

		snprintf(name, sizeof(name), "routes-%010d.v1", file);
		assert_int_equal(unlinkat(folder, name, 0), 0);
	}
	close(fd);
	close(folder);
	assert_int_equal(rmdir(path), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_break_is_told_just_when_some_pair_cannot_talk),
		CASE(nothing_is_judged_while_the_manager_may_still_reroute),
		CASE(routes_that_nobody_mends_are_one_finding_at_their_cause),
		CASE(uplink_that_trains_after_its_switch_has_returned_is_no_black_hole),
		CASE(a_lid_that_no_switch_has_is_one_finding_about_its_host),
		CASE(tables_are_read_within_their_shares_of_the_rate),
		CASE(old_files_of_routes_go_and_a_damaged_one_is_not_believed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
