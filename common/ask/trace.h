/* SPDX-License-Identifier: BSD-2-Clause */
/* Traces the routes between two hosts, for each rail, there and back. This is the answer of
 * /v1/path. */
#ifndef IBHERALD_COMMON_ASK_TRACE_H
#define IBHERALD_COMMON_ASK_TRACE_H

#include "common/ask/analysis.h"

/* One of the two hosts, as a question about it alone. */
struct trace_end {
	struct analysis analysis;
	uint16_t lid; /* if it was named by one of the LIDs of its port; or 0 */
};

/* Returns false with the cause in @problem. The caller frees @end->analysis in either case. */
bool trace_find_end(struct trace_end *end, struct snapshot *snapshot, const struct buffer *text,
		    struct buffer *problem);
/* It loads the links that it needs into the snapshot of the ends. */
json_t *trace_answer(const struct trace_end ends[2], const struct route_map *map);

#endif
