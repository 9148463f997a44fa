/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * ibheraldd runs the engine where there is no OpenSM to load the plugin. It starts and supervises
 * the engine as the tap does, but has no traps or tables to send it.
 */
#include <endian.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/util/quantity.h"
#include "plugin/prober/local_ports.h"
#include "plugin/proto/channel.h"
#include "plugin/proto/supervisor.h"

#define POLL_INTERVAL (100 * MSEC)
#define STOP_TIME (800 * MSEC)
#define EXIT_USAGE 2

static const char usage[] =
	"Usage: ibheraldd [--conf_file FILE] [--port GUID]\n"
	"Watch an InfiniBand fabric from this host, beside any subnet manager.\n\n"
	"  --conf_file FILE  the configuration (default: " SYSCONFDIR "/ibherald/ibherald.conf)\n"
	"  --port GUID       the local port, as 'ibstat -p' prints it (default: the first that is Active)\n\n"
	"It runs in the foreground and logs to standard error. See ibheraldd(8).\n";

struct daemon {
	const char *conf_file; /* empty for the default file */
	uint64_t port;
	struct plugin_info info;
	struct supervisor engine;
	struct channel channel;
	int saved_settings_fd;
};

static volatile sig_atomic_t is_stopping;

static void on_signal(int signal UNUSED)
{
	is_stopping = true;
}

static void read_arguments(struct daemon *d, int argc, char **argv)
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
			d->conf_file = optarg;
		} else if (code == 'p') {
			if ((guid_parse(optarg, &d->port) ||
			     number_parse(optarg, 16, UINT64_MAX, &d->port)) &&
			    d->port)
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

static void report(void *arg UNUSED, const char *line)
{
	fprintf(stderr, "%s\n", line);
}

static void start_engine(struct daemon *d)
{
	struct start start = { .sm = d->port };

	d->channel.fd = supervisor_start(&d->engine, STDERR_FILENO, d->saved_settings_fd, &start);
	if (d->channel.fd < 0)
		return;
	struct iovec plugin[] = { { &d->info, sizeof(d->info) },
				  { (void *)d->conf_file, strlen(d->conf_file) } };

	channel_put(&d->channel, MSG_START, &start, sizeof(start));
	channel_put_parts(&d->channel, MSG_PLUGIN, plugin, ARRAY_LEN(plugin));
}

/* Sends what waits, and then waits a moment for a sign of life. */
static void exchange(struct daemon *d)
{
	struct pollfd readable = { .fd = d->channel.fd, .events = POLLIN };
	struct timespec timeout = to_timespec(POLL_INTERVAL);
	struct message m;

	if (d->engine.connected)
		channel_flush(&d->channel);
	if (ppoll(&readable, 1, &timeout, NULL) <= 0)
		return;
	if (channel_fill(&d->channel) < 0)
		supervisor_disconnect(&d->engine);
	while (d->engine.connected && channel_next(&d->channel, &m) > 0)
		supervisor_heard(&d->engine);
}

static void supervise_engine(struct daemon *d)
{
	while (!is_stopping) {
		bool is_due = supervisor_check(&d->engine, clock_mono());

		if (!d->engine.connected)
			channel_close(&d->channel);
		if (is_due)
			start_engine(d);
		exchange(d);
	}
	int64_t deadline = clock_mono() + STOP_TIME;

	channel_put(&d->channel, MSG_STOP, NULL, 0);
	while (d->engine.connected && clock_mono() < deadline)
		exchange(d);
	supervisor_stop(&d->engine, deadline);
}

int main(int argc, char **argv)
{
	static struct daemon d = {
		.conf_file = "",
		.engine = { .name = "engine",
			    .folder = LIBDIR "/ibherald",
			    .keeps_preload = true,
			    .report = report },
		.channel = { .fd = -1, .limit = KIB },
	};

	read_arguments(&d, argc, argv);
	uint64_t wanted = d.port;

	d.port = find_port(wanted);
	if (!d.port) {
		fprintf(stderr,
			"ibheraldd: this host has no %sInfiniBand port; see 'ibstat -p', and load ib_umad\n",
			wanted ? "such " : "");
		return 1;
	}
	d.info.started = clock_wall();
	d.saved_settings_fd = memfd_create("ibherald", MFD_CLOEXEC);
	signal(SIGTERM, on_signal);
	signal(SIGINT, on_signal);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	supervise_engine(&d);
	return 0;
}
