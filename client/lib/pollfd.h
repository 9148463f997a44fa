/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The epoll descriptor that a program polls. It watches the servers' sockets, a timer, an eventfd
 * for pending work and an eventfd for ibherald_wake().
 */
#ifndef IBHERALD_CLIENT_LIB_POLLFD_H
#define IBHERALD_CLIENT_LIB_POLLFD_H

#include "common/util/base.h"

struct pollfd_set {
	int epoll_fd, timer_fd, ready_fd, wake_fd;
	bool is_ready; /* @ready_fd is readable */
};

/*
 * These two return -1 and errno on failure. pollfd_set_reopen() gives a forked child descriptors of
 * its own, and keeps the number of @epoll_fd.
 */
int pollfd_set_open(struct pollfd_set *set);
int pollfd_set_reopen(struct pollfd_set *set);
void pollfd_set_close(struct pollfd_set *set);

void pollfd_set_mark_ready(struct pollfd_set *set, bool is_ready);
void pollfd_set_arm_timer(struct pollfd_set *set, int64_t due);
/* Any thread or signal handler may call this. */
void pollfd_set_wake(struct pollfd_set *set);
bool pollfd_set_take_wake(struct pollfd_set *set);

#endif
