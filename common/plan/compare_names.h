/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares a fabric with a table of cables by name, which may cover only a part of it. */
#ifndef IBHERALD_COMMON_PLAN_COMPARE_NAMES_H
#define IBHERALD_COMMON_PLAN_COMPARE_NAMES_H

#include "common/plan/comparison.h"

/* Returns -1 without memory, and has then told nothing. */
int compare_names(struct comparison *c);

#endif
