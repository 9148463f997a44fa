/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares a fabric with ibnetdiscover's output, which is taken to have the whole of it. */
#ifndef IBHERALD_COMMON_PLAN_COMPARE_GUIDS_H
#define IBHERALD_COMMON_PLAN_COMPARE_GUIDS_H

#include "common/plan/comparison.h"

/* Returns -1 without memory, and has then told nothing. */
int compare_guids(struct comparison *c);

#endif
