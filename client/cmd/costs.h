/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of the report that is for a manager: the incidents, what they cost, and their repair. */
#ifndef IBHERALD_CMD_COSTS_H
#define IBHERALD_CMD_COSTS_H

#include "common/faults/tally.h"
#include "common/util/json.h"

/* An object with its fields, to be merged into the report's. */
json_t *json_costs(const struct tally *t);
void costs_print(const struct tally *t);

#endif
