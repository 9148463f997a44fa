/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/verbs/herald.h"
#include "client/verbs/patience.h"
#include "client/verbs/watcher.h"
#include "common/util/text.h"
#include "common/util/worker.h"

/* A program connects to its peers in a burst, for which the server gets one request. */
#define BATCH_TIME (200 * MSEC)
#define REVIEW_INTERVAL (100 * MSEC)
#define EXIT_PATIENCE (100 * MSEC)

static struct herald herald;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watcher {
	struct worker worker;
	bool is_started, has_news;
	struct ibherald *client; /* once it may be woken */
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

/* It goes past stdio, whose lock a thread that waits for the peer may hold. */
static void PRINTF_LIKE(1, 2) say(const char *format, ...)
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
	herald.wake(client);
	worker_stop(&watcher.worker, clock_mono() + EXIT_PATIENCE);
}

static bool take_news(void)
{
	pthread_mutex_lock(&lock);

	bool has_news = watcher.has_news;

	watcher.has_news = false;
	pthread_mutex_unlock(&lock);
	return has_news;
}

static void watch_new_peers(struct ibherald *client)
{
	/* One that is refused, such as a LID that two subnets have, is as good as unknown. */
	for (const struct peer *peer; (peer = pairs_take_new_peer());)
		herald.watch(client, peer_name(peer));
}

static void review_peer(struct ibherald *client, struct peer *peer)
{
	const char *name = peer_name(peer);
	struct outage outage = watcher.settings;

	outage.link_down_for = herald.peer_down_ms(client, name, IBHERALD_LINK) * MSEC;
	outage.crashed_for = herald.peer_down_ms(client, name, IBHERALD_CRASH) * MSEC;
	size_t count = pairs_pick(peer, patience_has_run_out, &outage);

	if (!count)
		return;
	/* The line comes first, as the program may exit on its first error. */
	say("%s %zu queue %s to %.*s: %s", watcher.is_dry_run ? "dry run: would fail" : "failing",
	    count, plural(count, "pair", "pairs"), (int)strcspn(name, "@"), name,
	    peer_why_down(peer));
	if (!watcher.is_dry_run)
		pairs_fail_picked(peer);
}

/* Returns when to do it again. */
static int64_t review_down_peers(struct ibherald *client)
{
	int64_t due = NEVER;

	for (struct peer *peer = NULL; (peer = pairs_next_down_peer(peer));) {
		review_peer(client, peer);
		due = clock_mono() + REVIEW_INTERVAL;
	}
	return due;
}

static void take_event(struct ibherald_event *event)
{
	int error = herald.event_error(event);

	/* A host with no server is left in peace, but a refusal will not mend by itself. */
	if (error && error != EHOSTUNREACH)
		say("%s", herald.event_field(event, "text"));
	if (herald.event_peer(event))
		pairs_set_state(herald.event_peer(event), herald.event_state(event),
				herald.event_field(event, "detail"));
	herald.event_free(event);
}

/* Waits for an event, and takes all that have come. Returns false if the client cannot go on. */
static bool take_events(struct ibherald *client, int64_t deadline)
{
	struct ibherald_event *event;
	int rc = herald.next(client, poll_timeout(deadline), &event);

	for (; rc > 0; rc = herald.next(client, 0, &event))
		take_event(event);
	return rc == 0 || errno == ECANCELED || errno == EINTR;
}

static bool set_up(struct ibherald *client)
{
	watcher.settings.grace = grace_of_job((struct grace){ -1, -1 }, say);
	watcher.settings.ignores_retries = variable_is_on("IBHERALD_IGNORE_RETRIES");
	watcher.is_dry_run = variable_is_on("IBHERALD_DRY_RUN");
	herald.set_kinds(client, IBHERALD_MASK(IBHERALD_PEER) | IBHERALD_MASK(IBHERALD_LOST));
	if (herald.add_server(client, NULL) < 0 && errno != EHOSTUNREACH)
		return false;
	watch_new_peers(client);
	if (!take_events(client, 0))
		return false;
	/* OpenSSL has its own handler by now, so the thread ends before OpenSSL does. */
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
		if (take_news() && batch_due == NEVER)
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
	const char *problem = herald_load(&herald);
	struct ibherald *client = problem ? NULL : herald.new();
	bool is_set_up = client && set_up(client);

	/* Only a thread that has set up is waited for at exit. */
	if (!is_set_up)
		pthread_detach(pthread_self());
	if (!problem && !(is_set_up && follow(client)))
		problem = herald.error(client);
	if (problem)
		say("%s; queue pairs are not watched", problem);
	return NULL;
}

void watcher_notify(void)
{
	pthread_mutex_lock(&lock);
	watcher.has_news = true;
	if (watcher.client)
		herald.wake(watcher.client);
	if (!watcher.is_started)
		watcher.is_started = worker_start(&watcher.worker, "ibherald", watch, NULL) == 0;
	pthread_mutex_unlock(&lock);
}
