/* SPDX-License-Identifier: BSD-2-Clause */
/* The helper's output: a line of JSON for each finding. */
#ifndef IBHERALD_PLUGIN_DOCTOR_OUTPUT_H
#define IBHERALD_PLUGIN_DOCTOR_OUTPUT_H

#include <stdio.h>

#include "common/ipc/doctor_finding.h"

/* Takes over @line. */
static inline void print_finding(json_t *line)
{
	json_dumpf(line, stdout, JSON_COMPACT);
	putchar('\n');
	fflush(stdout);
	json_decref(line);
}

#endif
