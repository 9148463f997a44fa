/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the addresses, the names and the time in a line that somebody has pasted. */
#ifndef IBHERALD_CMD_CLUES_H
#define IBHERALD_CMD_CLUES_H

#include "client/cmd/targets.h"
#include "client/cmd/times.h"

/* Adds what may be targets. Its first time goes to @when, which is otherwise left as it is. */
void clues_take(const char *line, struct targets *targets, const struct atlas *atlas,
		struct when *when);

#endif
