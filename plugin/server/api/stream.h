/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The answer to /v1/events. It brings one subscriber up to date, a slice at a
 * time and no faster than it reads, and then leaves it to the dispatcher.
 */
#ifndef IBHERALD_PLUGIN_SERVER_API_STREAM_H
#define IBHERALD_PLUGIN_SERVER_API_STREAM_H

#include "plugin/server/api/parameters.h"
#include "plugin/server/engine_input.h"
#include "plugin/server/feed/replay.h"
#include "plugin/server/http/answer.h"

struct streams {
	struct history *history;
	struct dispatcher *dispatcher;
	const struct engine_input *engine;
	struct journal_jobs *replays;

	size_t replaying; /* from the journal */
};

/* Takes over the filter in @parameters. */
void stream_open(struct streams *set, struct answer answer, struct parameters *parameters);
/* Ends the streams that are up to date. Returns how many streams are left. */
size_t streams_end(struct streams *set);

#endif
