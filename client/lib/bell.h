/* SPDX-License-Identifier: BSD-2-Clause */
/* The descriptor that a program polls. It watches the servers' sockets, and three of its own. */
#ifndef IBHERALD_CLIENT_LIB_BELL_H
#define IBHERALD_CLIENT_LIB_BELL_H

#include "common/util/base.h"

struct bell {
	int epoll_fd, timer_fd, ready_fd, wake_fd;
	bool is_ready; /* @ready_fd is readable */
};

/* These two return -1 and errno on failure. The second gives a forked child a bell of its own. */
int bell_open(struct bell *b);
int bell_reopen(struct bell *b);
void bell_close(struct bell *b);

void bell_set_ready(struct bell *b, bool is_ready);
void bell_set_timer(struct bell *b, int64_t due);
/* Any thread or signal handler may call this. */
void bell_wake(struct bell *b);
bool bell_take_wake(struct bell *b);

#endif
