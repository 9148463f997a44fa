/* SPDX-License-Identifier: BSD-2-Clause */
#include <getopt.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/cli/options.h"
#include "common/ask/times.h"
#include "common/util/text.h"

#define SHORT_OPTIONS "s:jfhV"
/* getopt_long() returns this plus its row for an option that has no letter. */
#define FIRST_ROW 256

enum value { VALUE_NONE, VALUE_TEXT, VALUE_TIME, VALUE_WHEN, VALUE_LIST, VALUE_FILTER };

#define FIELD(name) offsetof(struct options, name)

static const struct option_row {
	const char *name;
	char letter;
	unsigned int group;
	enum value value;
	size_t field; /* the offset in struct options; a filter is found by its name instead */
} rows[] = {
	{ "server", 's', OPTIONS_SERVER, VALUE_TEXT, FIELD(server) },
	{ "token-file", 0, OPTIONS_SERVER, VALUE_TEXT, FIELD(token_file) },
	{ "ca-file", 0, OPTIONS_SERVER, VALUE_TEXT, FIELD(ca_file) },
	{ "cert-file", 0, OPTIONS_SERVER, VALUE_TEXT, FIELD(cert_file) },
	{ "key-file", 0, OPTIONS_SERVER, VALUE_TEXT, FIELD(key_file) },
	{ "json", 'j', OPTIONS_SERVER, VALUE_NONE, FIELD(json) },
	{ "guid", 0, OPTIONS_FILTERS, VALUE_FILTER, 0 },
	{ "gid", 0, OPTIONS_FILTERS, VALUE_FILTER, 0 },
	{ "lid", 0, OPTIONS_FILTERS, VALUE_FILTER, 0 },
	{ "host", 0, OPTIONS_FILTERS, VALUE_FILTER, 0 },
	{ "type", 0, OPTIONS_TYPE, VALUE_FILTER, 0 },
	{ "exec", 0, OPTIONS_WATCH, VALUE_TEXT, FIELD(exec) },
	{ "after", 0, OPTIONS_WATCH, VALUE_TEXT, FIELD(after) },
	{ "all", 0, OPTIONS_WATCH, VALUE_NONE, FIELD(all) },
	{ "down", 0, OPTIONS_PORTS, VALUE_NONE, FIELD(down) },
	{ "problems", 0, OPTIONS_PROBLEMS, VALUE_NONE, FIELD(problems) },
	{ "modules", 0, OPTIONS_LINKS, VALUE_NONE, FIELD(modules) },
	{ "once", 0, OPTIONS_TOP, VALUE_NONE, FIELD(once) },
	{ "top", 0, OPTIONS_REPORT | OPTIONS_TOP, VALUE_TEXT, FIELD(top) },
	{ "csv", 0, OPTIONS_CSV, VALUE_NONE, FIELD(csv) },
	{ "bad", 0, OPTIONS_CHECK, VALUE_NONE, FIELD(bad) },
	{ "check", 0, OPTIONS_STATUS, VALUE_NONE, FIELD(check) },
	{ "at", 0, OPTIONS_WHY, VALUE_WHEN, FIELD(at) },
	{ "around", 0, OPTIONS_WHY, VALUE_WHEN, FIELD(around) },
	{ "job", 0, OPTIONS_WHY | OPTIONS_TOP, VALUE_TEXT, FIELD(job) },
	{ "since", 0, OPTIONS_SPAN, VALUE_TIME, FIELD(since) },
	{ "until", 0, OPTIONS_SPAN, VALUE_TIME, FIELD(until) },
	{ "follow", 'f', OPTIONS_LOG, VALUE_NONE, FIELD(follow) },
	{ "state-dir", 0, OPTIONS_JOURNAL, VALUE_TEXT, FIELD(state_dir) },
	{ "conf-file", 0, OPTIONS_JOURNAL, VALUE_TEXT, FIELD(conf_file) },
	{ "opensm-conf", 0, OPTIONS_DOCTOR, VALUE_TEXT, FIELD(opensm_conf) },
	{ "port", 0, OPTIONS_DOCTOR, VALUE_TEXT, FIELD(port) },
	{ "for", 0, OPTIONS_SILENCE, VALUE_TEXT, FIELD(duration) },
	{ "from", 0, OPTIONS_SILENCE, VALUE_TEXT, FIELD(from) },
	{ "reason", 0, OPTIONS_SILENCE, VALUE_TEXT, FIELD(reason) },
	{ "list", 0, OPTIONS_SILENCE, VALUE_NONE, FIELD(list) },
	{ "end", 0, OPTIONS_SILENCE, VALUE_NONE, FIELD(end) },
	{ "peers", 0, OPTIONS_RUN, VALUE_LIST, FIELD(peers) },
	{ "grace", 0, OPTIONS_RUN, VALUE_TEXT, FIELD(grace) },
	{ "crash-grace", 0, OPTIONS_RUN, VALUE_TEXT, FIELD(crash_grace) },
	{ "ports", 0, OPTIONS_RUN, VALUE_LIST, FIELD(ports) },
	{ "kill-after", 0, OPTIONS_RUN, VALUE_TEXT, FIELD(kill_after) },
	{ "culprits", 0, OPTIONS_RUN, VALUE_TEXT, FIELD(failed_hosts) },
	{ "dry-run", 0, OPTIONS_RUN, VALUE_NONE, FIELD(dry_run) },
	{ "signal", 0, OPTIONS_RUN, VALUE_TEXT, FIELD(signal) },
	{ "format", 0, OPTIONS_TOPOLOGY, VALUE_TEXT, FIELD(format) },
	{ "help", 'h', 0, VALUE_NONE, FIELD(help) },
	{ "version", 'V', 0, VALUE_NONE, FIELD(version) },
};

_Static_assert(ARRAY_LEN(rows) <= 64, "struct options has one bit for each option.");

static void add_to_list(struct buffer *list, const char *items)
{
	buffer_printf(list, "%s%s", list->len ? "," : "", items);
}

void options_add_filter(struct options *o, enum filter_field field, const char *list)
{
	char error[256];

	if (filter_add(&o->filter, field, list, error, sizeof(error)) < 0)
		die(EXIT_USAGE, "%s", error);
	add_to_list(&o->lists[field], list);
}

static struct when time_argument(const char *text)
{
	struct when when;

	if (!when_parse(text, clock_wall(), &when))
		die(EXIT_USAGE,
		    "\"%s\" is not a time; write 2026-01-31T04:00, 04:00:18, 10m or 'yesterday 14:02'",
		    text);
	/* A time of 0 would mean that the option was not given. */
	when.time = MAX(when.time, 1);
	return when;
}

static void take_option(struct options *o, const struct option_row *row, const char *argument)
{
	void *field = (char *)o + row->field;

	switch (row->value) {
	case VALUE_NONE:
		*(bool *)field = true;
		break;
	case VALUE_TEXT:
		*(const char **)field = argument;
		break;
	case VALUE_TIME:
		*(int64_t *)field = time_argument(argument).time;
		break;
	case VALUE_WHEN:
		*(struct when *)field = time_argument(argument);
		break;
	case VALUE_LIST:
		add_to_list(field, argument);
		break;
	case VALUE_FILTER:
		options_add_filter(o, text_lookup(row->name, filter_names, FILTER_FIELDS),
				   argument);
		break;
	}
}

void options_parse(struct options *o, int argc, char **argv)
{
	struct option long_options[ARRAY_LEN(rows) + 1] = { { 0 } };
	int code;

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		long_options[i].name = rows[i].name;
		long_options[i].has_arg =
			rows[i].value == VALUE_NONE ? no_argument : required_argument;
		long_options[i].val = rows[i].letter ? rows[i].letter : FIRST_ROW + (int)i;
	}
	while ((code = getopt_long(argc, argv, SHORT_OPTIONS, long_options, NULL)) != -1) {
		size_t i = 0;

		while (i < ARRAY_LEN(rows) && long_options[i].val != code)
			i++;
		/* getopt_long() has already said what is wrong. */
		if (i == ARRAY_LEN(rows))
			die(EXIT_USAGE, "see 'ibherald --help'");
		o->given |= UINT64_C(1) << i;
		take_option(o, &rows[i], optarg);
	}
	if (o->json && o->csv)
		die(EXIT_USAGE, "give either --json or --csv");
	o->arguments = argv + optind;
	o->argument_count = argc - optind;
}

const char *options_outside(const struct options *o, unsigned int groups)
{
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		bool given = o->given & UINT64_C(1) << i;

		if (given && !(rows[i].group & groups))
			return rows[i].name;
	}
	return NULL;
}

bool options_name_ports(const struct options *o)
{
	for (int field = 0; field < FILTER_FIELDS; field++) {
		if (field != FILTER_TYPE && o->lists[field].len)
			return true;
	}
	return o->argument_count > 0;
}
