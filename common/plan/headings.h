/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the columns of a table of cables by their headings. */
#ifndef IBHERALD_COMMON_PLAN_HEADINGS_H
#define IBHERALD_COMMON_PLAN_HEADINGS_H

#include "common/plan/planned.h"

#define COLUMNS_MAX 256

enum column_role { COLUMN_NAME, COLUMN_ADAPTER, COLUMN_PORT, COLUMN_ROLES };

/* For each end of a cable, the number of the column that has each role, or -1. */
struct columns {
	int of[2][COLUMN_ROLES];
};

/*
 * Returns 1 and fills in @columns if @cells are the headings of such a table, 0 if they are not,
 * and -1 if they can be read in more than one way.
 */
int headings_find(struct reading *r, const char *const *cells, size_t count,
		  struct columns *columns);

#endif
