/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the journal for streams on a thread, at a limited rate. */
#ifndef IBHERALD_SERVER_FEED_REPLAY_H
#define IBHERALD_SERVER_FEED_REPLAY_H

#include <event2/event.h>

#include "plugin/server/feed/feed.h"

struct replays;
struct replay_job;

/* There is one such thread, for the life of the process. Returns NULL if it cannot be started. */
struct replays *replays_start(struct event_base *base, struct history *history);
/*
 * Takes the content of @feed, and gives it back loaded just before calling
 * @done from the event loop. Returns NULL without memory.
 */
struct replay_job *replay_load(struct replays *r, struct feed *feed, void (*done)(void *),
			       void *arg);
/* The feed is not given back, and @done is not called. */
void replay_cancel(struct replays *r, struct replay_job *job);

#endif
