/* SPDX-License-Identifier: BSD-2-Clause */
/* The ports as they are now, merged from every server that answers. */
#ifndef IBHERALD_CLIENT_CMD_PRESENT_H
#define IBHERALD_CLIENT_CMD_PRESENT_H

#include "client/cmd/connect.h"

/* Returns an answer like that of @target, which is /v1/ports with any query. */
json_t *present_ports(const struct reached *reached, const char *target);
/* Says on standard error if no server has the whole fabric in view. */
void present_warn_of_lost_view(const struct reached *reached);

#endif
