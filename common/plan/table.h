/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a table of cables, as a CSV or NDT file, with libcsv. */
#ifndef IBHERALD_COMMON_PLAN_TABLE_H
#define IBHERALD_COMMON_PLAN_TABLE_H

#include "common/plan/planned.h"

/* Sets the plan's format to FORMAT_TABLE if @text has such headings, and else leaves it empty. */
int table_read(struct reading *r, const char *text, size_t len);

#endif
