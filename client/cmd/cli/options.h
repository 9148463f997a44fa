/* SPDX-License-Identifier: BSD-2-Clause */
/* The options of all subcommands. An invalid option ends the command with a message. */
#ifndef IBHERALD_CLIENT_CMD_CLI_OPTIONS_H
#define IBHERALD_CLIENT_CMD_CLI_OPTIONS_H

#include "common/ask/times.h"
#include "common/model/event/filter.h"
#include "common/util/buffer.h"

/* Each subcommand takes some of these. */
enum option_group {
	OPTIONS_SERVER = 1 << 0,
	OPTIONS_FILTERS = 1 << 1,
	OPTIONS_TYPE = 1 << 2,
	OPTIONS_JOURNAL = 1 << 3,
	OPTIONS_WATCH = 1 << 4,
	OPTIONS_PORTS = 1 << 5,
	OPTIONS_STATUS = 1 << 6,
	OPTIONS_WHY = 1 << 7,
	OPTIONS_LOG = 1 << 8,
	OPTIONS_DOCTOR = 1 << 9,
	OPTIONS_PROBLEMS = 1 << 10,
	OPTIONS_SPAN = 1 << 11,
	OPTIONS_REPORT = 1 << 12,
	OPTIONS_SILENCE = 1 << 13,
	OPTIONS_RUN = 1 << 14,
	OPTIONS_CSV = 1 << 15,
	OPTIONS_CHECK = 1 << 16,
	OPTIONS_TOPOLOGY = 1 << 17,
	OPTIONS_TOP = 1 << 18,
	OPTIONS_LINKS = 1 << 19,
};

struct options {
	const char *server, *token_file, *ca_file, *cert_file, *key_file;
	const char *state_dir, *conf_file, *exec, *after, *opensm_conf, *port, *top, *job;
	const char *duration, *reason, *grace, *crash_grace, *signal, *kill_after, *failed_hosts;
	const char *from, *format;
	struct buffer lists[FILTER_FIELDS]; /* each filter as it was written */
	struct buffer peers, ports; /* every --peers or --ports, with commas between */
	struct filter filter;
	int64_t since, until; /* 0 if not given */
	struct when at, around;
	bool json, follow, check, all, down, problems, modules, csv, bad, list, end, once, dry_run,
		help, version;
	/* A command may set this: for how long it waits for a server's first inspection. */
	int64_t inspection_wait;
	uint64_t given; /* a bit for each option that was given */
	char **arguments; /* the words that are not options */
	int argument_count;
};

void options_parse(struct options *o, int argc, char **argv);
/* The name of an option that was given and is in none of @groups, or NULL. */
const char *options_outside(const struct options *o, unsigned int groups);
void options_add_filter(struct options *o, enum filter_field field, const char *list);

/* Whether there is an argument, or a filter other than the type. */
bool options_name_ports(const struct options *o);

#endif
