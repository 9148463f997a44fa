/* SPDX-License-Identifier: BSD-2-Clause */
/* The answers for a span of time, which come from the whole journal folded into faults. */
#ifndef IBHERALD_SERVER_API_RECORD_H
#define IBHERALD_SERVER_API_RECORD_H

#include "common/journal/excerpt.h"
#include "plugin/server/feed/history.h"

#define RECORD_FAULTS_MAX 20000

/* Both block for as long as the disk does. This one returns false if there are too many faults. */
bool record_write_faults(struct history *h, const struct excerpt_query *query, struct buffer *out);
void record_write_report(struct history *h, const struct excerpt_query *query, struct buffer *out);

#endif
