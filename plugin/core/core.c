/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/model/json.h"
#include "plugin/core/parts.h"

#define CHORES_INTERVAL (250 * MSEC)
/* The journal holds the events in between, so the state need not be newer. */
#define SAVE_INTERVAL (10 * SEC)
/* Each step of stopping has until this long after it began. */
#define STOP_HELPERS (500 * MSEC)
#define STOP_JOURNAL (750 * MSEC)
#define STOP_THREAD (800 * MSEC)
#define STOP_LOG (850 * MSEC)

static struct moment present(void)
{
	return (struct moment){ clock_mono(), clock_wall() };
}

static bool stopping(struct core *c)
{
	monitor_lock(&c->worker.monitor);
	bool stop = c->worker.stop;

	monitor_unlock(&c->worker.monitor);
	return stop;
}

static void wait_for_input(struct core *c, int64_t deadline)
{
	struct pollfd fds[5] = { [4] = { .fd = queue_fd(tap_queue(c->tap)), .events = POLLIN } };
	int64_t left = deadline - clock_mono();
	struct timespec timeout = to_timespec(MAX(left, 0));

	helper_poll_on(&c->prober, &fds[0]);
	helper_poll_on(&c->server, &fds[2]);
	/* Not poll(), which on the simulator waits for a lock of OpenSM's sender. */
	if (ppoll(fds, ARRAY_LEN(fds), &timeout, NULL) <= 0)
		return;
	helper_read(&c->prober, &fds[0]);
	helper_read(&c->server, &fds[2]);
	if (fds[4].revents)
		queue_clear_wake(tap_queue(c->tap));
}

static void hear_opensm(struct core *c)
{
	struct queue *queue = tap_queue(c->tap);
	uint64_t m_key = c->facts.m_key, guid = c->facts.guid;
	struct observation o;

	tap_facts(c->tap, &c->facts);
	c->facts.guid = guid;
	if (c->facts.m_key != m_key)
		channel_put(&c->prober.channel, MSG_M_KEY, &c->facts.m_key, sizeof(m_key));
	if (c->facts.standby)
		tracker_standby(c->tracker, c->facts.master);
	/* Bounded, so that a storm cannot keep the replies waiting. */
	for (int left = 2 * QUEUE_NOTICES; queue_take(queue, &o);) {
		if (o.kind == OBSERVED_NOTICE) {
			tracker_notice(c->tracker, &o.notice);
		} else if (o.kind == OBSERVED_SWEEP_START) {
			tracker_sweep_started(c->tracker);
		} else if (o.kind == OBSERVED_SWEEP) {
			tracker_set_time(c->tracker, present());
			tracker_sweep(c->tracker, o.sweep);
			free(o.sweep);
		}
		if (!--left) {
			queue_wake(queue);
			break;
		}
	}
}

static void hear_prober(struct core *c)
{
	struct probe_reply reply;
	struct message m;

	while (helper_next(&c->prober, &m)) {
		if (m.type == MSG_REPLY && message_get(&m, &reply, sizeof(reply)))
			tracker_reply(c->tracker, &reply);
		else
			helper_kill(&c->prober, "sent a malformed message");
	}
	if (c->prober.alive != c->prober_alive) {
		c->prober_alive = c->prober.alive;
		tracker_set_prober(c->tracker, c->prober_alive);
	}
}

static void save_state(struct core *c)
{
	struct saved *saved =
		c->journal && tracker_unsaved(c->tracker) ? tracker_save(c->tracker) : NULL;

	if (!saved)
		return;
	saved->id = c->latest;
	journal_save_state(c->journal, saved);
	c->save_at = clock_mono() + SAVE_INTERVAL;
}

static void keep_helpers(struct core *c, int64_t now)
{
	if (helper_check(&c->prober, now) &&
	    helper_start(&c->prober, &(struct start){ .sm = c->facts.guid }, -1))
		channel_put(&c->prober.channel, MSG_M_KEY, &c->facts.m_key, sizeof(c->facts.m_key));
	if (c->config && helper_check(&c->server, now))
		core_start_server(c);
}

static void do_chores(struct core *c, int64_t now)
{
	struct config *config = reload_take(c->reload);
	uint64_t losses = queue_losses(tap_queue(c->tap));

	c->chores_at = now + CHORES_INTERVAL;
	if (config)
		core_configure(c, config);
	if (losses != c->health.overflows) {
		if (now >= c->overflow_logged_until) {
			logger_add(
				c->logger,
				"traps came faster than they could be handled; reading every switch again");
			c->overflow_logged_until = now + 60 * SEC;
		}
		c->health.overflows = losses;
		tracker_overflow(c->tracker);
	}
	tap_refresh_names(c->tap);
	core_offer_settings(c);
	core_send_health(c);
}

static void serve(struct core *c)
{
	while (!stopping(c)) {
		/*
		 * The replies were read before the clock and the queue, so the
		 * tracker knows of any sweep that began before a reading.
		 */
		struct moment now = present();

		tracker_set_time(c->tracker, now);
		if (now.mono >= c->chores_at)
			do_chores(c, now.mono);
		hear_opensm(c);
		hear_prober(c);
		core_hear_server(c);
		int64_t wake = tracker_run(c->tracker);

		keep_helpers(c, now.mono);
		core_flush(c);
		if (now.mono >= c->save_at)
			save_state(c);
		wait_for_input(c, wake);
	}
}

static void shut_down(struct core *c)
{
	int64_t began = clock_mono();

	tracker_set_time(c->tracker, present());
	tracker_stop(c->tracker);
	core_flush(c);
	save_state(c);
	/* The server delivers sm.stopped, returns the cursors and hangs up. */
	do {
		helper_dismiss(&c->prober);
		helper_dismiss(&c->server);
		wait_for_input(c, clock_mono() + 10 * MSEC);
		core_hear_server(c);
	} while (helper_connected(&c->server) && clock_mono() < began + STOP_HELPERS);
	helper_stop(&c->prober, began + STOP_HELPERS);
	helper_stop(&c->server, began + STOP_HELPERS);
	if (c->journal && !journal_stop(c->journal, began + STOP_JOURNAL))
		logger_add(
			c->logger,
			"the journal's disk is too slow to wait for; the last events may be missing from it");
}

static void *run(void *arg)
{
	struct core *c = arg;
	struct tracker_output output = core_output(c);

	for (tap_facts(c->tap, &c->facts); !c->facts.guid; tap_facts(c->tap, &c->facts)) {
		if (stopping(c))
			return NULL;
		poll(NULL, 0, 5);
	}
	c->tracker = tracker_new(c->facts.guid, &output, present());
	if (!c->tracker) {
		logger_add(c->logger, "cannot start: out of memory");
		logger_flush(c->logger);
		return NULL;
	}
	serve(c);
	shut_down(c);
	return NULL;
}

static bool core_free(struct core *c, int64_t deadline)
{
	bool done = !c->logger || logger_stop(c->logger, deadline);

	reload_stop(c->reload, deadline);
	tracker_free(c->tracker);
	config_free(c->config);
	free(c->state_dir);
	buffer_free(&c->accepted);
	buffer_free(&c->cursors);
	for (size_t i = 0; i < OFFERS_MAX; i++)
		buffer_free(&c->offers[i]);
	free(c);
	return done;
}

struct core *core_start(struct tap *tap, const char *options)
{
	struct core *c = calloc(1, sizeof(*c));

	if (!c)
		return NULL;
	c->tap = tap;
	/* Early in a boot the kernel may have no random numbers yet. */
	if (getrandom(&c->run, sizeof(c->run), GRND_NONBLOCK) < 0)
		c->run = (uint32_t)hash_mix((uint64_t)clock_wall() ^ (uint64_t)getpid() << 48);
	c->run = MAX(c->run, 1);
	c->origin = c->latest = (struct event_id){ c->run, 0 };
	json_object_seed((uint32_t)hash_mix((uint64_t)clock_mono()) | 1);
	c->logger = logger_start(tap);
	c->reload = reload_start(options);
	helper_init(&c->prober, "prober", true, c->logger);
	helper_init(&c->server, "server", false, c->logger);
	if (c->logger && c->reload && !worker_start(&c->worker, "ibherald", run, c))
		return c;
	core_free(c, clock_mono() + SEC);
	return NULL;
}

bool core_stop(struct core *c)
{
	int64_t began = clock_mono();

	worker_ask_stop(&c->worker);
	queue_wake(tap_queue(c->tap));
	return worker_stop(&c->worker, began + STOP_THREAD) && core_free(c, began + STOP_LOG);
}
