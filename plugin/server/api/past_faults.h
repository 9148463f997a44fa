/* SPDX-License-Identifier: BSD-2-Clause */
/* The answers about a span of time. Each replays the whole journal into a fault record. */
#ifndef IBHERALD_PLUGIN_SERVER_API_PAST_FAULTS_H
#define IBHERALD_PLUGIN_SERVER_API_PAST_FAULTS_H

#include "common/journal/excerpt.h"
#include "plugin/server/feed/history.h"

#define RECORD_FAULTS_MAX 20000

/* All three block on the disk. The first returns false if over RECORD_FAULTS_MAX faults match. */
bool past_write_faults(struct history *h, const struct excerpt_query *query, struct buffer *out);
void past_write_incidents(struct history *h, const struct excerpt_query *query, size_t limit,
			  struct buffer *out);
void past_write_report(struct history *h, const struct excerpt_query *query, struct buffer *out);

#endif
