/* SPDX-License-Identifier: BSD-2-Clause */
/* What the fabric would be without some cables and switches, given what is out already. */
#ifndef IBHERALD_COMMON_ASK_WHAT_IF_H
#define IBHERALD_COMMON_ASK_WHAT_IF_H

#include "common/ask/targets.h"

/* The object of "ibherald impact --json". @store must have every port and link. */
json_t *what_if_answer(const struct store *store, const struct targets *targets, uint64_t master);

#endif
