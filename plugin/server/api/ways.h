/* SPDX-License-Identifier: BSD-2-Clause */
/* The answer to /v1/routes. */
#ifndef IBHERALD_PLUGIN_SERVER_API_WAYS_H
#define IBHERALD_PLUGIN_SERVER_API_WAYS_H

#include "common/ask/snapshot.h"
#include "plugin/server/feed/history.h"

/* After a change, a question about now waits this long for the tables to be read again. */
#define FRESH_TABLES_WAIT (3 * SEC)

/* It may block for long. */
json_t *ways_answer(struct history *h, const struct filter *ports,
		    const struct routes_query *query);
/* Waits a moment if the tables are being read again, and @deadline allows. Returns whether it has.
 */
bool ways_await_tables(struct history *h, int64_t deadline);

#endif
