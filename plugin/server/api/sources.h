/* SPDX-License-Identifier: BSD-2-Clause */
/* The parts of the server that the routes answer from. */
#ifndef IBHERALD_PLUGIN_SERVER_API_SOURCES_H
#define IBHERALD_PLUGIN_SERVER_API_SOURCES_H

#include "plugin/server/api/search.h"
#include "plugin/server/api/stream.h"
#include "plugin/server/filter_check.h"
#include "plugin/server/http/listener.h"
#include "plugin/server/push/subscribers.h"

struct route_sources {
	const struct engine_input *engine;
	const struct history *history;
	const struct conns *conns;
	const struct listeners *listeners;
	const struct subscribers *subscribers;
	const struct filter_check *filter_check;
	struct streams *streams;
	struct searches *searches;
	/* The hosts whose kernel has not answered. Counting visits every port, so it is cached. */
	size_t hosts_unheard;
	int64_t recount_at;
	bool was_inspected; /* at that count */
	const char *settings_problem; /* why the server refused the newest settings, or "" */
};

/* What keeps the configuration's files from being in force, or "". */
static inline const char *config_problem(const struct route_sources *s)
{
	const char *engines = s->engine->health.config_problem;

	return *engines ? engines : s->settings_problem;
}

#endif
