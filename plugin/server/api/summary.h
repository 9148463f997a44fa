/* SPDX-License-Identifier: BSD-2-Clause */
/* The answer to /v1/incidents for the present: the fabric in a headline, and what is open. */
#ifndef IBHERALD_PLUGIN_SERVER_API_SUMMARY_H
#define IBHERALD_PLUGIN_SERVER_API_SUMMARY_H

#include "plugin/server/api/sources.h"

void summary_write(struct route_sources *s, const struct parameters *p, struct buffer *out);

#endif
