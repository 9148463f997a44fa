/* SPDX-License-Identifier: BSD-2-Clause */
#include <dlfcn.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "plugin/tap/engine_supervisor.h"

#include "plugin/tap/layout.h"

#define POLL_INTERVAL (100 * MSEC)
/* The thread polls this often while it waits for OpenSM to choose a port, or for an engine. */
#define QUICK_INTERVAL (5 * MSEC)
/* The thread polls this often while OpenSM may begin to route. */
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

static bool is_stopping(struct engine_supervisor *s)
{
	monitor_lock(&s->worker.monitor);
	bool stop = s->worker.stop;

	monitor_unlock(&s->worker.monitor);
	return stop;
}

/* The GUID is 0 until OpenSM has chosen its port. */
static uint64_t sm_guid(const struct engine_supervisor *s)
{
	const volatile osm_opensm_t *osm = s->callbacks->osm;

	return cl_ntoh64(osm->subn.sm_port_guid);
}

static void disconnect_engine(struct engine_supervisor *s)
{
	callbacks_disconnect(s->callbacks);
	close_fd(&s->engine_fd);
}

static void start_engine(struct engine_supervisor *s)
{
	struct start start = { .sm = sm_guid(s) };

	s->engine_fd = supervisor_start(&s->engine, s->log->write_fd, s->saved_settings_fd, &start);
	if (s->engine_fd < 0)
		return;
	struct outbox_entry *first = outbox_entry_new(MSG_START, &start, sizeof(start));
	struct outbox_entry *second =
		outbox_entry_new(MSG_PLUGIN, s->info->payload, s->info->header.len);

	if (first && second) {
		callbacks_connect(s->callbacks, s->engine_fd, first, second);
		return;
	}
	free(first);
	free(second);
	supervisor_kill(&s->engine, "could not be greeted for lack of memory");
}

/* The engine sends nothing but signs of life, so there is nothing to parse. */
static void listen_to_engine(struct engine_supervisor *s)
{
	char ignored[256];
	ssize_t n = recv(s->engine_fd, ignored, sizeof(ignored), MSG_DONTWAIT);

	if (n > 0)
		supervisor_heard(&s->engine);
	else if (n == 0 || (errno != EAGAIN && errno != EINTR))
		supervisor_disconnect(&s->engine);
}

/* Sends what waits, and then waits at most @time for something more to do. */
static void exchange(struct engine_supervisor *s, int64_t time)
{
	struct pollfd fds[] = {
		{ .fd = s->engine_fd,
		  .events = callbacks_flush(s->callbacks) ? POLLIN | POLLOUT : POLLIN },
		{ .fd = s->callbacks->wake_fd, .events = POLLIN },
	};
	struct timespec timeout = to_timespec(time);
	eventfd_t count;

	/* On the simulator, poll() would wait for a lock that OpenSM's sender holds. */
	if (ppoll(fds, ARRAY_LEN(fds), &timeout, NULL) <= 0)
		return;
	if (fds[0].revents & ~POLLOUT)
		listen_to_engine(s);
	if (fds[1].revents)
		eventfd_read(fds[1].fd, &count);
}

static void stop_engine(struct engine_supervisor *s)
{
	int64_t deadline = clock_mono() + STOP_TIME;

	callbacks_say_stop(s->callbacks);
	while (s->engine.connected && clock_mono() < deadline)
		exchange(s, QUICK_INTERVAL);
	disconnect_engine(s);
	supervisor_stop(&s->engine, deadline);
}

static int64_t poll_interval(const struct engine_supervisor *s)
{
	if (s->engine.connected)
		return s->callbacks->may_route ? ROUTING_INTERVAL : POLL_INTERVAL;
	return s->engine.retry_at > clock_mono() + POLL_INTERVAL ? POLL_INTERVAL : QUICK_INTERVAL;
}

static void *run(void *arg)
{
	struct engine_supervisor *s = arg;

	find_folder(s->folder);
	while (!is_stopping(s) && !s->callbacks->has_layout_mismatch) {
		bool due = supervisor_check(&s->engine, clock_mono());

		if (!s->engine.connected && s->engine_fd >= 0)
			disconnect_engine(s);
		if (due && sm_guid(s))
			start_engine(s);
		if (s->engine.connected)
			callbacks_poll(s->callbacks);
		exchange(s, poll_interval(s));
	}
	if (s->callbacks->has_layout_mismatch)
		log_line(s->log, LAYOUT_REFUSAL);
	stop_engine(s);
	return NULL;
}

static void report(void *log, const char *line)
{
	log_line(log, line);
}

static struct outbox_entry *new_info_entry(const char *options)
{
	struct plugin_info info = { .started = clock_wall(), .has_opensm = true };
	size_t len = options ? strlen(options) : 0;
	struct outbox_entry *entry = outbox_entry_new(MSG_PLUGIN, NULL, sizeof(info) + len);

	if (!entry)
		return NULL;
	memcpy(entry->payload, &info, sizeof(info));
	if (options)
		memcpy((char *)entry->payload + sizeof(info), options, len);
	return entry;
}

static void release(struct engine_supervisor *s)
{
	close_fd(&s->saved_settings_fd);
	free(s->info);
}

int engine_supervisor_start(struct engine_supervisor *s, struct callbacks *callbacks,
			    struct tap_log *log)
{
	s->callbacks = callbacks;
	s->log = log;
	s->engine = (struct supervisor){
		.name = "engine",
		.folder = s->folder,
		.keeps_preload = true,
		.report = report,
		.arg = log,
	};
	s->engine_fd = -1;
	s->saved_settings_fd = memfd_create("ibherald", MFD_CLOEXEC);
	s->info = new_info_entry(callbacks->osm->subn.opt.event_plugin_options);
	if (s->saved_settings_fd >= 0 && s->info &&
	    worker_start(&s->worker, "ibherald", run, s) == 0)
		return 0;
	release(s);
	return -1;
}

bool engine_supervisor_stop(struct engine_supervisor *s, int64_t deadline)
{
	worker_ask_stop(&s->worker);
	eventfd_write(s->callbacks->wake_fd, 1);
	if (!worker_stop(&s->worker, deadline))
		return false;
	release(s);
	return true;
}
