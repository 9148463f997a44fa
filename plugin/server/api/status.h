/* SPDX-License-Identifier: BSD-2-Clause */
/* The answer to /v1/status. */
#ifndef IBHERALD_PLUGIN_SERVER_API_STATUS_H
#define IBHERALD_PLUGIN_SERVER_API_STATUS_H

#include "plugin/server/api/sources.h"

void status_write(struct route_sources *s, const struct asker *asker, struct buffer *out);
/* Lists, as sentences, the problems of ibherald itself that are not reported as faults. */
json_t *status_warnings(const struct route_sources *s);
size_t status_count_unheard(struct route_sources *s);

#endif
