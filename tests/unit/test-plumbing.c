/* SPDX-License-Identifier: BSD-2-Clause */
/* The journal's files, the server's feed, the tap's outbox, and the prober's parts. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <infiniband/mad.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/journal/state.h"
#include "common/model/event/event_json.h"
#include "plugin/engine/journal/folder.h"
#include "plugin/engine/journal/recovery.h"
#include "plugin/prober/datagram.h"
#include "plugin/prober/window.h"
#include "plugin/proto/channel.h"
#include "plugin/server/feed/feed.h"
#include "plugin/tap/outbox.h"
#include "tests/unit/unit.h"

static void add_events(struct buffer *lines, uint32_t run, uint64_t first, uint64_t count)
{
	for (uint64_t seq = first; seq < first + count; seq++)
		event_encode(lines, &(struct event){ .id = { run, seq }, .port.name = "a \"b\"" },
			     "text");
}

static bool count_in_order(void *arg, const struct event *event, const char *line UNUSED,
			   size_t len UNUSED)
{
	assert_int_equal(event->id.seq, ++*(uint64_t *)arg);
	return true;
}

static int remove_file(const char *path, const struct stat *st UNUSED, int kind UNUSED,
		       struct FTW *where UNUSED)
{
	return remove(path);
}

TEST(journal_opens_after_a_kill_at_any_byte)
{
	struct buffer lines = { 0 }, more = { 0 };

	add_events(&lines, 1, 1, 3);
	for (size_t cut = 0; cut <= lines.len; cut++) {
		struct folder s = { .path = "/tmp/ibherald-test-XXXXXX", .fd = -1 };
		uint64_t whole = cut / (lines.len / 3), seen = 0;
		struct recovery r = { 0 };
		struct position at = { 0 };

		assert_non_null(mkdtemp(s.path));
		assert_int_equal(folder_open(&s), 0);
		assert_int_equal(folder_append(&s, lines.data, lines.len, MIB), lines.len);
		assert_int_equal(ftruncate(s.fd, (off_t)cut), 0);
		folder_close(&s);

		assert_int_equal(folder_open(&s), 0);
		recovery_read(s.dirfd, &r);
		assert_int_equal(r.latest.seq, whole);
		recovery_free(&r);
		add_events(&more, 2, whole + 1, 1);
		assert_int_equal(folder_append(&s, more.data, more.len, MIB), more.len);
		segments_read(s.dirfd, &at, count_in_order, &seen);
		assert_int_equal(seen, whole + 1);
		assert_false(segments_find(s.dirfd, (struct event_id){ 1, whole + 1 }, &at));
		folder_close(&s);
		buffer_free(&more);
		nftw(s.path, remove_file, 4, FTW_DEPTH);
	}
	buffer_free(&lines);
}

/* Version 1 as it is on users' disks. Every later release must read this. */
static const char state_v1[] =
	"{\"v\":1,\"id\":\"0000002a:7\",\"view_lost\":true,\"nodes\":1,\"cables\":1}\n"
	"{\"kind\":\"router\",\"port\":{\"guid\":\"0x0000000000000015\",\"gid\":\"fe80::15\",\"lid\":7,\"lmc\":1,\"num\":2,"
	"\"node_guid\":\"0x0000000000000014\",\"name\":\"a b\",\"host\":\"a\"},\"state\":\"down\",\"reason\":\"unreachable\","
	"\"host_state\":\"up\",\"peer\":\"0x0000000000000001\",\"peer_num\":6,\"since\":\"2026-01-02T03:04:05.000006Z\",\"cause\":\"0000002a:6\"}\n"
	"{\"a\":\"0x0000000000000015\",\"a_num\":2,\"b\":\"0x0000000000000001\",\"b_num\":6,\"state\":\"up\",\"up\":true,"
	"\"flapping\":true,\"lanes\":4,\"speed\":\"HDR\"}\n";

TEST(state_of_version_1_opens_whole_or_not_at_all)
{
	struct inventory *saved = state_decode(state_v1, strlen(state_v1));
	struct buffer again = { 0 };

	assert_non_null(saved);
	state_encode(&again, saved);
	assert_string_equal(again.data, state_v1);
	for (size_t cut = 0; cut < strlen(state_v1); cut++)
		assert_null(state_decode(state_v1, cut));
	again.data[5] = '2';
	assert_null(state_decode(again.data, again.len));
	buffer_free(&again);
	inventory_free(saved);
}

/* Sends all that @box has to an engine that reads it, and returns that engine's channel. */
static struct channel read_all(struct outbox *box, const int pair[2])
{
	struct channel engine = { .fd = pair[1], .limit = 2 * MIB };

	do
		outbox_send(box, pair[0]);
	while (channel_fill(&engine) > 0);
	assert_true(outbox_is_empty(box));
	close(pair[0]);
	return engine;
}

/* It is larger than a socket takes at once, and begins with its @number. */
static struct outbox_entry *large_sweep(uint8_t number)
{
	struct outbox_entry *outbox_entry = outbox_entry_new(MSG_SWEEP, NULL, MIB);

	memset(outbox_entry->payload, number, 1);
	return outbox_entry;
}

TEST(outbox_is_bounded_and_keeps_the_newest_sweeps)
{
	struct buffer sweeps = { 0 };
	size_t notices = 0;
	struct outbox box;
	struct message m;
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	outbox_init(&box);
	/* The first is half sent, and so has to stay. */
	outbox_add(&box, large_sweep(0));
	outbox_send(&box, pair[0]);
	for (size_t i = 0; i < 10 * (size_t)OUTBOX_NOTICES; i++)
		outbox_add(&box, outbox_entry_new(MSG_NOTICE, NULL, sizeof(struct notice)));
	for (uint8_t i = 1; i < 10; i++)
		outbox_add(&box, large_sweep(i));
	struct channel engine = read_all(&box, pair);

	while (channel_next(&engine, &m) > 0) {
		if (m.type == MSG_SWEEP)
			buffer_printf(&sweeps, "%d", *m.data);
		else
			notices++;
	}
	assert_int_equal(notices, OUTBOX_NOTICES);
	assert_string_equal(sweeps.data, "0789");
	assert_int_equal(box.losses, 9 * OUTBOX_NOTICES + 6);
	buffer_free(&sweeps);
	channel_close(&engine);
}

TEST(next_engine_gets_a_half_sent_outbox_entry_whole)
{
	struct outbox box;
	struct message m;
	int pair[2];

	outbox_init(&box);
	outbox_add(&box, large_sweep(7));
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	outbox_send(&box, pair[0]);
	close(pair[0]);
	close(pair[1]);

	outbox_rewind(&box);
	outbox_add_first(&box, outbox_entry_new(MSG_START, NULL, sizeof(struct start)));
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	struct channel engine = read_all(&box, pair);

	assert_true(channel_next(&engine, &m) > 0 && m.type == MSG_START);
	assert_true(channel_next(&engine, &m) > 0 && m.len == MIB && *m.data == 7);
	channel_close(&engine);
}

TEST(window_is_four_for_a_switch_and_sixteen_in_all)
{
	static struct window w = { .size = 16 };
	unsigned int sent[8] = { 0 };
	struct probe probe;
	uint64_t lane;
	bool urgent;

	for (uint32_t i = 0; i < 8 * 36; i++)
		window_add(&w, &(struct probe){ .lane = i / 36, .token = i });
	while (window_next(&w, 1, &probe))
		sent[probe.lane]++;
	assert_memory_equal(sent, ((unsigned int[8]){ 4, 4, 4, 4 }), sizeof(sent));
	window_add(&w, &(struct probe){ .lane = 7, .token = 999, .urgent = true });
	assert_true(window_finish(&w, 0, &lane, &urgent));
	assert_true(window_next(&w, 1, &probe) && probe.token == 999);
	assert_false(window_next(&w, 1, &probe));
}

TEST(datagrams_are_gets_and_carry_the_m_key)
{
	struct probe probe = { .token = 0x01020304,
			       .port = 9,
			       .hops = 2,
			       .path = { 0, 1, 17 },
			       .key = 0xa1a2a3a4a5a6a7a8 };
	uint8_t mad[MAD_LEN],
		expected[MAD_LEN] = { 1, 0x44, 1, 1, [12] = 1, 2, 3, 4, 0, 1, [38] = 0x14, 0x05 };
	struct probe_reply reply;

	datagram_build(mad, &probe);
	assert_memory_equal(
		mad,
		"\1\x81\1\1\0\0\0\2\0\0\0\0\1\2\3\4\0\x15\0\0\x80\0\0\x09\xa1\xa2\xa3\xa4\xa5\xa6\xa7\xa8\xff\xff\xff\xff",
		36);
	assert_memory_equal(mad + 128, "\0\1\x11", 3);
	assert_false(datagram_parse(mad, MAD_LEN, 0, &reply));
	/* The kernel returns only the header of a request that timed out. */
	assert_true(datagram_parse(mad, 24, ETIMEDOUT, &reply));
	assert_true(reply.result == PROBE_TIMED_OUT && reply.port.state == PORT_UNREAD &&
		    reply.token == probe.token);

	probe.kind = PROBE_HOST;
	datagram_build(mad, &probe);
	assert_memory_equal(mad, expected, MAD_LEN);
	mad[3] = 0x81;
	mad[5] = 0x0c;
	assert_true(datagram_parse(mad, MAD_LEN, 0, &reply));
	assert_true(reply.result == PROBE_ANSWERED && reply.mad_status == 0x0c && !reply.error);
}

TEST(every_event_of_a_large_file_is_found_and_notices_count_as_the_latest)
{
	struct folder s = { .path = "/tmp/ibherald-test-XXXXXX", .fd = -1 };
	struct buffer lines = { 0 };
	struct recovery r = { 0 };
	struct position at;

	add_events(&lines, 1, 1, 1500);
	event_encode(&lines, &(struct event){ .id = { 1, 1501 }, .type = EVENT_TRAP_NOTICE }, "");
	assert_true(lines.len > 256 * KIB);
	assert_non_null(mkdtemp(s.path));
	assert_int_equal(folder_open(&s), 0);
	assert_int_equal(folder_append(&s, lines.data, lines.len, 64 * MIB), lines.len);
	const char *end = lines.data;

	for (uint64_t seq = 1; seq <= 1501; seq++) {
		end = strchr(end, '\n') + 1;
		assert_true(segments_find(s.dirfd, (struct event_id){ 1, seq }, &at));
		assert_int_equal(at.offset, end - lines.data);
	}
	assert_false(segments_find(s.dirfd, (struct event_id){ 1, 1502 }, &at));
	recovery_read(s.dirfd, &r);
	assert_int_equal(r.latest.seq, 1501);
	recovery_free(&r);
	folder_close(&s);
	buffer_free(&lines);
	nftw(s.path, remove_file, 4, FTW_DEPTH);
}

static void expect_event(struct history *h, struct feed *feed, uint64_t seq)
{
	struct item *item = NULL;

	assert_int_equal(feed_next(h, feed, &item), FEED_ITEM);
	assert_int_equal(feed->cursor.seq, seq);
	item_release(item);
}

TEST(replay_has_no_gap_when_the_journal_is_ahead_of_the_server)
{
	struct folder s = { .path = "/tmp/ibherald-test-XXXXXX", .fd = -1 };
	struct feed feed = { .cursor = { 1, 1 } };
	struct buffer earlier = { 0 }, newest = { 0 };
	/* A history lasts as long as its process. */
	static struct history h;
	struct item *item;

	add_events(&earlier, 1, 1, 3);
	add_events(&newest, 2, 4, 1);
	assert_non_null(mkdtemp(s.path));
	assert_int_equal(folder_open(&s), 0);
	folder_append(&s, earlier.data, earlier.len, MIB);
	close_fd(&s.fd);
	folder_append(&s, newest.data, newest.len, MIB);
	assert_int_equal(history_init(&h, 2, (struct event_id){ 1, 3 }, s.dirfd), 0);

	assert_int_equal(feed_next(&h, &feed, &item), FEED_LOAD);
	feed_load(&h, &feed);
	expect_event(&h, &feed, 2);
	expect_event(&h, &feed, 3);
	assert_int_equal(feed_next(&h, &feed, &item), FEED_END);
	item = item_new(&(struct event){ .id = { 2, 4 } }, newest.data, newest.len);
	history_add(&h, item);
	item_release(item);
	expect_event(&h, &feed, 4);

	folder_close(&s);
	buffer_free(&earlier);
	buffer_free(&newest);
	nftw(s.path, remove_file, 4, FTW_DEPTH);
}

TEST(ability_is_what_a_port_both_supports_and_has_enabled)
{
	uint8_t info[64] = { 0 };

	mad_set_field(info, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F, 1 | 2 | 8 | 16);
	mad_set_field(info, 0, IB_PORT_LINK_WIDTH_ENABLED_F, 1 | 2 | 4 | 16);
	mad_set_field(info, 0, IB_PORT_LINK_SPEED_SUPPORTED_F, 7);
	mad_set_field(info, 0, IB_PORT_LINK_SPEED_ENABLED_F, 3);
	mad_set_field(info, 0, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, 7);
	mad_set_field(info, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F, 11);
	assert_true(rate_equal(rate_of_ability(ability_of_port_info(info, true)),
			       (struct rate){ 4, SPEED_EDR }));
	assert_int_equal(rate_of_ability(ability_of_port_info(info, false)).speed, SPEED_DDR);
	/* This value turns the extended speeds off. */
	mad_set_field(info, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F, 30);
	assert_int_equal(rate_of_ability(ability_of_port_info(info, true)).speed, SPEED_DDR);
}

TEST(every_speed_is_read_from_port_info)
{
	static const struct {
		uint8_t legacy, extended, second_extended, speed;
	} cases[] = { { 1, 0, 0, SPEED_SDR }, { 4, 0, 0, SPEED_QDR },	 { 4, 1, 0, SPEED_FDR },
		      { 4, 4, 0, SPEED_HDR }, { 4, 8, 0, SPEED_NDR },	 { 4, 8, 1, SPEED_XDR },
		      { 4, 0, 1, SPEED_XDR }, { 4, 8, 2, SPEED_UNKNOWN } };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		uint8_t info[64] = { [56] = cases[i].second_extended << 5 };

		mad_set_field(info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, 16);
		mad_set_field(info, 0, IB_PORT_LINK_SPEED_ACTIVE_F, cases[i].legacy);
		mad_set_field(info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, cases[i].extended);
		assert_true(rate_equal(rate_of_port_info(info, true),
				       (struct rate){ 2, cases[i].speed }));
	}
}

TEST(recovery_gives_the_times_of_a_lost_view_and_a_missing_master)
{
	struct folder s = { .path = "/tmp/ibherald-test-XXXXXX", .fd = -1 };
	struct buffer lines = { 0 };
	struct recovery r = { 0 };

	event_encode(&lines,
		     &(struct event){ .id = { 1, 1 }, .type = EVENT_VIEW_LOST, .time = DAY + 1 },
		     "text");
	event_encode(&lines,
		     &(struct event){ .id = { 1, 2 }, .type = EVENT_SM_MISSING, .time = DAY + 2 },
		     "text");
	assert_non_null(mkdtemp(s.path));
	assert_int_equal(folder_open(&s), 0);
	assert_int_equal(folder_append(&s, lines.data, lines.len, MIB), lines.len);
	recovery_read(s.dirfd, &r);
	assert_int_equal(r.told->lost_at, DAY + 1);
	assert_int_equal(r.told->master_missed_at, DAY + 2);
	recovery_free(&r);
	folder_close(&s);
	buffer_free(&lines);
	nftw(s.path, remove_file, 4, FTW_DEPTH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(journal_opens_after_a_kill_at_any_byte),
		CASE(state_of_version_1_opens_whole_or_not_at_all),
		CASE(outbox_is_bounded_and_keeps_the_newest_sweeps),
		CASE(next_engine_gets_a_half_sent_outbox_entry_whole),
		CASE(window_is_four_for_a_switch_and_sixteen_in_all),
		CASE(datagrams_are_gets_and_carry_the_m_key),
		CASE(every_event_of_a_large_file_is_found_and_notices_count_as_the_latest),
		CASE(replay_has_no_gap_when_the_journal_is_ahead_of_the_server),
		CASE(ability_is_what_a_port_both_supports_and_has_enabled),
		CASE(every_speed_is_read_from_port_info),
		CASE(recovery_gives_the_times_of_a_lost_view_and_a_missing_master),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
