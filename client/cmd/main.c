/* SPDX-License-Identifier: BSD-2-Clause */
/* The ibherald command: its arguments and its help. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/command.h"
#include "common/util/text.h"

#define SERVER_HELP \
	"  -s, --server HOST:PORT  one or more, with commas; https:// before it for TLS\n" \
	"                          (default: $IBHERALD_SERVER, or 127.0.0.1:7865)\n" \
	"      --token-file FILE   a bearer token (default: $IBHERALD_TOKEN_FILE)\n" \
	"      --ca-file FILE      use TLS, and trust this authority ($IBHERALD_CA_FILE)\n" \
	"      --cert-file FILE, --key-file FILE   a client certificate and its key\n" \
	"  -j, --json              print JSON\n"
#define FILTER_HELP "      --host, --guid, --gid, --lid LIST   only these; hosts may be patterns\n"
#define TYPE_HELP "      --type LIST         only these types, such as '*.down'\n"
#define JOURNAL_HELP \
	"      --state-dir DIR     read the journal there\n" \
	"      --conf-file FILE    read the journal that this file names\n"
#define TIME_HELP \
	"\nTIME is 2026-01-31T04:00, 04:00:18, 'Jan 31 04:00', 10m (ago), yesterday or @SECONDS.\n"

/* Each command lists the letters of the options that it takes. */
#define SERVER_OPTIONS "sTCEKj"
#define FILTER_OPTIONS "0123"

static const struct command {
	const char *name;
	int (*run)(struct options *o);
	const char *letters, *help;
} commands[] = {
	{ "watch", command_watch, SERVER_OPTIONS FILTER_OPTIONS "5xaA",
	  "Usage: ibherald watch [OPTION...] [PEER...]\n"
	  "Print events as they happen. With a PEER (a host name, LID, GID or GUID), also\n"
	  "its state, at once and whenever it changes.\n\n" SERVER_HELP FILTER_HELP TYPE_HELP
	  "      --after ID          first replay what came after this event\n"
	  "      --all               begin with every port's state, not only the failed\n"
	  "      --exec PROGRAM      run it for each event: JSON on its standard input,\n"
	  "                          fields in IBHERALD_* variables, and never a shell\n\n"
	  "Examples:\n  ibherald watch --type '*.down' --host 'oss*'\n"
	  "  ibherald watch --server sm1,sm2 --exec /usr/local/sbin/on-event\n" },
	{ "ports", command_ports, SERVER_OPTIONS FILTER_OPTIONS "d",
	  "Usage: ibherald ports [OPTION...] [TARGET...]\nList ports and their state.\n\n" SERVER_HELP
		  FILTER_HELP
	  "      --down              only those that are not up, or whose host is down\n\n"
	  "Examples:\n  ibherald ports --down\n  ibherald ports --host 'gpu*' --json\n" },
	{ "status", command_status, SERVER_OPTIONS "c",
	  "Usage: ibherald status [OPTION...]\nShow the server's role, counts and health.\n\n" SERVER_HELP
	  "      --check             exit with 1 if there is a warning\n\n"
	  "Example:\n  ibherald status --server sm1 --check\n" },
	{ "why", command_why, SERVER_OPTIONS "tDF",
	  "Usage: ibherald why [OPTION...] TARGET\n"
	  "Explain the state of a host name, LID, GID or GUID. Exits with 1 if it is not known.\n\n" SERVER_HELP
		  JOURNAL_HELP
	  "      --at TIME           as it was then; a LID means its owner at that time\n" TIME_HELP
	  "\nExamples:\n  ibherald why node042\n  ibherald why 0x1c --at 03:12\n" },
	{ "log", command_log, SERVER_OPTIONS FILTER_OPTIONS "5SUfDF",
	  "Usage: ibherald log [OPTION...] [TARGET...]\n"
	  "Print past events, from this host's journal unless a server is given.\n\n" SERVER_HELP
		  FILTER_HELP TYPE_HELP JOURNAL_HELP
	  "      --since TIME, --until TIME\n  -f, --follow            go on with new events\n" TIME_HELP
	  "\nExamples:\n  ibherald log --since 2h\n  ibherald log --server sm1 --type 'trap.*' --follow\n" },
	{ "check-config", command_check_config, "",
	  "Usage: ibherald check-config [FILE]\n"
	  "Check a configuration and the files that it names. Exits with 1 if it is wrong.\n\n"
	  "Example:\n  ibherald check-config /etc/ibherald/ibherald.conf\n" },
};

static const char overview[] =
	"Usage: ibherald COMMAND [OPTION...]\n"
	"Tells which InfiniBand port went away, and why.\n\n"
	"  watch          print events as they happen, or run a program for each\n"
	"  ports          list ports and their state\n"
	"  status         show the server's role, counts and health\n"
	"  why TARGET     explain the state of a host name, LID, GID or GUID\n"
	"  log            print past events\n"
	"  check-config   check a configuration file\n\n"
	"Examples:\n  ibherald watch --host 'oss*'\n  ibherald why node042 --at 03:12\n  ibherald log --since 1h\n\n"
	"Exit status: 0 done, 1 the answer is no, 2 wrong usage, 3 no server or journal.\n"
	"See 'ibherald COMMAND --help' and ibherald(1).\n";

/* A filter's letter is its field's number. */
static const struct option long_options[] = {
	{ "server", 1, NULL, 's' },
	{ "token-file", 1, NULL, 'T' },
	{ "ca-file", 1, NULL, 'C' },
	{ "cert-file", 1, NULL, 'E' },
	{ "key-file", 1, NULL, 'K' },
	{ "json", 0, NULL, 'j' },
	{ "guid", 1, NULL, '0' + FILTER_GUID },
	{ "gid", 1, NULL, '0' + FILTER_GID },
	{ "lid", 1, NULL, '0' + FILTER_LID },
	{ "host", 1, NULL, '0' + FILTER_HOST },
	{ "type", 1, NULL, '0' + FILTER_TYPE },
	{ "exec", 1, NULL, 'x' },
	{ "after", 1, NULL, 'a' },
	{ "all", 0, NULL, 'A' },
	{ "down", 0, NULL, 'd' },
	{ "check", 0, NULL, 'c' },
	{ "at", 1, NULL, 't' },
	{ "since", 1, NULL, 'S' },
	{ "until", 1, NULL, 'U' },
	{ "follow", 0, NULL, 'f' },
	{ "state-dir", 1, NULL, 'D' },
	{ "conf-file", 1, NULL, 'F' },
	{ "help", 0, NULL, 'h' },
	{ "version", 0, NULL, 'V' },
	{ 0 },
};

void options_add_filter(struct options *o, enum filter_field field, const char *list)
{
	char error[256];

	if (filter_add(&o->filter, field, list, error, sizeof(error)) < 0)
		die(EXIT_USAGE, "%s", error);
	buffer_printf(&o->lists[field], "%s%s", o->lists[field].len ? "," : "", list);
}

static int64_t time_argument(const char *text)
{
	int64_t time;

	if (!when_parse(text, clock_wall(), &time))
		die(EXIT_USAGE,
		    "\"%s\" is not a time; write 2026-01-31T04:00, 04:00:18, 10m or yesterday",
		    text);
	return MAX(time, 1);
}

static void take_option(struct options *o, int letter)
{
	const char **texts[] = { &o->server,	&o->token_file, &o->ca_file,
				 &o->cert_file, &o->key_file,	&o->exec,
				 &o->after,	&o->state_dir,	&o->conf_file };
	bool *flags[] = { &o->json, &o->all, &o->down, &o->check, &o->follow };
	int64_t *times[] = { &o->at, &o->since, &o->until };
	static const char text_letters[] = "sTCEKxaDF", flag_letters[] = "jAdcf",
			  time_letters[] = "tSU";
	const char *found;

	if ((found = strchr(text_letters, letter)))
		*texts[found - text_letters] = optarg;
	else if ((found = strchr(flag_letters, letter)))
		*flags[found - flag_letters] = true;
	else if ((found = strchr(time_letters, letter)))
		*times[found - time_letters] = time_argument(optarg);
	else
		options_add_filter(o, letter - '0', optarg);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		if (!strcmp(name, commands[i].name))
			return &commands[i];
	}
	die(EXIT_USAGE, "there is no command \"%s\"; see 'ibherald --help'", name);
}

int main(int argc, char **argv)
{
	static struct options o;
	bool given[128] = { false };

	argv[0] = "ibherald";
	for (int letter; (letter = getopt_long(argc, argv, "s:jfhV", long_options, NULL)) != -1;) {
		if (letter == '?')
			die(EXIT_USAGE, "see 'ibherald --help'");
		given[letter] = true;
		if (letter != 'h' && letter != 'V')
			take_option(&o, letter);
	}
	if (given['V'])
		return puts("ibherald " PACKAGE_VERSION) < 0;
	if (optind < argc && !strcmp(argv[optind], "help")) {
		given['h'] = true;
		optind++;
	}
	const struct command *command = optind < argc ? find_command(argv[optind]) : NULL;

	if (!command || given['h']) {
		fputs(command ? command->help : overview, given['h'] ? stdout : stderr);
		return given['h'] ? 0 : EXIT_USAGE;
	}
	for (const struct option *option = long_options; option->name; option++) {
		if (given[option->val] && !strchr(command->letters, option->val))
			die(EXIT_USAGE, "%s does not take --%s; see 'ibherald %s --help'",
			    command->name, option->name, command->name);
	}
	o.arguments = argv + optind + 1;
	o.argument_count = argc - optind - 1;
	int status = command->run(&o);

	if (fflush(stdout) || ferror(stdout))
		die(EXIT_NO, "cannot write the output");
	return status;
}
