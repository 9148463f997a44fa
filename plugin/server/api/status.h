/* SPDX-License-Identifier: BSD-2-Clause */
/* The answer to /v1/status. */
#ifndef IBHERALD_SERVER_API_STATUS_H
#define IBHERALD_SERVER_API_STATUS_H

#include "plugin/server/api/sources.h"

void status_write(struct sources *s, const struct asker *asker, struct buffer *out);

#endif
