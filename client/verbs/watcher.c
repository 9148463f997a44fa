/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/verbs/client_library.h"
#include "client/verbs/retry_deadline.h"
#include "client/verbs/watcher.h"
#include "common/util/text.h"
#include "common/util/worker.h"

/* A program connects to its peers in a burst. New peers are collected this long for one request. */
#define BATCH_TIME (200 * MSEC)
#define REVIEW_INTERVAL (100 * MSEC)
#define EXIT_TIMEOUT (100 * MSEC)

static struct client_library library;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watcher {
	struct worker worker;
	bool is_started, was_notified;
	struct ibherald *client; /* NULL unless other threads may call ibherald_wake() on it */
	struct outage settings;
	bool is_dry_run;
} watcher;

static void forget_thread(void)
{
	pthread_mutex_init(&lock, NULL);
	watcher = (struct watcher){ 0 };
}

static void __attribute__((constructor)) prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, forget_thread);
}

/* This avoids stderr's lock, which a thread that is stuck waiting for the peer may hold. */
static void PRINTF_LIKE(1, 2) print_warning(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	dprintf(STDERR_FILENO, "ibherald: %s\n", text);
}

static bool must_stop(void)
{
	struct worker *w = &watcher.worker;

	monitor_lock(&w->monitor);

	bool stop = w->stop;

	monitor_unlock(&w->monitor);
	return stop;
}

static void stop_at_exit(void)
{
	pthread_mutex_lock(&lock);

	struct ibherald *client = watcher.client;

	watcher.client = NULL;
	pthread_mutex_unlock(&lock);
	if (!client)
		return;
	worker_ask_stop(&watcher.worker);
	library.wake(client);
	worker_stop(&watcher.worker, clock_mono() + EXIT_TIMEOUT);
}

static bool take_notification(void)
{
	pthread_mutex_lock(&lock);

	bool was_notified = watcher.was_notified;

	watcher.was_notified = false;
	pthread_mutex_unlock(&lock);
	return was_notified;
}

static void watch_new_peers(struct ibherald *client)
{
	/* A name that the library refuses, such as a LID that two subnets have, stays unknown. */
	for (const struct qp_peer *peer; (peer = pairs_take_new_peer());)
		library.watch(client, peer_name(peer));
}

static void review_peer(struct ibherald *client, struct qp_peer *peer)
{
	const char *name = peer_name(peer);
	struct outage outage = watcher.settings;

	outage.link_down_for = library.peer_down_ms(client, name, IBHERALD_LINK) * MSEC;
	outage.crashed_for = library.peer_down_ms(client, name, IBHERALD_CRASH) * MSEC;
	size_t count = pairs_pick(peer, retry_deadline_has_passed, &outage);

	if (!count)
		return;
	/* The message is printed first, as the program may exit on its first failed completion. */
	print_warning("%s %zu queue %s to %.*s: %s",
		      watcher.is_dry_run ? "dry run: would fail" : "failing", count,
		      plural(count, "pair", "pairs"), (int)strcspn(name, "@"), name,
		      peer_why_down(peer));
	if (!watcher.is_dry_run)
		pairs_fail_picked(peer);
}

/* Returns the time of the next review, or NEVER. */
static int64_t review_down_peers(struct ibherald *client)
{
	int64_t due = NEVER;

	for (struct qp_peer *peer = NULL; (peer = pairs_next_down_peer(peer));) {
		review_peer(client, peer);
		due = clock_mono() + REVIEW_INTERVAL;
	}
	return due;
}

static void take_event(struct ibherald_event *event)
{
	int error = library.event_error(event);

	/* An unreachable server is not reported. A refusal is, as it will not end by itself. */
	if (error && error != EHOSTUNREACH)
		print_warning("%s", library.event_field(event, "text"));
	if (library.event_peer(event))
		pairs_set_state(library.event_peer(event), library.event_state(event),
				library.event_field(event, "detail"));
	library.event_free(event);
}

/* Waits for an event, and takes all that have come. Returns false if the client cannot go on. */
static bool take_events(struct ibherald *client, int64_t deadline)
{
	struct ibherald_event *event;
	int rc = library.next(client, poll_timeout(deadline), &event);

	for (; rc > 0; rc = library.next(client, 0, &event))
		take_event(event);
	return rc == 0 || errno == ECANCELED || errno == EINTR;
}

static bool set_up(struct ibherald *client)
{
	watcher.settings.grace = grace_of_job((struct grace){ -1, -1 }, print_warning);
	watcher.settings.ignores_retries = variable_is_on("IBHERALD_IGNORE_RETRIES");
	watcher.is_dry_run = variable_is_on("IBHERALD_DRY_RUN");
	library.set_kinds(client, IBHERALD_MASK(IBHERALD_PEER) | IBHERALD_MASK(IBHERALD_LOST));
	if (library.add_server(client, NULL) < 0 && errno != EHOSTUNREACH)
		return false;
	watch_new_peers(client);
	if (!take_events(client, 0))
		return false;
	/*
	 * Exit handlers run in reverse order, and OpenSSL has registered its own by now, so the
	 * thread stops before OpenSSL is cleaned up.
	 */
	atexit(stop_at_exit);
	pthread_mutex_lock(&lock);
	watcher.client = client;
	pthread_mutex_unlock(&lock);
	return true;
}

/* Returns false if the client has failed. */
static bool follow(struct ibherald *client)
{
	int64_t batch_due = NEVER;

	while (!must_stop()) {
		if (take_notification() && batch_due == NEVER)
			batch_due = clock_mono() + BATCH_TIME;
		if (clock_mono() >= batch_due) {
			watch_new_peers(client);
			batch_due = NEVER;
		}
		int64_t review_due = review_down_peers(client);

		if (!take_events(client, MIN(batch_due, review_due)))
			return false;
	}
	return true;
}

static void *watch(void *arg UNUSED)
{
	const char *problem = client_library_load(&library);
	struct ibherald *client = problem ? NULL : library.new();
	bool is_set_up = client && set_up(client);

	/* The thread is joined at exit only if set_up() has succeeded. */
	if (!is_set_up)
		pthread_detach(pthread_self());
	if (!problem && !(is_set_up && follow(client)))
		problem = library.error(client);
	if (problem)
		print_warning("%s; queue pairs are not watched", problem);
	return NULL;
}

void watcher_notify(void)
{
	pthread_mutex_lock(&lock);
	watcher.was_notified = true;
	if (watcher.client)
		library.wake(watcher.client);
	if (!watcher.is_started)
		watcher.is_started = worker_start(&watcher.worker, "ibherald", watch, NULL) == 0;
	pthread_mutex_unlock(&lock);
}
