/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of the report that is for a manager: the incidents, what they cost, and their repair. */
#ifndef IBHERALD_CLIENT_CMD_OUTPUT_REPORT_INCIDENTS_H
#define IBHERALD_CLIENT_CMD_OUTPUT_REPORT_INCIDENTS_H

#include "common/faults/totals.h"
#include "common/util/json.h"

/* Returns an object with the fields about incidents, to be merged into the report's JSON. */
json_t *json_report_incidents(const struct totals *t);
void report_incidents_print(const struct totals *t);

#endif
