/* SPDX-License-Identifier: BSD-2-Clause */
/* The client's life, its descriptor and its queue. */
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "client/lib/private.h"
#include "common/util/text.h"

int client_fail(struct ibherald *h, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vformat(h->error, sizeof(h->error), format, args);
	va_end(args);
	errno = error;
	return -1;
}

const char *ibherald_error(const struct ibherald *h)
{
	return h ? h->error : "out of memory or descriptors";
}

void client_wake(struct ibherald *h, bool awake)
{
	eventfd_t count;

	if (awake && !h->awake)
		eventfd_write(h->wake, 1);
	else if (!awake && h->awake)
		eventfd_read(h->wake, &count);
	h->awake = awake;
}

struct ibherald *ibherald_new(void)
{
	struct ibherald *h = calloc(1, sizeof(*h));
	struct epoll_event readable = { .events = EPOLLIN };

	if (!h)
		return NULL;
	STAILQ_INIT(&h->queue);
	TAILQ_INIT(&h->peers);
	TAILQ_INIT(&h->touched);
	TAILQ_INIT(&h->ports);
	h->fd = epoll_create1(EPOLL_CLOEXEC);
	h->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	h->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (h->fd < 0 || h->timer < 0 || h->wake < 0 ||
	    epoll_ctl(h->fd, EPOLL_CTL_ADD, h->timer, &readable) < 0 ||
	    epoll_ctl(h->fd, EPOLL_CTL_ADD, h->wake, &readable) < 0) {
		ibherald_free(h);
		return NULL;
	}
	/* So that a program which polls first is led to connect. */
	client_wake(h, true);
	return h;
}

static struct ibherald_event *shift(struct ibherald *h)
{
	struct ibherald_event *event = STAILQ_FIRST(&h->queue);

	if (event)
		STAILQ_REMOVE_HEAD(&h->queue, link);
	return event;
}

void ibherald_free(struct ibherald *h)
{
	int error = errno;

	if (!h)
		return;
	for (struct ibherald_event *event; (event = shift(h));)
		ibherald_event_free(event);
	for (size_t i = 0; i < h->server_count; i++)
		link_close(&h->servers[i].link);
	int fds[] = { h->fd, h->timer, h->wake };

	for (size_t i = 0; i < ARRAY_LEN(fds); i++) {
		if (fds[i] >= 0)
			close(fds[i]);
	}
	peers_free(h);
	SSL_CTX_free(h->tls);
	buffer_free(&h->query);
	free(h->token);

	free(h);
	errno = error;
}

int ibherald_fd(const struct ibherald *h)
{
	return h->fd;
}

static void work(struct ibherald *h)
{
	int64_t due = servers_run(h);
	/* Setting the timer also takes back an expiry that was not read. */
	struct itimerspec timer = { .it_value = to_timespec(due == NEVER ? 0 : MAX(due, 1)) };

	timerfd_settime(h->timer, TFD_TIMER_ABSTIME, &timer, NULL);
	h->work_due = false;
}

int ibherald_next(struct ibherald *h, int timeout_ms, struct ibherald_event **event)
{
	int64_t deadline = timeout_ms < 0 ? NEVER : clock_mono() + timeout_ms * MSEC;
	struct pollfd readable = { .fd = h->fd, .events = POLLIN };

	*event = NULL;
	if (client_need_server(h) < 0)
		return -1;
	h->started = true;
	for (;;) {
		if (STAILQ_EMPTY(&h->queue))
			work(h);
		if (h->dropped)
			return client_fail(
				h, ENOMEM,
				"out of memory: events were lost, and this client cannot go on");
		*event = shift(h);
		client_wake(h, h->work_due || !STAILQ_EMPTY(&h->queue));
		if (*event)
			return 1;
		if (clock_mono() >= deadline)
			return 0;
		if (poll(&readable, 1, poll_timeout(deadline)) < 0)
			return client_fail(h, errno, "%s", strerror(errno));
	}
}
