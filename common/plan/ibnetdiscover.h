/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads saved output of ibnetdiscover: plain, grouped with -g, or as a list of ports with -p. */
#ifndef IBHERALD_COMMON_PLAN_IBNETDISCOVER_H
#define IBHERALD_COMMON_PLAN_IBNETDISCOVER_H

#include "common/plan/planned.h"

/* A line of any other kind, such as a shell's prompt or a warning, is passed over. */
int ibnetdiscover_read(struct reading *r, const char *text, size_t len);

#endif
