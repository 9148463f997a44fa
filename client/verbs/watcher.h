/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread that follows the servers, and fails the queue pairs of a peer that is down. */
#ifndef IBHERALD_CLIENT_VERBS_WATCHER_H
#define IBHERALD_CLIENT_VERBS_WATCHER_H

/* Says that a queue pair needs it. The first call starts the thread, and none waits for it. */
void watcher_notify(void);

#endif
