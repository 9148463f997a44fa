/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The links or switches that a long answer is yet to list. It has only their
 * names, so each is listed as it is when its turn comes. It is the main thread's.
 */
#ifndef IBHERALD_SERVER_FEED_ROSTER_H
#define IBHERALD_SERVER_FEED_ROSTER_H

#include "common/model/filter.h"
#include "common/model/links.h"

enum listed {
	LIST_PORTS = 1 << 0,
	LIST_LINKS = 1 << 1,
	LIST_SWITCHES = 1 << 2,
	LIST_HOSTS = 1 << 3,
	LIST_FAULTS = 1 << 4,
};

/* A zeroed struct is an empty roster. */
struct roster {
	struct link_end *all; /* a switch has the number 0 */
	size_t count, next;
};

/* Takes the @listed switches and links that match. Returns -1 without memory. */
int roster_fill(struct roster *r, const struct store *store, unsigned int listed,
		const struct filter *filter);
/* Gives the next entry, or as a frame with its type. Returns false if none is left. */
bool roster_next(struct roster *r, const struct store *store, bool as_frame, json_t **entry);
void roster_free(struct roster *r);

static inline size_t roster_bytes(const struct roster *r)
{
	return r->count * sizeof(*r->all);
}

#endif
