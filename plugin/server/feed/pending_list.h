/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The links or switches that a long answer has yet to list. Only GUIDs and port numbers are kept,
 * so each entry shows its state at the time that it is written. Only the main thread uses a list.
 */
#ifndef IBHERALD_PLUGIN_SERVER_FEED_PENDING_LIST_H
#define IBHERALD_PLUGIN_SERVER_FEED_PENDING_LIST_H

#include "common/model/event/filter.h"
#include "common/model/store/links.h"

enum listed {
	LIST_PORTS = 1 << 0,
	LIST_LINKS = 1 << 1,
	LIST_SWITCHES = 1 << 2,
	LIST_HOSTS = 1 << 3,
	LIST_FAULTS = 1 << 4,
};

/* A zeroed struct is an empty list. */
struct pending_list {
	struct link_end *all; /* a switch has the number 0 */
	size_t count, next;
};

/* Takes the @listed switches and links that match. Returns -1 without memory. */
int pending_list_fill(struct pending_list *list, const struct store *store, unsigned int listed,
		      const struct filter *filter);
/* Gives the next entry, with a "type" field if @as_frame. Returns false if none is left. */
bool pending_list_next(struct pending_list *list, const struct store *store, bool as_frame,
		       json_t **entry);
void pending_list_free(struct pending_list *list);

static inline size_t pending_list_bytes(const struct pending_list *list)
{
	return list->count * sizeof(*list->all);
}

#endif
