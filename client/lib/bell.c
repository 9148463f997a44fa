/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "client/lib/bell.h"

int bell_open(struct bell *b)
{
	struct epoll_event readable = { .events = EPOLLIN };

	*b = (struct bell){
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
		.ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	int fds[] = { b->timer_fd, b->ready_fd, b->wake_fd };

	for (size_t i = 0; i < ARRAY_LEN(fds); i++) {
		if (b->epoll_fd < 0 || fds[i] < 0 ||
		    epoll_ctl(b->epoll_fd, EPOLL_CTL_ADD, fds[i], &readable) < 0) {
			bell_close(b);
			return -1;
		}
	}
	return 0;
}

int bell_reopen(struct bell *b)
{
	struct bell fresh;

	if (bell_open(&fresh) < 0)
		return -1;
	/* The program may have kept the descriptor's number. */
	if (dup3(fresh.epoll_fd, b->epoll_fd, O_CLOEXEC) < 0) {
		bell_close(&fresh);
		return -1;
	}
	close(fresh.epoll_fd);
	fresh.epoll_fd = b->epoll_fd;
	b->epoll_fd = -1;
	bell_close(b);
	*b = fresh;
	return 0;
}

void bell_close(struct bell *b)
{
	close_fd(&b->epoll_fd);
	close_fd(&b->timer_fd);
	close_fd(&b->ready_fd);
	close_fd(&b->wake_fd);
}

void bell_set_ready(struct bell *b, bool is_ready)
{
	eventfd_t count;

	if (is_ready && !b->is_ready)
		eventfd_write(b->ready_fd, 1);
	else if (!is_ready && b->is_ready)
		eventfd_read(b->ready_fd, &count);
	b->is_ready = is_ready;
}

void bell_set_timer(struct bell *b, int64_t due)
{
	/* A time of 0 stops the timer. Setting it also takes back an expiry that was not read. */
	struct itimerspec timer = { .it_value = to_timespec(due == NEVER ? 0 : MAX(due, 1)) };

	timerfd_settime(b->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

void bell_wake(struct bell *b)
{
	int error = errno;

	eventfd_write(b->wake_fd, 1);
	errno = error;
}

bool bell_take_wake(struct bell *b)
{
	eventfd_t count;

	return eventfd_read(b->wake_fd, &count) == 0;
}
