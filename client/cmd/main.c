/* SPDX-License-Identifier: BSD-2-Clause */
/* The ibherald command: its subcommands and their help. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"

#define ACCESS_HELP \
	"  -s, --server HOST:PORT  one or more, with commas; https:// for TLS\n" \
	"                          (default: $IBHERALD_SERVER, or 127.0.0.1:7865)\n" \
	"      --token-file FILE   a bearer token (default: $IBHERALD_TOKEN_FILE)\n" \
	"      --ca-file FILE      use TLS, and trust this authority ($IBHERALD_CA_FILE)\n" \
	"      --cert-file FILE, --key-file FILE   a client certificate and its key\n"
#define SERVER_HELP ACCESS_HELP "  -j, --json              print JSON\n"
#define LIST_HELP SERVER_HELP "      --csv               print a table for a spreadsheet\n"
#define FILTER_HELP "      --host, --guid, --gid, --lid LIST   only these; hosts may be patterns\n"
#define TYPE_HELP "      --type LIST         only these types, such as '*.down'\n"
#define JOURNAL_HELP \
	"      --state-dir DIR     read the journal there\n" \
	"      --conf-file FILE    read the journal that this file names\n"
#define ENGINE_HELP \
	"      --state-dir DIR      the engine that has its journal there\n" \
	"      --conf-file FILE     the engine that has this configuration\n" \
	"  -s, --server HOST:PORT   the engines behind these, with commas; only those on this host can be changed\n" \
	"  -j, --json               print JSON\n"
#define TARGET_HELP \
	"\nA TARGET is a host or a hostlist; a LID, GID, GUID or IP address; a switch;\n" \
	"a cable, as leaf2:9; or one rail of a host, as gpu30:mlx5_3.\n"
#define TIME_HELP \
	"\nTIME is 2026-01-31T04:00, 04:00:18, 'Jan 31 04:00', 'yesterday 14:02', 10m (ago) or @SECONDS.\n"

static const struct command {
	const char *name;
	int (*run)(struct options *o);
	unsigned int options; /* a mask of the enum option_group values that it accepts */
	const char *help;
} commands[] = {
	{ "check", command_check, OPTIONS_SERVER | OPTIONS_CSV | OPTIONS_CHECK,
	  "Usage: ibherald check [OPTION...] [HOSTS...]\n"
	  "List all that is wrong now, the worst first, or only what bears on those hosts.\n"
	  "Exits with 1 if there is more than a note, or if something cannot be seen.\n\n" LIST_HELP
	  "      --bad               print only the hosts that have a fault, as a hostlist\n\n"
	  "Examples:\n  ibherald check\n  sbatch --exclude=\"$(ibherald check --bad)\" job.sh\n" },
	{ "watch", command_watch, OPTIONS_SERVER | OPTIONS_FILTERS | OPTIONS_TYPE | OPTIONS_WATCH,
	  "Usage: ibherald watch [OPTION...] [TARGET...]\n"
	  "Print events as they happen. With only hosts or ports as targets, also print\n"
	  "their state, at once and whenever it changes. A server may also be nats://HOST.\n\n" SERVER_HELP
		  FILTER_HELP TYPE_HELP
	  "      --after ID          first replay what came after this event\n"
	  "      --all               begin with every port's state, not only the failed\n"
	  "      --exec PROGRAM      run it for each event: JSON on its standard input,\n"
	  "                          fields in IBHERALD_* variables, and never a shell\n" TARGET_HELP
	  "\n"
	  "Examples:\n  ibherald watch --type '*.down' --host 'oss*'\n"
	  "  ibherald watch --server sm1,sm2 --exec /usr/local/sbin/on-event\n" },
	{ "hosts", command_hosts,
	  OPTIONS_SERVER | OPTIONS_CSV | OPTIONS_FILTERS | OPTIONS_PROBLEMS | OPTIONS_PORTS,
	  "Usage: ibherald hosts [OPTION...] [TARGET...]\n"
	  "List hosts: up, partial (some ports are lost), down, crashed or unknown.\n\n" LIST_HELP
		  FILTER_HELP "      --problems, --down  only those that are not up\n" TARGET_HELP
	  "\nExamples:\n  ibherald hosts --problems\n  ibherald hosts 'gpu[09-16]' --json\n" },
	{ "ports", command_ports, OPTIONS_SERVER | OPTIONS_CSV | OPTIONS_FILTERS | OPTIONS_PORTS,
	  "Usage: ibherald ports [OPTION...] [TARGET...]\nList ports and their state.\n\n" LIST_HELP
		  FILTER_HELP
	  "      --down              only those that are not up, or whose host is down\n\n"
	  "Examples:\n  ibherald ports --down\n  ibherald ports --host 'gpu*' --json\n" },
	{ "links", command_links,
	  OPTIONS_LINKS | OPTIONS_SERVER | OPTIONS_CSV | OPTIONS_FILTERS | OPTIONS_PROBLEMS,
	  "Usage: ibherald links [OPTION...] [TARGET...]\nList cables, with their width, speed and problems. --json has their counters too.\n\n" LIST_HELP
		  FILTER_HELP "      --problems          only those in trouble\n"
	  "      --modules           a row for each end, with its module, light levels and bit errors\n" TARGET_HELP
	  "\nExamples:\n  ibherald links --problems\n  ibherald links leaf2:9 --json\n" },
	{ "switches", command_switches, OPTIONS_SERVER | OPTIONS_CSV | OPTIONS_PROBLEMS,
	  "Usage: ibherald switches [OPTION...] [SWITCH...]\nList switches and their state.\n\n" LIST_HELP
	  "      --problems          only those that are not up\n\n"
	  "Example:\n  ibherald switches --problems\n" },
	{ "path", command_path, OPTIONS_SERVER,
	  "Usage: ibherald path [OPTION...] A B\n"
	  "Show each hop from A to B and back, for each rail. Each is a host, a rail or an address.\n"
	  "Exits with 1 if some path between them does not work, or is not known to.\n\n" SERVER_HELP
	  "\nExamples:\n  ibherald path gpu01 gpu17\n  ibherald path gpu01:mlx5_3 oss2 --json\n" },
	{ "impact", command_impact, OPTIONS_SERVER,
	  "Usage: ibherald impact [OPTION...] TARGET...\n"
	  "Say what taking out some cables or switches would do, given what is out already.\n"
	  "It changes nothing. Exits with 1 if a host or the master would be cut off, or if some of the\n"
	  "fabric is out of view.\n\n" SERVER_HELP TARGET_HELP
	  "\nExamples:\n  ibherald impact leaf2:33\n  ibherald impact spine1 spine2\n" },
	{ "top", command_top, OPTIONS_SERVER | OPTIONS_TOP,
	  "Usage: ibherald top [OPTION...] [TARGET...]\n"
	  "List the busiest and the most stalled cables, live on a terminal. With several hosts it has\n"
	  "their cables and those on their routes. --json has a line for each direction of a cable.\n\n" SERVER_HELP
	  "      --job ID            the nodes of a Slurm job\n"
	  "      --top N             so many rows (default: 10, or what fits the terminal)\n"
	  "      --once              print once, also on a terminal\n" TARGET_HELP
	  "\nExamples:\n  ibherald top\n  ibherald top --job 81442\n" },
	{ "verify", command_verify, OPTIONS_SERVER,
	  "Usage: ibherald verify [OPTION...] FILE\n"
	  "Compare the fabric with a plan, or with - that on standard input. A plan is a CSV or NDT\n"
	  "table of cables by name, with headings such as Host,Device,Switch,Port, or saved output\n"
	  "of ibnetdiscover, also with -g or -p.\n"
	  "Exits with 1 if a cable is missing, miswired, unexpected, slower or out of view, or if a\n"
	  "name is not on the fabric.\n\n" SERVER_HELP
	  "\nExamples:\n  ibherald verify cables.csv\n  ibnetdiscover > plan.txt; ibherald verify plan.txt\n" },
	{ "topology", command_topology, OPTIONS_SERVER | OPTIONS_TOPOLOGY,
	  "Usage: ibherald topology --format slurm [OPTION...] [HOSTS...]\n"
	  "Print Slurm's topology.conf, with all hosts or only those, spelt as they are given.\n"
	  "Hosts that share their leaves are one switch. What is down keeps its place.\n"
	  "Exits with 1 if a server does not answer, or some of the fabric is out of view.\n\n" SERVER_HELP
	  "\nExample:\n  ibherald topology --format slurm \"$(sinfo -aho %N)\" > topology.conf\n" },
	{ "report", command_report,
	  OPTIONS_SERVER | OPTIONS_JOURNAL | OPTIONS_SPAN | OPTIONS_REPORT | OPTIONS_CSV,
	  "Usage: ibherald report [OPTION...] [TARGET...]\n"
	  "Rank the cables to replace. List each incident of a switch or a subnet manager, with the\n"
	  "host-hours lost and the time to repair. It reads this host's journal unless a server is given.\n\n" SERVER_HELP
		  JOURNAL_HELP "      --since TIME, --until TIME  (default: the last 30 days)\n"
	  "      --top N             only the worst\n"
	  "      --csv               the cables, for a spreadsheet\n" TARGET_HELP TIME_HELP
	  "\nExample:\n  ibherald report --since 30d --top 10\n" },
	{ "status", command_status, OPTIONS_SERVER | OPTIONS_STATUS,
	  "Usage: ibherald status [OPTION...]\nShow each server's role, counts and health.\n\n" SERVER_HELP
	  "      --check             exit with 1 if a server has a warning, or does not answer\n\n"
	  "Example:\n  ibherald status --server sm1 --check\n" },
	{ "why", command_why, OPTIONS_SERVER | OPTIONS_JOURNAL | OPTIONS_WHY | OPTIONS_SPAN,
	  "Usage: ibherald why [OPTION...] TARGET...\n"
	  "       ibherald why [OPTION...] 'AN ERROR LINE'      (or - for standard input)\n"
	  "Say whether it was the fabric: fault, congested, healthy or unknown.\nExits with 1 if no target is known.\n\n" SERVER_HELP
		  JOURNAL_HELP
	  "      --at TIME           then, and 14:02 is that whole minute; a LID means its owner then\n"
	  "      --around TIME       from 10 minutes before it to 5 after\n"
	  "      --since TIME, --until TIME  that span, by default until now\n"
	  "      --job ID            the nodes and the time of each run of a Slurm job\n" TARGET_HELP
		  TIME_HELP
	  "\nExamples:\n  ibherald why 'gpu[09-16]' --around 'yesterday 14:02'\n  ibherald why --job 81442\n"
	  "  ibherald why 'Got completion from peer 192.0.2.5<36315> with error 12'\n" },
	{ "log", command_log,
	  OPTIONS_SERVER | OPTIONS_FILTERS | OPTIONS_TYPE | OPTIONS_JOURNAL | OPTIONS_SPAN |
		  OPTIONS_LOG,
	  "Usage: ibherald log [OPTION...] [TARGET...]\n"
	  "Print past events, from this host's journal unless a server is given.\n\n" SERVER_HELP
		  FILTER_HELP TYPE_HELP JOURNAL_HELP
	  "      --since TIME, --until TIME\n  -f, --follow            go on with new events\n" TARGET_HELP
		  TIME_HELP
	  "\nExamples:\n  ibherald log --since 2h\n  ibherald log --server sm1 --type 'trap.*' --follow\n" },
	{ "silence", command_silence, OPTIONS_SERVER | OPTIONS_JOURNAL | OPTIONS_SILENCE,
	  "Usage: ibherald silence TARGET... --for TIME [--from TIME] [--reason TEXT]\n"
	  "       ibherald silence [--list]\n"
	  "       ibherald silence --end ID|TARGET|all\n"
	  "Keep planned work out of chat, alerts and the report. Programs are still told.\n"
	  "Run it as root on the host of each OpenSM or ibheraldd. A switch stands for all that is on it.\n"
	  "It fails unless every engine that is given has taken the change.\n\n" ENGINE_HELP
	  "      --from TIME          begin later: 22:00, 'tomorrow 08:00' or 2h; --for counts from then\n" TARGET_HELP
	  "\nExample:\n  sudo ibherald silence leaf2 'gpu[09-16]' --for 4h --reason 'new power feed'\n" },
	{ "forget", command_forget, OPTIONS_SERVER | OPTIONS_JOURNAL,
	  "Usage: ibherald forget TARGET...\n"
	  "Stop listing what is down and gone for good, or clear the record of a cable that was replaced.\n"
	  "Of a host, only the ports that have lost their link are forgotten.\n"
	  "Run it as root on the host of each OpenSM or ibheraldd. Exits with 1 if a target was kept.\n\n" ENGINE_HELP
		  TARGET_HELP "\nExample:\n  sudo ibherald forget 'oss[01-06]' leaf2:9\n" },
	{ "run", command_run, OPTIONS_SERVER | OPTIONS_RUN,
	  "Usage: ibherald run [OPTION...] -- COMMAND [ARGUMENT...]\n"
	  "Run a job, and end it with status 75 if a host of it has crashed, lost all its links or been\n"
	  "cut off from the others. Otherwise the status is the command's. Losing the servers never ends\n"
	  "a job. A server may also be nats://HOST.\n\n" ACCESS_HELP
	  "      --peers HOSTS       all the job's hosts, as a list or hostlist (default: Slurm's)\n"
	  "      --ports PATTERN     single ports whose device matches count too, as 'mlx5_[0-7]'\n"
	  "      --grace TIME        how long a link may be down (default: $IBHERALD_GRACE, or 60s)\n"
	  "      --crash-grace TIME  how long a kernel may be silent (default: $IBHERALD_CRASH_GRACE,\n"
	  "                          or 20s, or the grace if that is shorter)\n"
	  "      --signal NAME       for all the job's processes (default: TERM)\n"
	  "      --kill-after TIME   then kill what is left (default: 10s after TERM, else 60s)\n"
	  "      --culprits FILE     write the hosts that failed there, as JSON\n"
	  "      --dry-run           only say when the job would have been ended\n\n"
	  "Example:\n  ibherald run --peers 'gpu[09-16]' --ports 'mlx5_[0-7]' -- mpirun ./train\n" },
	{ "doctor", command_doctor, OPTIONS_SERVER | OPTIONS_JOURNAL | OPTIONS_DOCTOR,
	  "Usage: ibherald doctor [OPTION...]\n"
	  "Check the plugin, the devices, the keys, the switches, the host probe and the server.\n"
	  "Run it as root on the SM's host. It takes under a minute, sends only Gets, and prints\n"
	  "no secret. Exits with 1 if a check has failed.\n\n" SERVER_HELP
	  "      --opensm-conf FILE  OpenSM's configuration (default: that of the one that runs)\n"
	  "      --conf-file FILE    ibherald's (default: the one that OpenSM's names)\n"
	  "      --port GUID         the local port (default: the server's)\n\n"
	  "Example:\n  sudo ibherald doctor\n" },
	{ "check-config", command_check_config, 0,
	  "Usage: ibherald check-config [FILE]\n"
	  "Check a configuration and the files that it names. Exits with 1 if it is wrong.\n\n"
	  "Example:\n  ibherald check-config /etc/ibherald/ibherald.conf\n" },
};

static const char overview[] =
	"Usage: ibherald COMMAND [OPTION...]\n"
	"Says what is wrong with an InfiniBand fabric, and whose fault it is.\n\n"
	"  check [HOSTS]  list all that is wrong now\n"
	"  watch          print events as they happen, or run a program for each\n"
	"  hosts          list hosts, and the ports that each has lost\n"
	"  ports          list ports and their state\n"
	"  links          list cables and their problems\n"
	"  switches       list switches and their state\n"
	"  path A B       show the routes between two hosts\n"
	"  impact TARGET  say whether a cable or a switch can be taken out\n"
	"  top            list the busiest and the most stalled cables\n"
	"  report         rank the cables to replace, and sum up the incidents\n"
	"  verify FILE    compare the cabling with a table of cables, or ibnetdiscover's output\n"
	"  topology       write Slurm's topology.conf\n"
	"  status         show each server's role, counts and health\n"
	"  why TARGET     say whether the fabric failed for some hosts, an error line or a job\n"
	"  log            print past events\n"
	"  silence        keep planned work out of chat and alerts\n"
	"  forget TARGET  retire what is gone for good\n"
	"  run COMMAND    run a job, and end it when one of its hosts is gone\n"
	"  doctor         check the installation and how the fabric answers\n"
	"  check-config   check a configuration file\n\n"
	"Examples:\n  ibherald check\n  ibherald watch --host 'oss*'\n  ibherald why node042 --at 03:12\n  ibherald log --since 1h\n\n"
	"Exit status: 0 done, 1 the answer is no, 2 wrong usage, 3 no server or journal.\n"
	"See 'ibherald COMMAND --help' and ibherald(1).\n";

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		if (!strcmp(name, commands[i].name))
			return &commands[i];
	}
	die(EXIT_USAGE, "there is no command \"%s\"; see 'ibherald --help'", name);
}

/* Removes and returns the first argument that is not an option, or returns NULL. */
static const char *shift_argument(struct options *o)
{
	if (!o->argument_count)
		return NULL;
	o->argument_count--;
	return *o->arguments++;
}

int main(int argc, char **argv)
{
	static struct options o;

	/* getopt_long() begins its messages with this. */
	argv[0] = "ibherald";
	options_parse(&o, argc, argv);
	if (o.version)
		return puts("ibherald " PACKAGE_VERSION) < 0;
	const char *name = shift_argument(&o);

	if (name && !strcmp(name, "help")) {
		o.help = true;
		name = shift_argument(&o);
	}
	const struct command *command = name ? find_command(name) : NULL;

	if (o.help) {
		fputs(command ? command->help : overview, stdout);
		return 0;
	}
	if (!command) {
		fputs(overview, stderr);
		return EXIT_USAGE;
	}
	const char *misplaced = options_outside(&o, command->options);

	if (misplaced)
		die(EXIT_USAGE, "%s does not take --%s; see 'ibherald %s --help'", command->name,
		    misplaced, command->name);
	int status = command->run(&o);

	if (fflush(stdout) || ferror(stdout))
		die(EXIT_NO, "cannot write the output");
	return status;
}
