/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "client/lib/defaults.h"
#include "client/verbs/herald.h"
#include "client/verbs/pairs.h"
#include "client/verbs/watcher.h"
#include "common/util/text.h"
#include "common/util/worker.h"

/* A program connects to its peers in a burst, for which the server gets one request. */
#define BATCH_TIME (200 * MSEC)
#define LOOKUP_RETRY_TIME (10 * SEC)
#define EXIT_PATIENCE (100 * MSEC)

static struct herald herald;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watcher {
	struct worker worker;
	bool is_started, has_news;
	struct ibherald *client; /* once it may be woken */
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

/* Waits until @deadline at the most. */
static bool must_stop(int64_t deadline)
{
	struct worker *w = &watcher.worker;

	monitor_lock(&w->monitor);
	if (!w->stop && deadline)
		monitor_wait(&w->monitor, deadline);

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
	char peer[PEER_NAME_LEN];

	/* One that is refused, such as a LID that two subnets have, is as good as unknown. */
	while (pairs_take_new_peer(peer))
		herald.watch(client, peer);
}

/* The peer is forgotten, so that the next queue pair to it is judged by a fresh answer. */
static void fail_peer(struct ibherald *client, struct ibherald_event *event)
{
	const char *peer = herald.event_peer(event);
	size_t count = pairs_count(peer);

	/* The line comes first, as the program may exit on its first error. */
	if (count)
		say("failing %zu queue %s to %.*s: %s", count, plural(count, "pair", "pairs"),
		    (int)strcspn(peer, "@"), peer, herald.event_field(event, "detail"));
	pairs_fail(peer);
	herald.unwatch(client, peer);
}

/* Returns false if the client cannot go on. */
static bool take_event(struct ibherald *client, int64_t deadline)
{
	struct ibherald_event *event;
	int rc = herald.next(client, poll_timeout(deadline), &event);

	if (rc <= 0)
		return rc == 0 || errno == ECANCELED || errno == EINTR;

	int error = herald.event_error(event);

	/* A host with no server is left in peace, but a refusal will not mend by itself. */
	if (error && error != EHOSTUNREACH)
		say("%s", herald.event_field(event, "text"));
	if (herald.event_state(event) == IBHERALD_DOWN)
		fail_peer(client, event);
	herald.event_free(event);
	return true;
}

static bool set_up(struct ibherald *client)
{
	herald.set_kinds(client, IBHERALD_MASK(IBHERALD_PEER) | IBHERALD_MASK(IBHERALD_LOST));
	if (herald.set(client, "grace", grace_of_job()) < 0) {
		say("IBHERALD_GRACE=%s is not a time such as 0 or 30s; using " GRACE_DEFAULT,
		    grace_of_job());
		herald.set(client, "grace", GRACE_DEFAULT);
	}
	while (herald.add_server(client, NULL) < 0) {
		if (errno != EHOSTUNREACH || must_stop(clock_mono() + LOOKUP_RETRY_TIME))
			return false;
	}
	watch_new_peers(client);
	if (!take_event(client, 0))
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

	while (!must_stop(0)) {
		if (take_news() && batch_due == NEVER)
			batch_due = clock_mono() + BATCH_TIME;
		if (clock_mono() >= batch_due) {
			watch_new_peers(client);
			batch_due = NEVER;
		}
		if (!take_event(client, batch_due))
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
