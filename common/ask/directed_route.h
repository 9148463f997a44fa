/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows a directed route, such as "0,1,5", along today's cabling from the master's port. */
#ifndef IBHERALD_COMMON_ASK_DIRECTED_ROUTE_H
#define IBHERALD_COMMON_ASK_DIRECTED_ROUTE_H

#include "common/model/store/links.h"

/* Returns the GUID of the port or switch at its end, or 0 if a hop has no known cable. */
uint64_t directed_route_follow(const struct store *store, uint64_t start, const char *route);

#endif
