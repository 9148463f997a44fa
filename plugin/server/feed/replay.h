/* SPDX-License-Identifier: BSD-2-Clause */
/* Loads the feeds of streams from the journal, as jobs. */
#ifndef IBHERALD_PLUGIN_SERVER_FEED_REPLAY_H
#define IBHERALD_PLUGIN_SERVER_FEED_REPLAY_H

#include "plugin/server/feed/feed.h"
#include "plugin/server/feed/journal_jobs.h"

/*
 * Takes the content of @feed, and gives it back loaded just before calling @done
 * from the event loop, unless the job has been cancelled. Returns NULL without memory.
 */
struct journal_job *replay_load(struct journal_jobs *jobs, struct history *history,
				struct feed *feed, void (*done)(void *), void *arg);

#endif
