/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes the query of a URL. */
#ifndef IBHERALD_COMMON_UTIL_QUERY_H
#define IBHERALD_COMMON_UTIL_QUERY_H

#include "common/util/buffer.h"

/* Appends "&NAME=VALUE", escaped; without a @name, only the value. */
void query_add(struct buffer *query, const char *name, const char *value);

#endif
