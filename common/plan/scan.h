/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes the pieces of a line one after another. Each function passes over spaces first, and moves
 * *@at only if it returns true.
 */
#ifndef IBHERALD_COMMON_PLAN_SCAN_H
#define IBHERALD_COMMON_PLAN_SCAN_H

#include "common/util/base.h"

/* Letter case does not matter. */
bool scan_word(const char **at, const char *word);
/* Takes a decimal number of at most five digits. */
bool scan_number(const char **at, unsigned int *number);

#endif
