/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread that follows the servers, and fails the queue pairs of a peer that is down. */
#ifndef IBHERALD_CLIENT_VERBS_WATCHER_H
#define IBHERALD_CLIENT_VERBS_WATCHER_H

/* Tells the thread that a queue pair was added. The first call starts it; no call waits for it. */
void watcher_notify(void);

#endif
