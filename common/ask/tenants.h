/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds two of the targets that cannot talk to each other, as they share no partition. */
#ifndef IBHERALD_COMMON_ASK_TENANTS_H
#define IBHERALD_COMMON_ASK_TENANTS_H

#include "common/ask/analysis.h"

/* Returns an entry for the answer's faults, or NULL. No record has such a fault. */
json_t *tenants_find_apart(const struct analysis *a);

#endif
