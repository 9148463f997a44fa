/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The answer to /v1/events. It brings one subscriber up to date, a slice at a
 * time and no faster than it reads, and then leaves it to the dispatcher.
 */
#ifndef IBHERALD_SERVER_API_STREAM_H
#define IBHERALD_SERVER_API_STREAM_H

#include "plugin/server/api/parameters.h"
#include "plugin/server/feed/replay.h"
#include "plugin/server/http/answer.h"
#include "plugin/server/news.h"

struct streams {
	struct history *history;
	struct dispatcher *dispatcher;
	const struct news *news;
	struct jobs *replays;

	size_t replaying; /* from the journal */
};

/* Takes over the filter in @parameters. */
void stream_open(struct streams *set, struct answer answer, struct parameters *parameters);
/* Ends the streams that have had everything. Returns how many others are left. */
size_t streams_end(struct streams *set);

#endif
