/* SPDX-License-Identifier: BSD-2-Clause */
/* ibheraldd runs the engine where there is no OpenSM to load the plugin. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/model/address/address.h"
#include "common/util/quantity.h"
#include "plugin/daemon/engine.h"
#include "plugin/prober/local_ports.h"

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: ibheraldd [--conf_file FILE] [--port GUID]\n"
	"Watch an InfiniBand fabric from this host, beside any subnet manager.\n\n"
	"  --conf_file FILE  the configuration (default: " SYSCONFDIR "/ibherald/ibherald.conf)\n"
	"  --port GUID       the local port, as 'ibstat -p' prints it (default: the first that is Active)\n\n"
	"It runs in the foreground and logs to standard error. See ibheraldd(8).\n";

struct arguments {
	const char *conf_file;
	uint64_t port;
};

static void read_arguments(struct arguments *a, int argc, char **argv)
{
	static const struct option known[] = {
		{ "conf_file", required_argument, NULL, 'c' },
		{ "port", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};

	for (int code; (code = getopt_long(argc, argv, "hV", known, NULL)) != -1;) {
		if (code == 'c') {
			a->conf_file = optarg;
		} else if (code == 'p') {
			if ((guid_parse(optarg, &a->port) ||
			     number_parse(optarg, 16, UINT64_MAX, &a->port)) &&
			    a->port)
				continue;
			fprintf(stderr, "ibheraldd: \"%s\" is not a GUID; 'ibstat -p' lists them\n",
				optarg);
			exit(EXIT_USAGE);
		} else if (code == 'h' || code == 'V') {
			fputs(code == 'h' ? usage : "ibheraldd " PACKAGE_VERSION "\n", stdout);
			exit(0);
		} else {
			fputs(usage, stderr);
			exit(EXIT_USAGE);
		}
	}
	if (optind < argc) {
		fputs(usage, stderr);
		exit(EXIT_USAGE);
	}
}

/*
 * Returns the GUID of the local InfiniBand port @wanted or, if that is 0, of the port that is
 * nearest to Active. Returns 0 if there is none.
 */
static uint64_t find_port(uint64_t wanted)
{
	static struct local_ports ports;

	local_ports_list(&ports);
	const struct local_port *port =
		wanted ? local_ports_find(&ports, wanted, true) : local_ports_best(&ports);

	return port && !port->is_ethernet ? port->guid : 0;
}

int main(int argc, char **argv)
{
	struct arguments arguments = { .conf_file = "" };

	read_arguments(&arguments, argc, argv);
	uint64_t port = find_port(arguments.port);

	if (!port) {
		fprintf(stderr,
			"ibheraldd: this host has no %sInfiniBand port; see 'ibstat -p', and load ib_umad\n",
			arguments.port ? "such " : "");
		return 1;
	}
	engine_run(LIBDIR "/ibherald", port, arguments.conf_file);
	return 0;
}
