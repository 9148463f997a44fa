/* SPDX-License-Identifier: BSD-2-Clause */
/* The answers to /v1/why and /v1/path, which are questions about a snapshot of this server. */
#ifndef IBHERALD_PLUGIN_SERVER_API_WHY_H
#define IBHERALD_PLUGIN_SERVER_API_WHY_H

#include "plugin/server/api/parameters.h"
#include "plugin/server/feed/history.h"

/* Appends the answer to @out, or what is wrong with @query to @refusal. It may block for long. */
void why_write(struct history *h, const struct why_query *query, struct buffer *out,
	       struct buffer *refusal);
void path_write(struct history *h, const struct why_query *query, struct buffer *out,
		struct buffer *refusal);

#endif
