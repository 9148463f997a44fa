/* SPDX-License-Identifier: BSD-2-Clause */
/* The parts of the server that the routes answer from. */
#ifndef IBHERALD_SERVER_API_SOURCES_H
#define IBHERALD_SERVER_API_SOURCES_H

#include "plugin/server/api/stream.h"
#include "plugin/server/http/listener.h"
#include "plugin/server/push/subscribers.h"
#include "plugin/server/api/search.h"
#include "plugin/server/audit.h"

struct sources {
	const struct news *news;
	const struct history *history;
	const struct conns *conns;
	const struct listeners *listeners;
	const struct subscribers *subscribers;
	const struct audit *audit;
	struct streams *streams;
	struct searches *searches;
	/* Counting them takes a look at every port, so the count serves for a while. */
	size_t hosts_unheard;
	int64_t recount_at;
	const char *settings_problem; /* why the server refused the newest settings, or "" */
};

/* What keeps the configuration's files from being in force, or "". */
static inline const char *config_problem(const struct sources *s)
{
	const char *engines = s->news->health.config_problem;

	return *engines ? engines : s->settings_problem;
}

#endif
