/* SPDX-License-Identifier: BSD-2-Clause */
/* The answer to /v1/history, which takes a pass over the journal. */
#ifndef IBHERALD_SERVER_API_SEARCH_H
#define IBHERALD_SERVER_API_SEARCH_H

#include "plugin/server/api/parameters.h"
#include "plugin/server/feed/history.h"
#include "plugin/server/feed/jobs.h"
#include "plugin/server/http/conn.h"

enum search_kind { SEARCH_EVENTS, SEARCH_FAULTS, SEARCH_REPORT };

struct searches {
	struct history *history;
	struct jobs *jobs;
	size_t count; /* those that wait or run */
};

/* Takes over the filters in @parameters. */
void search_open(struct searches *set, struct conn *c, enum search_kind kind,
		 struct parameters *parameters);

#endif
