/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the addresses, the names and the time in a line that somebody has pasted. */
#ifndef IBHERALD_CMD_CLUES_H
#define IBHERALD_CMD_CLUES_H

#include "client/cmd/rails.h"
#include "client/cmd/targets.h"
#include "client/cmd/times.h"

struct clues {
	struct when when; /* its first time, if it has one */
	struct buffer strange_time; /* the first that is not understood */
	struct buffer lost_route; /* a sentence on the first that cannot be followed */
	bool lacks_peer; /* it speaks of one, and does not name it */
};

/* Finds the targets and their rails. The caller frees the buffers of what it returns. */
struct clues clues_take(const char *line, struct targets *targets, struct rails *rails,
			struct atlas *atlas);

#endif
