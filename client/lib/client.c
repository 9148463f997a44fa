/* SPDX-License-Identifier: BSD-2-Clause */
/* The client as a program sees it: its calls, and the descriptor that it polls. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "client/lib/fetch.h"
#include "client/lib/servers.h"

struct ibherald {
	struct failure failure;
	struct client_options options;
	struct session session;
	struct servers servers;
	bool started; /* ibherald_next() has been called */

	/* The program polls @epoll_fd, which watches the servers' sockets and the other two. */
	int epoll_fd, timer_fd, ready_fd;
	bool ready; /* @ready_fd is readable */
	bool work_due; /* a call has left something for ibherald_next() to do */
};

const char *ibherald_error(const struct ibherald *h)
{
	return h ? h->failure.text : "out of memory or descriptors";
}

static void set_ready(struct ibherald *h, bool ready)
{
	eventfd_t count;

	if (ready && !h->ready)
		eventfd_write(h->ready_fd, 1);
	else if (!ready && h->ready)
		eventfd_read(h->ready_fd, &count);
	h->ready = ready;
}

static void ask_for_work(struct ibherald *h)
{
	h->work_due = true;
	set_ready(h, true);
}

struct ibherald *ibherald_new(void)
{
	struct ibherald *h = calloc(1, sizeof(*h));
	struct epoll_event readable = { .events = EPOLLIN };

	if (!h)
		return NULL;
	h->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	h->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	h->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	session_init(&h->session, &h->options);
	servers_init(&h->servers, &h->options, &h->session, h->epoll_fd);
	if (h->epoll_fd < 0 || h->timer_fd < 0 || h->ready_fd < 0 ||
	    epoll_ctl(h->epoll_fd, EPOLL_CTL_ADD, h->timer_fd, &readable) < 0 ||
	    epoll_ctl(h->epoll_fd, EPOLL_CTL_ADD, h->ready_fd, &readable) < 0) {
		ibherald_free(h);
		return NULL;
	}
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
	session_free(&h->session);
	options_free(&h->options);
	close_fd(&h->epoll_fd);
	close_fd(&h->timer_fd);
	close_fd(&h->ready_fd);
	free(h);
	errno = error;
}

int ibherald_fd(const struct ibherald *h)
{
	return h->epoll_fd;
}

int ibherald_add_server(struct ibherald *h, const char *servers)
{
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

int ibherald_watch(struct ibherald *h, const char *name)
{
	if (watchlist_add(&h->session.watchlist, name, &h->failure) < 0)
		return -1;
	ask_for_work(h);
	return 0;
}

int ibherald_unwatch(struct ibherald *h, const char *name)
{
	struct watched_peer *peer = watchlist_find(&h->session.watchlist, name);

	if (!peer)
		return fail_with(&h->failure, ENOENT, "%.100s is not watched", name ? name : "");
	/* The program may already have freed what the name stood for. */
	event_queue_drop_peer(&h->session.queue, peer->name);
	watchlist_remove(&h->session.watchlist, peer);
	return 0;
}

enum ibherald_state ibherald_peer_state(const struct ibherald *h, const char *name)
{
	const struct watched_peer *peer = watchlist_find(&h->session.watchlist, name);

	/* With no server a failure is still remembered, but nothing can be called up. */
	if (!peer || (h->session.lost && peer->told == IBHERALD_UP))
		return IBHERALD_UNKNOWN;
	return peer->told;
}

char *ibherald_fetch(struct ibherald *h, const char *target, int timeout_ms)
{
	if (!target || *target != '/' || strpbrk(target, " \r\n")) {
		fail_with(&h->failure, EINVAL, "a route begins with / and holds no spaces");
		return NULL;
	}
	if (options_complete(&h->options, &h->failure) < 0)
		return NULL;
	return fetch(&h->options, target, timeout_ms, &h->failure);
}

static void work(struct ibherald *h)
{
	int64_t due = servers_run(&h->servers);
	/* A time of 0 stops the timer. Setting it also takes back an expiry that was not read. */
	struct itimerspec timer = { .it_value = to_timespec(due == NEVER ? 0 : MAX(due, 1)) };

	timerfd_settime(h->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
	h->work_due = false;
}

int ibherald_next(struct ibherald *h, int timeout_ms, struct ibherald_event **event)
{
	struct pollfd readable = { .fd = h->epoll_fd, .events = POLLIN };
	struct event_queue *queue = &h->session.queue;
	int64_t deadline = deadline_after(timeout_ms);

	*event = NULL;
	if (options_complete(&h->options, &h->failure) < 0)
		return -1;
	h->started = true;
	for (;;) {
		if (event_queue_is_empty(queue))
			work(h);
		if (queue->broken)
			return fail_with(
				&h->failure, ENOMEM,
				"out of memory: events were lost, and this client cannot go on");
		*event = event_queue_take(queue);
		set_ready(h, h->work_due || !event_queue_is_empty(queue));
		if (*event)
			return 1;
		if (clock_mono() >= deadline)
			return 0;
		if (poll(&readable, 1, poll_timeout(deadline)) < 0)
			return fail_with(&h->failure, errno, "%s", strerror(errno));
	}
}
