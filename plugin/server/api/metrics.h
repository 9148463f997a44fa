/* SPDX-License-Identifier: BSD-2-Clause */
/* The answer to /metrics, in Prometheus's text format. A healthy port has no series. */
#ifndef IBHERALD_SERVER_API_METRICS_H
#define IBHERALD_SERVER_API_METRICS_H

#include "plugin/server/api/sources.h"

void metrics_write(const struct sources *s, struct buffer *out);

#endif
