/* SPDX-License-Identifier: BSD-2-Clause */
#include <dlfcn.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "plugin/tap/keeper.h"

#include "plugin/tap/layout.h"

#define POLL_INTERVAL (100 * MSEC)
/* This is how often it looks while it waits for OpenSM to choose a port, or for an engine. */
#define QUICK_INTERVAL (5 * MSEC)
/* And this is how often while OpenSM may begin to route. */
#define ROUTING_INTERVAL (4 * MSEC)
/* The engine has this long to finish. */
#define STOP_TIME (770 * MSEC)

/* The programs lie in a folder beside the plugin, so that an installed tree can be moved. */
static void find_folder(char folder[PATH_MAX])
{
	static const char anchor;
	Dl_info info;
	const char *loaded_as = dladdr(&anchor, &info) ? info.dli_fname : "";
	char *resolved = realpath(loaded_as, NULL);
	const char *plugin = resolved ? resolved : loaded_as;
	const char *slash = strrchr(plugin, '/');

	snprintf(folder, PATH_MAX, "%.*s/ibherald", slash ? (int)(slash - plugin) : 0, plugin);
	free(resolved);
}

static bool is_stopping(struct keeper *k)
{
	monitor_lock(&k->worker.monitor);
	bool stop = k->worker.stop;

	monitor_unlock(&k->worker.monitor);
	return stop;
}

/* It is 0 until OpenSM has chosen its port. */
static uint64_t sm_guid(const struct keeper *k)
{
	const volatile osm_opensm_t *osm = k->observer->osm;

	return cl_ntoh64(osm->subn.sm_port_guid);
}

static void hang_up(struct keeper *k)
{
	observer_disconnect(k->observer);
	close_fd(&k->engine_fd);
}

static void start_engine(struct keeper *k)
{
	struct start start = { .sm = sm_guid(k) };

	k->engine_fd = supervisor_start(&k->engine, k->log->write_fd, k->heirloom_fd, &start);
	if (k->engine_fd < 0)
		return;
	struct letter *first = letter_new(MSG_START, &start, sizeof(start));
	struct letter *second = letter_new(MSG_PLUGIN, k->info->payload, k->info->header.len);

	if (first && second) {
		observer_connect(k->observer, k->engine_fd, first, second);
		return;
	}
	free(first);
	free(second);
	supervisor_kill(&k->engine, "could not be greeted for lack of memory");
}

/* The engine sends nothing but signs of life, so there is nothing to parse. */
static void listen_to_engine(struct keeper *k)
{
	char ignored[256];
	ssize_t n = recv(k->engine_fd, ignored, sizeof(ignored), MSG_DONTWAIT);

	if (n > 0)
		supervisor_heard(&k->engine);
	else if (n == 0 || (errno != EAGAIN && errno != EINTR))
		supervisor_disconnect(&k->engine);
}

/* Sends what waits, and then waits at most @time for something more to do. */
static void exchange(struct keeper *k, int64_t time)
{
	struct pollfd fds[] = {
		{ .fd = k->engine_fd,
		  .events = observer_flush(k->observer) ? POLLIN | POLLOUT : POLLIN },
		{ .fd = k->observer->wake_fd, .events = POLLIN },
	};
	struct timespec timeout = to_timespec(time);
	eventfd_t count;

	/* On the simulator, poll() would wait for a lock that OpenSM's sender holds. */
	if (ppoll(fds, ARRAY_LEN(fds), &timeout, NULL) <= 0)
		return;
	if (fds[0].revents & ~POLLOUT)
		listen_to_engine(k);
	if (fds[1].revents)
		eventfd_read(fds[1].fd, &count);
}

static void stop_engine(struct keeper *k)
{
	int64_t deadline = clock_mono() + STOP_TIME;

	observer_say_stop(k->observer);
	while (k->engine.connected && clock_mono() < deadline)
		exchange(k, QUICK_INTERVAL);
	hang_up(k);
	supervisor_stop(&k->engine, deadline);
}

static int64_t time_to_rest(const struct keeper *k)
{
	if (k->engine.connected)
		return k->observer->may_route ? ROUTING_INTERVAL : POLL_INTERVAL;
	return k->engine.retry_at > clock_mono() + POLL_INTERVAL ? POLL_INTERVAL : QUICK_INTERVAL;
}

static void *run(void *arg)
{
	struct keeper *k = arg;

	find_folder(k->folder);
	while (!is_stopping(k) && !k->observer->has_misread) {
		bool due = supervisor_check(&k->engine, clock_mono());

		if (!k->engine.connected && k->engine_fd >= 0)
			hang_up(k);
		if (due && sm_guid(k))
			start_engine(k);
		if (k->engine.connected)
			observer_poll(k->observer);
		exchange(k, time_to_rest(k));
	}
	if (k->observer->has_misread)
		log_line(k->log, LAYOUT_REFUSAL);
	stop_engine(k);
	return NULL;
}

static void report(void *log, const char *line)
{
	log_line(log, line);
}

static struct letter *info_letter(const char *options)
{
	struct plugin_info info = { .started = clock_wall(), .has_opensm = true };
	size_t len = options ? strlen(options) : 0;
	struct letter *letter = letter_new(MSG_PLUGIN, NULL, sizeof(info) + len);

	if (!letter)
		return NULL;
	memcpy(letter->payload, &info, sizeof(info));
	if (options)
		memcpy((char *)letter->payload + sizeof(info), options, len);
	return letter;
}

static void release(struct keeper *k)
{
	close_fd(&k->heirloom_fd);
	free(k->info);
}

int keeper_start(struct keeper *k, struct observer *observer, struct tap_log *log)
{
	k->observer = observer;
	k->log = log;
	k->engine = (struct supervisor){
		.name = "engine",
		.folder = k->folder,
		.keeps_preload = true,
		.report = report,
		.arg = log,
	};
	k->engine_fd = -1;
	k->heirloom_fd = memfd_create("ibherald", MFD_CLOEXEC);
	k->info = info_letter(observer->osm->subn.opt.event_plugin_options);
	if (k->heirloom_fd >= 0 && k->info && worker_start(&k->worker, "ibherald", run, k) == 0)
		return 0;
	release(k);
	return -1;
}

bool keeper_stop(struct keeper *k, int64_t deadline)
{
	worker_ask_stop(&k->worker);
	eventfd_write(k->observer->wake_fd, 1);
	if (!worker_stop(&k->worker, deadline))
		return false;
	release(k);
	return true;
}
