/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/daemon/engine.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "plugin/proto/channel.h"
#include "plugin/proto/supervisor.h"

#define POLL_INTERVAL (100 * MSEC)
#define STOP_TIME (800 * MSEC)

struct daemon {
	const char *conf_file;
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

void engine_run(const char *folder, uint64_t port, const char *conf_file)
{
	struct daemon d = {
		.conf_file = conf_file,
		.port = port,
		.info.started = clock_wall(),
		.engine = { .name = "engine",
			    .folder = folder,
			    .keeps_preload = true,
			    .report = report },
		.channel = { .fd = -1, .limit = KIB },
		.saved_settings_fd = memfd_create("ibherald", MFD_CLOEXEC),
	};

	signal(SIGTERM, on_signal);
	signal(SIGINT, on_signal);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	supervise_engine(&d);
	channel_close(&d.channel);
}
