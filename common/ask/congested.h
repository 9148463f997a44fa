/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts the congestion that the targets met into words. */
#ifndef IBHERALD_COMMON_ASK_CONGESTED_H
#define IBHERALD_COMMON_ASK_CONGESTED_H

#include "common/ask/analysis.h"

/* @findings are the faults of congestion on the targets' own cables. Takes over that list. */
json_t *congested_list(struct analysis *a, json_t *findings);
/* Appends the ports on the targets' routes whose waiting cannot be read, if there are any. */
void congested_name_stuck(struct buffer *text, const struct analysis *a);

#endif
