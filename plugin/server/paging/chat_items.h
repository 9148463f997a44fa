/* SPDX-License-Identifier: BSD-2-Clause */
/* For each incident, what a chat channel has been told about it and what its state is now. */
#ifndef IBHERALD_PLUGIN_SERVER_PAGING_CHAT_ITEMS_H
#define IBHERALD_PLUGIN_SERVER_PAGING_CHAT_ITEMS_H

#include "common/util/map.h"
#include "plugin/server/paging/digest.h"
#include "plugin/server/paging/visible_faults.h"

struct chat_item {
	/* The latest fault of this topic. After a restart it may have only its subject. */
	struct fault fault;
	char end_text[EVENT_TEXT_LEN], end_name[LABEL_LEN];
	struct host_names ports; /* the hosts of the ports that went down with this switch */
	struct map silenced_members; /* the ids of faults that it caused but that are silenced */
	unsigned int ends; /* how often it has ended since the last message */

	bool is_open, is_told; /* @is_told: the last message about it said that it is open */
	bool is_old; /* it began long before it could be told */
	bool is_due_again; /* it is to be told again, as after a silence or a takeover */
	bool is_assumed_told; /* we only assume that the master has told it */
	bool awaits_ports; /* it is over, but some fault that it caused is still open */
	bool is_seen, has_ports; /* in the comparison under way */
	int64_t changed_at, due_at;
};

/* A zeroed struct is an empty set. */
struct chat_items {
	struct map all; /* by their topic */
	uint64_t serial; /* of the faults, when they were last compared */
	bool told_has_changed;
};

/* These two return -1 without memory. */
int chat_items_compare(struct chat_items *set, const struct visible_faults *visible, int64_t now);
/* Adds a fault of an earlier run, which the chat may or may not have been told of. */
int chat_items_take_unsettled(struct chat_items *set, const struct visible_faults *visible,
			      const struct fault *f, int64_t now);
/* Returns what the chat has yet to be told about @item. */
enum digest_change chat_item_change(const struct chat_item *item);
struct digest_entry chat_item_entry(const struct chat_item *item);
void chat_items_note_told(struct chat_items *set, struct chat_item *item);
/* Frees the items that are over and have nothing left to tell. */
void chat_items_tidy(struct chat_items *set);
void chat_items_free(struct chat_items *set);

/* Writes a line for each item that was told as open: the type, the GUID and the port's number. */
void chat_items_save(const struct chat_items *set, struct buffer *told);
int chat_items_restore(struct chat_items *set, const char *told);

#endif
