/* SPDX-License-Identifier: BSD-2-Clause */
/* The answer to /metrics, in Prometheus's text format. A healthy port has no series. */
#ifndef IBHERALD_PLUGIN_SERVER_API_METRICS_H
#define IBHERALD_PLUGIN_SERVER_API_METRICS_H

#include "plugin/server/api/sources.h"

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Appends @before, an equals sign, and @text in quotes. */
void metrics_add_label(struct buffer *out, const char *before, const char *text);
void metrics_write(const struct route_sources *s, struct buffer *out);

#endif
