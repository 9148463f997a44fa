/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/directed_route.h"

uint64_t directed_route_follow(const struct store *store, uint64_t start, const char *route)
{
	uint64_t at = start;

	/* The first number stands for the start itself. */
	for (const char *hop = route; at && (hop = strchr(hop, ',')); hop++) {
		unsigned long num = strtoul(hop + 1, NULL, 10);
		struct link_end out = { at, (uint8_t)num };
		const struct link_status *link = num == out.num ? store_link(store, out) : NULL;

		at = link ? link_far_end(link, out).guid : 0;
	}
	return at;
}
