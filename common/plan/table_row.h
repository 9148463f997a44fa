/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes a cable of the cells in one row of a table. */
#ifndef IBHERALD_COMMON_PLAN_TABLE_ROW_H
#define IBHERALD_COMMON_PLAN_TABLE_ROW_H

#include "common/plan/headings.h"

/* A row that has nothing for one of its ends is a note or a spare port, and is passed over. */
int table_row_read(struct reading *r, const struct columns *columns, const char *const *cells,
		   size_t count);

#endif
