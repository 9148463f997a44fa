/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "client/lib/pollfd.h"

int pollfd_set_open(struct pollfd_set *set)
{
	struct epoll_event readable = { .events = EPOLLIN };

	*set = (struct pollfd_set){
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
		.ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	int fds[] = { set->timer_fd, set->ready_fd, set->wake_fd };

	for (size_t i = 0; i < ARRAY_LEN(fds); i++) {
		if (set->epoll_fd < 0 || fds[i] < 0 ||
		    epoll_ctl(set->epoll_fd, EPOLL_CTL_ADD, fds[i], &readable) < 0) {
			pollfd_set_close(set);
			return -1;
		}
	}
	return 0;
}

int pollfd_set_reopen(struct pollfd_set *set)
{
	struct pollfd_set fresh;

	if (pollfd_set_open(&fresh) < 0)
		return -1;
	/* The program may have kept the descriptor's number. */
	if (dup3(fresh.epoll_fd, set->epoll_fd, O_CLOEXEC) < 0) {
		pollfd_set_close(&fresh);
		return -1;
	}
	close(fresh.epoll_fd);
	fresh.epoll_fd = set->epoll_fd;
	set->epoll_fd = -1;
	pollfd_set_close(set);
	*set = fresh;
	return 0;
}

void pollfd_set_close(struct pollfd_set *set)
{
	close_fd(&set->epoll_fd);
	close_fd(&set->timer_fd);
	close_fd(&set->ready_fd);
	close_fd(&set->wake_fd);
}

void pollfd_set_mark_ready(struct pollfd_set *set, bool is_ready)
{
	eventfd_t count;

	if (is_ready && !set->is_ready)
		eventfd_write(set->ready_fd, 1);
	else if (!is_ready && set->is_ready)
		eventfd_read(set->ready_fd, &count);
	set->is_ready = is_ready;
}

void pollfd_set_arm_timer(struct pollfd_set *set, int64_t due)
{
	/*
	 * A time of 0 stops the timer. Setting the timer also clears an expiry that was not read.
	 */
	struct itimerspec timer = { .it_value = to_timespec(due == NEVER ? 0 : MAX(due, 1)) };

	timerfd_settime(set->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

void pollfd_set_wake(struct pollfd_set *set)
{
	int error = errno;

	eventfd_write(set->wake_fd, 1);
	errno = error;
}

bool pollfd_set_take_wake(struct pollfd_set *set)
{
	eventfd_t count;

	return eventfd_read(set->wake_fd, &count) == 0;
}
