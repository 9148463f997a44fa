/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the addresses, the names and the time in a line that somebody has pasted. */
#ifndef IBHERALD_COMMON_ASK_LOG_LINE_H
#define IBHERALD_COMMON_ASK_LOG_LINE_H

#include "common/ask/rails.h"
#include "common/ask/targets.h"
#include "common/ask/times.h"

struct log_line {
	struct when when; /* the first time in the line, if there is one */
	struct buffer unparsed_time; /* the first time in the line that is not understood */
	/* A sentence on the first directed route that cannot be followed. */
	struct buffer route_problem;
	bool lacks_peer; /* the line mentions a peer, but does not name it */
};

/* Finds the targets and their rails. The caller frees the buffers of what it returns. */
struct log_line log_line_read(const char *line, struct targets *targets, struct rails *rails,
			      struct snapshot *snapshot);

#endif
