/* SPDX-License-Identifier: BSD-2-Clause */
/* The client as a program sees it. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/lib/bell.h"
#include "client/lib/fetch.h"
#include "client/lib/local.h"
#include "client/lib/servers.h"
#include "common/util/hostlist.h"
#include "common/util/text.h"

/* One call reads for this long what has come, unless an event turns up sooner. */
#define WORK_TIME (20 * MSEC)

struct ibherald {
	struct failure failure;
	struct client_options options;
	struct event_queue queue;
	struct peers peers;
	struct servers servers;
	struct local_links local;
	struct bell bell;
	pid_t owner;
	bool started; /* ibherald_next() has been called */
	bool work_due; /* a call has left something for ibherald_next() to do */
};

const char *ibherald_error(const struct ibherald *h)
{
	return h ? h->failure.text : "out of memory or descriptors";
}

static void ask_for_work(struct ibherald *h)
{
	h->work_due = true;
	bell_set_ready(&h->bell, true);
}

/*
 * A child shares its parent's descriptors, and would take its lines or leave it
 * spinning. But a program may set up a client and then become a daemon.
 */
static int check_owner(struct ibherald *h)
{
	if (h->owner == getpid())
		return 0;
	if (h->started && h->owner == getppid())
		return fail_with(
			&h->failure, ECHILD,
			"this client is the parent's; after fork(), free it and make another");
	if (bell_reopen(&h->bell) < 0)
		return fail_with(&h->failure, errno, "%s", strerror(errno));
	servers_disown(&h->servers);
	h->owner = getpid();
	ask_for_work(h);
	return 0;
}

struct ibherald *ibherald_new(void)
{
	struct ibherald *h = calloc(1, sizeof(*h));

	if (!h || bell_open(&h->bell) < 0) {
		free(h);
		return NULL;
	}
	h->owner = getpid();
	event_queue_init(&h->queue);
	peers_init(&h->peers, &h->queue, &h->options);
	own_ports_find(&h->options.own);
	servers_init(&h->servers, &h->options, &h->peers, h->bell.epoll_fd);
	/* A program that polls before its first ibherald_next() must be led to connect. */
	ask_for_work(h);
	return h;
}

void ibherald_free(struct ibherald *h)
{
	int error = errno;

	if (!h)
		return;
	servers_free(&h->servers);
	peers_free(&h->peers);
	local_links_free(&h->local);
	event_queue_free(&h->queue);
	options_free(&h->options);
	bell_close(&h->bell);
	free(h);
	errno = error;
}

int ibherald_fd(const struct ibherald *h)
{
	return h->bell.epoll_fd;
}

int ibherald_add_server(struct ibherald *h, const char *servers)
{
	if (check_owner(h) < 0)
		return -1;
	ask_for_work(h);
	return options_add_servers(&h->options, servers, &h->failure);
}

int ibherald_set(struct ibherald *h, const char *name, const char *value)
{
	if (!name || !value || h->started)
		return fail_with(
			&h->failure, EINVAL,
			"an option needs a name and a value, and is set before the first ibherald_next()");
	return options_set(&h->options, name, value, &h->failure);
}

int ibherald_set_kinds(struct ibherald *h, unsigned int kinds)
{
	if (check_owner(h) < 0)
		return -1;
	h->queue.kinds = kinds;
	ask_for_work(h);
	return 0;
}

/* One call of the program's, which may be for many peers. */
struct order {
	struct ibherald *client;
	unsigned int flags;
	void *data;
	bool is_list;
	int (*act)(const struct order *order, const char *name);
	int rc;
};

static int watch_one(const struct order *order, const char *name)
{
	struct ibherald *h = order->client;
	struct watched_peer *peer = watchlist_add(&h->peers.watchlist, name, &h->failure);

	if (!peer)
		return order->is_list && errno == EEXIST ? 0 : -1;
	if (peer->meanings[0].kind == TARGET_LID &&
	    verdict_on(&h->peers.grounds, peer).doubt == DOUBT_AMBIGUOUS) {
		watchlist_remove(&h->peers.watchlist, peer);
		return fail_with(
			&h->failure, ENOTUNIQ,
			"more than one subnet has the LID %s; write LID@GUID, with any port of the right one",
			name);
	}
	peer->any_port = order->flags & IBHERALD_ANY_PORT;
	peer->data = order->data;
	if (peer->near)
		own_ports_suggest(&h->options.own, peer->near);
	ask_for_work(h);
	return 0;
}

static int unwatch_one(const struct order *order, const char *name)
{
	struct ibherald *h = order->client;
	struct watched_peer *peer = watchlist_find(&h->peers.watchlist, name);

	if (!peer)
		return order->is_list ?
			       0 :
			       fail_with(&h->failure, ENOENT, "%.100s is not watched", name);
	/* The program may already have freed what the name stood for. */
	event_queue_drop_peer(&h->queue, peer->name);
	watchlist_remove(&h->peers.watchlist, peer);
	return 0;
}

static const char *visit_name(void *arg, const char *name)
{
	struct order *order = arg;

	order->rc = order->act(order, name);
	return order->rc < 0 ? order->client->failure.text : NULL;
}

static int carry_out(struct order order, const char *names)
{
	struct failure *failure = &order.client->failure;

	if (check_owner(order.client) < 0)
		return -1;
	order.is_list = names && strpbrk(names, ",[");
	if (!order.is_list)
		return order.act(&order, names ? names : "");
	char *copy = strdup(names), *rest = copy;

	if (!copy)
		return fail_with(failure, ENOMEM, "out of memory");
	for (const char *item; !order.rc && (item = text_item(&rest));) {
		const char *problem = is_hostlist(item) ?
					      hostlist_expand(item, visit_name, &order) :
					      visit_name(&order, item);

		if (problem && !order.rc)
			order.rc = fail_with(failure, EINVAL, "\"%.100s\" %s", item, problem);
	}
	free(copy);
	return order.rc;
}

int ibherald_watch_with(struct ibherald *h, const char *names, unsigned int flags, void *data)
{
	if (flags & ~(unsigned int)IBHERALD_ANY_PORT)
		return fail_with(&h->failure, EINVAL, "this library lacks one of those flags");
	return carry_out(
		(struct order){ .client = h, .flags = flags, .data = data, .act = watch_one },
		names);
}

int ibherald_watch(struct ibherald *h, const char *names)
{
	return ibherald_watch_with(h, names, 0, NULL);
}

int ibherald_unwatch(struct ibherald *h, const char *names)
{
	return carry_out((struct order){ .client = h, .act = unwatch_one }, names);
}

enum ibherald_state ibherald_peer_state(const struct ibherald *h, const char *name)
{
	const struct watched_peer *peer = watchlist_find(&h->peers.watchlist, name);

	return peer && h->owner == getpid() ? peers_state(&h->peers, peer) : IBHERALD_UNKNOWN;
}

long ibherald_peer_downs(const struct ibherald *h, const char *name)
{
	const struct watched_peer *peer = watchlist_find(&h->peers.watchlist, name);

	return peer ? (long)peer->downs : -1;
}

long ibherald_peer_down_ms(struct ibherald *h, const char *name, enum ibherald_cause cause)
{
	const struct watched_peer *peer = watchlist_find(&h->peers.watchlist, name);
	int64_t time = peer && h->owner == getpid() ? peers_down_time(&h->peers, peer, cause) : -1;

	return time < 0 ? -1 : (long)MIN(time / MSEC, LONG_MAX);
}

void ibherald_wake(struct ibherald *h)
{
	if (h->owner == getpid())
		bell_wake(&h->bell);
}

static int fail_if_woken(struct ibherald *h)
{
	return bell_take_wake(&h->bell) ? fail_with(&h->failure, ECANCELED, "it was woken") : 0;
}

char *ibherald_fetch(struct ibherald *h, const char *target, int timeout_ms)
{
	if (!target || *target != '/' || strpbrk(target, " \r\n")) {
		fail_with(&h->failure, EINVAL, "a route begins with / and holds no spaces");
		return NULL;
	}
	if (check_owner(h) < 0 || options_complete(&h->options, &h->failure) < 0)
		return NULL;
	char *text =
		fetch(&(struct fetching){ &h->options, timeout_ms, h->bell.wake_fd, &h->failure },
		      target);
	int error = errno;

	if (!text && fail_if_woken(h) == 0)
		errno = error;
	return text;
}

/* Returns whether anything was sent or read, in which case more may be waiting. */
static bool work(struct ibherald *h)
{
	int64_t due = servers_run(&h->servers);

	/* What is unread may be the up that comes in time. */
	if (!h->servers.has_progressed)
		peers_run_timers(&h->peers);
	if (h->queue.kinds & IBHERALD_MASK(IBHERALD_LOCAL)) {
		int64_t local_due = local_links_poll(&h->local, &h->queue);

		due = MIN(due, local_due);
	}
	bell_set_timer(&h->bell, MIN(due, h->peers.due_at));
	h->work_due = false;
	return h->servers.has_progressed;
}

static void work_for_an_event(struct ibherald *h)
{
	int64_t deadline = clock_mono() + WORK_TIME;
	bool may_have_more = true;

	while (may_have_more && event_queue_is_empty(&h->queue))
		may_have_more = work(h) && clock_mono() < deadline;
}

int ibherald_next(struct ibherald *h, int timeout_ms, struct ibherald_event **event)
{
	struct pollfd readable = { .fd = h->bell.epoll_fd, .events = POLLIN };
	int64_t deadline = deadline_after(timeout_ms);

	*event = NULL;
	if (check_owner(h) < 0 || options_complete(&h->options, &h->failure) < 0)
		return -1;
	h->started = true;
	while (fail_if_woken(h) == 0) {
		work_for_an_event(h);
		if (h->queue.broken)
			return fail_with(
				&h->failure, ENOMEM,
				"out of memory: events were lost, and this client cannot go on");
		*event = event_queue_take(&h->queue);
		bell_set_ready(&h->bell, h->work_due || !event_queue_is_empty(&h->queue));
		if (*event)
			return 1;
		if (clock_mono() >= deadline)
			return 0;
		if (poll(&readable, 1, poll_timeout(deadline)) < 0)
			return fail_with(&h->failure, errno, "%s", strerror(errno));
	}
	return -1;
}
