/* SPDX-License-Identifier: BSD-2-Clause */
/* The configuration, names, addresses, filters and requests. */
#include "common/ask/times.h"
#include "common/config/config.h"
#include "common/config/load.h"
#include "common/util/hostlist_fold.h"
#include "common/util/text.h"
#include "plugin/engine/options.h"
#include "plugin/server/api/parameters.h"
#include "tests/unit/unit.h"

static void add_file(struct buffer *bundle, const char *path, const char *text, size_t len)
{
	uint32_t size = (uint32_t)len;

	buffer_add(bundle, path, strlen(path) + 1);
	buffer_add(bundle, &size, sizeof(size));
	buffer_add(bundle, text, len);
}

static struct config *parse_bytes(const char *text, size_t len)
{
	struct buffer bundle = { 0 };

	add_file(&bundle, "f", text, len);
	struct config *c = config_unbundle(bundle.data, bundle.len);

	buffer_free(&bundle);
	return c;
}

static void assert_usual(struct config *c)
{
	assert_string_equal(c->errors.len ? c->errors.data : "", "");
	assert_string_equal(c->state_dir, "/srv/a#b");
	assert_int_equal(c->host_interval, 1500 * MSEC);
	assert_int_equal(c->subscriber_count, 1);
	assert_string_equal(c->subscribers[0].shown, "udp://[::1]:7866");
	assert_int_equal(c->subscribers[0].filter.types, 1U << EVENT_PORT_DOWN);
	config_free(c);
}

TEST(untidy_files_mean_the_same)
{
	static const char *const files[] = {
		"[main]\nstate_dir = /srv/a#b\n[probe]\nhost_interval = 1.5s\n[subscriber a]\nurl = udp://[::1]:7866\ntype = port.down\n",
		"\xef\xbb\xbf[MAIN]\r\nState_Dir=/srv/a#b # here\r\n [ Probe ] ; x\r\n\tHOST_INTERVAL\t=\t1500 MS#y\r\n[Subscriber  \"a\"]\r\nURL = UDP://[::1]:7866 \r\nType = PORT.DOWN,",
		"[main]\rstate_dir: \"/srv/a#b\"\r[probe]\rhost_interval = '1.5 sec' # z\r[subscriber a]\rurl = udp://[::1]:7866/\rtype = port.down ; w\r",
	};

	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		assert_usual(parse_bytes(files[i], strlen(files[i])));
}

TEST(errors_name_the_line_and_the_cause)
{
	static const char *const cases[][2] = {
		{ "listen = 127.0.0.1:1", "f:1: listen belongs in the [server] section" },
		{ "\n[mian]\nstate_dir = /a", "f:2: unknown section [mian]" },
		{ "[probe] # \xc2\xa0\nhost_interval\xc2\xa0= 1s",
		  "f:2: this line has a no-break space" },
		{ "[main\n", "f:1: a section header" },
		{ "[main]\nstate_dir", "f:2: expected KEY = VALUE" },
		{ "[main]\nstate_dir = a", "f:2: state_dir must be an absolute path" },
		{ "[main]\nstate_dir = # none", "f:2: state_dir has no value" },
		{ "[main]\nstate_dir = /a\n[main]\nstate_dir = /b",
		  "f:4: state_dir is already set on line 2" },
		{ "[probe]\nhost_interval = 5", "f:2: host_interval: \"5\" is not a time" },
		{ "[probe]\nhost_timeout = off", "f:2: host_timeout: \"off\" is not a time" },
		{ "[probe]\nhost_timeout = 1,5s", "f:2: host_timeout" },
		{ "[server]\nlisten = 127.0.0.1:70000", "f:2: listen:" },
		{ "[server]\nlisten = 127.1:80", "f:2: listen:" },
		{ "[server]\nlisten = [::]:80", "f:2: listen: [::]:80 is not loopback" },
		{ "[server]\nallow = 192.0.2.0/33", "f:2: allow:" },
		{ "[server]\ntoken_file = /none", "f:2: token_file: cannot read /none" },
		{ "[server 12]", "f:1: \"12\" is not a port GUID" },
		{ "[subscriber]", "f:1: a subscriber needs a name" },
		{ "[subscriber a]\ntype = *", "f:1: subscriber a has no url" },
		{ "[subscriber a]\nurl = udp://h", "f:2: url must be udp://HOST:PORT" },
		{ "[subscriber a]\nurl = ftp://h", "f:2: url must begin" },
		{ "[subscriber a]\nurl = tcp://h:1\nhost = a b", "f:3: host: \"a b\"" },
		{ "[subscriber a]\nurl = tcp://h:1\n[subscriber A]",
		  "f:3: subscriber A is already" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct config *c = parse_bytes(cases[i][0], strlen(cases[i][0]));

		assert_non_null(c->errors.data);
		c->errors.data[MIN(strlen(cases[i][1]), c->errors.len)] = '\0';
		assert_string_equal(c->errors.data, cases[i][1]);
		config_free(c);
	}
}

TEST(server_section_for_one_port_inherits_wherever_it_stands)
{
	static const char text[] =
		"[server 0x2]\nlisten = 0.0.0.0:9\n[server]\nallow = 192.0.2.0/24\n";
	struct config *c = parse_bytes(text, strlen(text));

	assert_int_equal(c->errors.len, 0);
	assert_int_equal(config_server(c, 2)->allow_count, 1);
	assert_false(address_is_loopback(config_server(c, 2)->listen));
	assert_true(address_is_loopback(config_server(c, 3)->listen));
	config_free(c);
}

TEST(file_that_is_named_twice_is_held_once)
{
	static const char text[] = "[subscriber a]\nurl = https://a\nca_file = /ca\n"
				   "[subscriber b]\nurl = https://b\nca_file = /ca\n";
	struct buffer bundle = { 0 };

	add_file(&bundle, "f", text, strlen(text));
	add_file(&bundle, "/ca", "PEM", 3);
	struct config *c = config_unbundle(bundle.data, bundle.len);

	assert_string_equal(c->subscribers[0].ca_file.text, "PEM");
	assert_ptr_equal(c->subscribers[0].ca_file.text, c->subscribers[1].ca_file.text);
	buffer_free(&bundle);
	config_free(c);
}

TEST(own_options_are_found_among_others)
{
	char path[64];

	assert_int_equal(options_find_path("", path, sizeof(path)), OPTION_ABSENT);
	assert_int_equal(
		options_find_path("other --conf_file /a ibherald third", path, sizeof(path)),
		OPTION_ABSENT);
	assert_int_equal(options_find_path("other --conf_file /a  ibherald\t--conf_file /b x", path,
					   sizeof(path)),
			 OPTION_FOUND);
	assert_string_equal(path, "/b");
	assert_int_equal(options_find_path("ibherald --conf_file=/c", path, sizeof(path)),
			 OPTION_FOUND);
	assert_string_equal(path, "/c");
	assert_int_equal(options_find_path("ibherald --conf /c", path, sizeof(path)), OPTION_WRONG);
	assert_int_equal(options_find_path("ibherald --conf_file", path, sizeof(path)),
			 OPTION_WRONG);
}

TEST(host_names_within_descriptions)
{
	static const char *const cases[][2] = {
		{ "node179 ibp213s0f0", "node179" },
		{ " spine-02 ", "spine-02" },
		{ "mt4123 mlx5_0", "mt4123" },
		{ "oss7  MT4119 ConnectX5", "oss7" },
		{ "localhost2 HCA-1", "localhost2" },
		{ "localhost.localdomain mlx4_0", "" },
		{ "MT25408 ConnectX Mellanox Technologies", "" },
		{ "QLogic Infiniband HCA", "" },
		{ "(none) HCA-1", "" },
		{ " mlx5_0", "" },
		{ "", "" },
		{ "-rf x", "" },
		{ "a;b x", "" },
		{ "n[1-9] x", "" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		char host[HOST_LEN] = "";

		host_from_name(host, cases[i][0]);
		assert_string_equal(host, cases[i][1]);
	}
}

TEST(text_is_made_safe)
{
	char out[12];

	text_clean(out, sizeof(out), "a\x1b\xc2\x9b\xc0\x80\xed\xa0\x80z", SIZE_MAX);
	assert_string_equal(out, "a???????z");
	text_clean(out, sizeof(out), "0123456789\xc3\xa9", SIZE_MAX);
	assert_string_equal(out, "0123456789");
	text_clean(out, sizeof(out), (char[]){ 'x', (char)0xe2, (char)0x82 }, 3);
	assert_string_equal(out, "x??");
}

TEST(every_spelling_names_the_port)
{
	static const char *const good[] = {
		"0x0002c90300000015",
		"0X2C90300000015",
		"0002:c903:0000:0015",
		"00:02:c9:03:00:00:00:15",
		"2c90300000015",
		"H-0002c90300000014",
		"fe80::2:c903:0:15",
		"FE80:0000:0000:0000:0002:C903:0000:0015",
		"0xfe800000000000000002c90300000015",
		"fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:15",
		"80:00:00:48:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:15",
		"28",
		"0x1d",
		"0x001C",
		"lid=28",
		"GPU7",
		"gpu7.example.org",
		"host:gpu7",
	};
	static const char *const other[] = { "30", "fec0::2:c903:0:15", "gpu7.example", "host:28" };
	static const char *const bad[] = { "", "0", "65535", "0xg", "a b", "fe80::1::2", "gpu*" };
	const struct port port = {
		.guid = 0x0002c90300000015,
		.node_guid = 0x0002c90300000014,
		.prefix = UINT64_C(0xfe80) << 48,
		.lid = 28,
		.lmc = 1,
		.num = 1,
		.host = "gpu7.example.org",
	};
	struct target target;

	for (size_t i = 0; i < ARRAY_LEN(good); i++)
		assert_true(target_parse(good[i], &target) && port_has_key(&port, target.key));
	for (size_t i = 0; i < ARRAY_LEN(other); i++)
		assert_true(target_parse(other[i], &target) && !port_has_key(&port, target.key));
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_false(target_parse(bad[i], &target));
}

TEST(times_as_people_write_them)
{
	static const struct {
		const char *text;
		int64_t time, lasts;
	} cases[] = {
		{ "1970-01-03T01:00:00+01:00", 2 * DAY, SEC },
		{ "1970-01-03 00:01", 2 * DAY + MINUTE, MINUTE },
		{ "[1970-01-03T00:00:11.532]", 2 * DAY + 11532 * MSEC, MSEC },
		{ "1970/01/02 03:00:00,5", DAY + 3 * HOUR + 500 * MSEC, 100 * MSEC },
		{ "1970-01-02", DAY, DAY },
		{ "10m", 10 * DAY - 10 * MINUTE, 1 },
		{ "2 h ago", 10 * DAY - 2 * HOUR, 1 },
		{ "1w", 3 * DAY, 1 },
		{ "23:00", 9 * DAY + 23 * HOUR, MINUTE },
		{ "2pm", 9 * DAY + 14 * HOUR, HOUR },
		{ "Jan  2 00:00:07", DAY + 7 * SEC, SEC },
		{ "Fri Jan 2 00:00:07 1970", DAY + 7 * SEC, SEC },
		{ "yesterday", 9 * DAY, DAY },
		{ "Yesterday 14:02", 9 * DAY + 14 * HOUR + 2 * MINUTE, MINUTE },
		{ "Jan 02 00:00:07 261598", DAY + 7261598, 1 },
		{ "E0102 00:00:07.5", DAY + 7500 * MSEC, 100 * MSEC },
		{ "W19700102 00:00:07", DAY + 7 * SEC, SEC },
		{ "@5", 5 * SEC, SEC },
		{ "1706709731.5", 1706709731500 * MSEC, SEC },
	};
	static const char *const bad[] = { "1970-02-30", "5", "", "25:00", "yesterday soon", "@" };
	struct when when;

	setenv("TZ", "UTC", 1);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_true(when_parse(cases[i].text, 10 * DAY, &when));
		assert_int_equal(when.time, cases[i].time);
		assert_int_equal(when.lasts, cases[i].lasts);
	}
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_false(when_parse(bad[i], 0, &when));
}

TEST(times_of_plans_lie_ahead)
{
	static const struct {
		const char *text;
		int64_t after;
	} cases[] = {
		{ "2h", 2 * HOUR },	 { "+2h", 2 * HOUR },	    { "in 2 hours", 2 * HOUR },
		{ "2h ago", -2 * HOUR }, { "13:00", HOUR },	    { "12:00", 0 },
		{ "11:00", 23 * HOUR },	 { "tomorrow 12:00", DAY }, { "Jan 10 12:00", 364 * DAY },
	};
	int64_t noon = 10 * DAY + 12 * HOUR;
	struct when when;

	setenv("TZ", "UTC", 1);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_true(when_parse_ahead(cases[i].text, noon, &when));
		assert_int_equal(when.time, noon + cases[i].after);
	}
}

TEST(hostlists_match_their_hosts_and_patterns_still_work)
{
	static const struct {
		const char *list, *matches, *misses;
	} cases[] = {
		{ "oss[01-06]", "oss01,oss06", "oss1,oss07,oss0,oss6" },
		{ "gpu[09-16,20],mds1", "gpu09,gpu16,GPU20.example.org,mds1", "gpu9,gpu17,gpu0" },
		{ "r[1-2]n[8-10]-ib", "r1n8-ib,r2n10-ib", "r3n8-ib,r1n08-ib" },
		{ "gpu[10-12]*", "gpu10,gpu11-a", "gpu1,gpu2" },
		{ "gpu[13]", "gpu1,gpu3,gpu13", "gpu2" },
		{ "n[0-9][0-9][0-9]*", "n123,n1234", "n12" },
		{ "n[a-c],n[!0-9]x", "nb,nzx", "nd,n1x" },
	};
	char error[256], hosts[64], *rest;

	for (size_t i = 0; i < 2 * ARRAY_LEN(cases); i++) {
		struct filter f = { 0 };
		struct port port = { 0 };

		assert_int_equal(
			filter_add(&f, FILTER_HOST, cases[i / 2].list, error, sizeof(error)), 0);
		text_copy(rest = hosts, sizeof(hosts),
			  i % 2 ? cases[i / 2].matches : cases[i / 2].misses);
		for (const char *host; (host = text_item(&rest));) {
			text_copy(port.host, HOST_LEN, host);
			assert_int_equal(filter_match_port(&f, &port, NULL), i % 2);
		}
		assert_int_equal(
			filter_add(&f, FILTER_PEER, "n[1-999][1-999]", error, sizeof(error)), -1);
		filter_free(&f);
	}
}

TEST(hosts_fold)
{
	char *hosts[] = { "node034", "n9",	"node033", "node064", "oss", "n10",
			  "node035", "node033", "r1-ib",   "r2-ib",   "n08", "x7" };
	struct buffer out = { 0 };

	hostlist_fold(&out, hosts, ARRAY_LEN(hosts));
	assert_string_equal(out.data, "oss,n[9,08,10],node[033-035,064],r[1-2]-ib,x7");
	buffer_free(&out);
}

TEST(request_with_everything)
{
	char head[] =
		"GET /v1/events?host=a%2A,b&state=all&after=0000002a:7&&lid=3 HTTP/1.1\r\nauthorization:  bearer t0k \r\n\r\n";
	struct parameters p;
	struct request r;

	assert_int_equal(request_head_len(head, strlen(head) - 1, 0), 0);
	assert_int_equal(request_head_len(head, strlen(head), 20), strlen(head));
	request_parse(head, &r);
	parameters_parse(r.query, TAKES_FILTERS | TAKES_STREAM, &p, &r.refusal);
	assert_int_equal(r.refusal.status, 0);
	assert_string_equal(r.path, "/v1/events");
	assert_string_equal(r.token, "t0k");
	assert_true(p.frames == FRAMES_ALL && id_equal(p.after, (struct event_id){ 42, 7 }));
	assert_true(filter_match_port(&p.filter, &(struct port){ .lid = 3, .host = "AB" }, NULL));
	assert_false(filter_match_port(&p.filter, &(struct port){ .lid = 4, .host = "b" }, NULL));
	filter_free(&p.filter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(untidy_files_mean_the_same),
		CASE(errors_name_the_line_and_the_cause),
		CASE(server_section_for_one_port_inherits_wherever_it_stands),
		CASE(file_that_is_named_twice_is_held_once),
		CASE(own_options_are_found_among_others),
		CASE(host_names_within_descriptions),
		CASE(text_is_made_safe),
		CASE(every_spelling_names_the_port),
		CASE(times_as_people_write_them),
		CASE(times_of_plans_lie_ahead),
		CASE(hostlists_match_their_hosts_and_patterns_still_work),
		CASE(hosts_fold),
		CASE(request_with_everything),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
