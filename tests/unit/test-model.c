/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of event types, the JSON of an event, and the store. */
#include "common/model/event/event_json.h"
#include "common/model/event/event_text.h"
#include "common/model/store/apply.h"
#include "common/util/text.h"
#include "tests/unit/unit.h"

static const struct port host = {
	.guid = 0x15, .node_guid = 0x14, .lid = 7, .num = 1, .name = "a mlx5_0", .host = "a"
};
static const struct peer leaf = { .node_guid = 0x20, .num = 6, .name = "leaf" };

static void encode(struct buffer *line, const struct event *event)
{
	char text[EVENT_TEXT_LEN];

	event_text(event, text);
	assert_true(*text);
	assert_int_equal(event_encode(line, event, text), 0);
}

TEST(every_type_is_read_back_as_it_was_written)
{
	for (int type = 0; type < EVENT_TYPES; type++) {
		struct event written = { .type = type,
					 .reason = REASON_LINK_DOWN,
					 .evidence = BY_SWEEP | BY_TRAP,
					 .id = { 1, 2 },
					 .cause = { 1, 1 },
					 .time = SEC,
					 .sm = 3,
					 .port = host,
					 .peer = leaf },
			     read;
		struct buffer line = { 0 }, again = { 0 };

		if (type == EVENT_UNKNOWN)
			continue;
		if (event_types[type].detail == DETAIL_RATES)
			written.rates =
				(__typeof__(written.rates)){ { 12, SPEED_HDR }, { 2, SPEED_EDR } };
		if (event_types[type].detail == DETAIL_HELD)
			written.held = (__typeof__(written.held)){ 8, 4 };
		if (event_types[type].detail == DETAIL_TRAP)
			written.trap =
				(__typeof__(written.trap)){ { .generic = true, .number = 128 }, 9 };
		if (event_types[type].detail == DETAIL_BEFORE)
			written.before = (struct port){ .guid = host.guid, .lid = 8 };
		if (event_types[type].detail == DETAIL_FINDING)
			strcpy(written.finding, "a is worn");
		encode(&line, &written);
		assert_true(event_parse(line.data, line.len, &read, NULL));
		assert_int_equal(read.type, type);
		encode(&again, &read);
		assert_string_equal(again.data, line.data);
		buffer_free(&line);
		buffer_free(&again);
	}
}

TEST(type_of_a_later_version_is_an_event_and_changes_nothing)
{
	static const char line[] =
		"{\"id\":\"00000001:2\",\"type\":\"port.melted\",\"port\":{\"guid\":\"0x15\"}}";
	struct event event;
	struct store store;

	assert_true(event_parse(line, strlen(line), &event, NULL));
	assert_int_equal(event.type, EVENT_UNKNOWN);
	assert_int_equal(event.port.guid, 0x15);
	store_init(&store);
	assert_int_equal(store_apply(&store, &event), 0);
	assert_int_equal(store.ports.count, 0);
}

static void apply(struct store *store, enum event_type type, enum reason reason, struct peer peer)
{
	struct event event = { .type = type, .reason = reason, .port = host, .peer = peer };

	assert_int_equal(store_apply(store, &event), 0);
}

TEST(crash_outlasts_a_reboot_of_the_link)
{
	struct store store;

	store_init(&store);
	apply(&store, EVENT_HOST_DOWN, REASON_NO_ANSWER, leaf);
	apply(&store, EVENT_PORT_DOWN, REASON_LINK_DOWN, leaf);
	assert_int_equal(ports_find(&store.ports, host.guid)->reason, REASON_LINK_DOWN);
	apply(&store, EVENT_PORT_UP, REASON_NONE, leaf);
	assert_int_equal(ports_find(&store.ports, host.guid)->reason, REASON_NO_ANSWER);
	assert_int_equal(store.ports.host_states[STATE_DOWN], 1);
	apply(&store, EVENT_HOST_UP, REASON_NONE, leaf);
	assert_int_equal(ports_find(&store.ports, host.guid)->reason, REASON_NONE);
	assert_int_equal(store.ports.host_states[STATE_DOWN], 0);
	store_free(&store);
}

TEST(port_that_comes_up_elsewhere_takes_its_link_along)
{
	struct link_end own = { host.guid, host.num }, old = { leaf.node_guid, leaf.num };
	struct store store;

	store_init(&store);
	apply(&store, EVENT_PORT_UP, REASON_NONE, leaf);
	apply(&store, EVENT_LINK_FLAPPING, REASON_NONE, leaf);
	apply(&store, EVENT_PORT_DOWN, REASON_LINK_DOWN, leaf);
	assert_true(store_link(&store, old)->has[DEFECT_FLAPPING] &&
		    !store_link(&store, old)->active);
	assert_int_equal(store.link_defects[DEFECT_FLAPPING], 1);
	apply(&store, EVENT_PORT_UP, REASON_NONE, (struct peer){ .node_guid = 0x30, .num = 2 });
	assert_null(store_link(&store, old));
	assert_true(store_link(&store, own)->active &&
		    store_link(&store, own)->end[1].guid == 0x30);
	assert_int_equal(store.link_defects[DEFECT_FLAPPING], 0);
	store_free(&store);
}

TEST(table_gives_back_names_of_every_length_and_the_aliases)
{
	static const uint64_t aliases[] = { 0x16, 0x17, 0 };
	struct port_status given = { .port = host, .peer = leaf, .state = STATE_UP, .since = 5 };
	struct port_table table;

	ports_init(&table);
	given.port.aliases = aliases;
	for (size_t len = 0; len < NAME_LEN; len++) {
		memset(given.port.name, 'n', len);
		memset(given.peer.name, 'p', len);
		given.port.name[len] = given.peer.name[len] = '\0';
		text_copy(given.port.host, HOST_LEN, given.peer.name);
		assert_int_equal(ports_set(&table, &given), 0);
		struct port_status kept = status_from(ports_find(&table, host.guid));

		assert_string_equal(kept.port.name, given.port.name);
		assert_string_equal(kept.port.host, given.port.host);
		assert_string_equal(kept.peer.name, given.peer.name);
		assert_memory_equal(kept.port.aliases, aliases, sizeof(aliases));
		assert_true(kept.port.lid == 7 && kept.peer.num == 6 && kept.since == 5);
		/* The next entry takes its aliases from the one that it replaces. */
		given = kept;
	}
	ports_free(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(every_type_is_read_back_as_it_was_written),
		CASE(type_of_a_later_version_is_an_event_and_changes_nothing),
		CASE(crash_outlasts_a_reboot_of_the_link),
		CASE(port_that_comes_up_elsewhere_takes_its_link_along),
		CASE(table_gives_back_names_of_every_length_and_the_aliases),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
