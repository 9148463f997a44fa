/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes the lines of the relay's log and of its checkpoints. See common/ipc/relay.h. */
#ifndef IBHERALD_PLUGIN_SERVER_PUSH_RELAY_LINES_H
#define IBHERALD_PLUGIN_SERVER_PUSH_RELAY_LINES_H

#include "common/ipc/relay.h"
#include "common/model/store/ports.h"
#include "plugin/server/feed/item.h"

/* Appends the line for @item, unless it is of a kind that is not relayed. */
void relay_write_item(struct buffer *out, const struct item *item);

/*
 * Gives each part a number that changes with its content, and is 0 if it has none. The numbers rest
 * on the records' addresses, so two lists can be compared only if both were held at once.
 */
void relay_sum_parts(const struct port_list *ports, uint64_t sums[RELAY_PARTS]);
/* Appends its lines to each of the @parts that is not empty. */
void relay_write_parts(const struct port_list *ports, struct buffer parts[RELAY_PARTS]);

#endif
