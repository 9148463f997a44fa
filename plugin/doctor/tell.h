/* SPDX-License-Identifier: BSD-2-Clause */
/* The helper's output: a line of JSON for each finding. */
#ifndef IBHERALD_DOCTOR_TELL_H
#define IBHERALD_DOCTOR_TELL_H

#include <stdio.h>

#include "common/model/finding.h"

/* Takes over @line. */
static inline void tell(json_t *line)
{
	json_dumpf(line, stdout, JSON_COMPACT);
	putchar('\n');
	fflush(stdout);
	json_decref(line);
}

#endif
