/* SPDX-License-Identifier: BSD-2-Clause */
/* The answers that need a pass over the journal. They are written on a worker thread. */
#ifndef IBHERALD_PLUGIN_SERVER_API_SEARCH_H
#define IBHERALD_PLUGIN_SERVER_API_SEARCH_H

#include "plugin/server/api/parameters.h"
#include "plugin/server/engine_input.h"
#include "plugin/server/feed/history.h"
#include "plugin/server/feed/journal_jobs.h"
#include "plugin/server/http/conn.h"

enum search_kind {
	SEARCH_EVENTS,
	SEARCH_FAULTS,
	SEARCH_INCIDENTS,
	SEARCH_REPORT,
	SEARCH_WHY,
	SEARCH_PATH,
	SEARCH_ROUTES,
	SEARCH_CONGESTION,
};

struct searches {
	struct history *history;
	const struct engine_input *engine;
	/* /v1/why has its own thread, as it may wait for a name lookup or a host's kernel. */
	struct journal_jobs *jobs, *why_jobs;
	size_t count; /* searches that are queued or running */
};

/* Takes over the filters and the question in @parameters. */
void search_open(struct searches *set, struct conn *c, enum search_kind kind,
		 struct parameters *parameters);

#endif
