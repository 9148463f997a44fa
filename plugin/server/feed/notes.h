/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Streams with state=live get a note whenever an entry changes. A link's state follows from that of
 * its ends, so one great loss changes each link several times. Its note is therefore only marked as
 * owed, and written when the engine's messages have been taken. These exit without memory.
 */
#ifndef IBHERALD_PLUGIN_SERVER_FEED_NOTES_H
#define IBHERALD_PLUGIN_SERVER_FEED_NOTES_H

#include "common/util/map.h"
#include "plugin/server/feed/dispatch.h"
#include "plugin/server/feed/history.h"

struct notes {
	struct history *history;
	struct dispatcher *dispatcher;

	struct map owed_links; /* of struct link_end */
};

void notes_add_port(struct notes *n, const struct port_status *status, const struct port *before);
void notes_add_switch(struct notes *n, const struct switch_status *sw);
void notes_owe_link(struct notes *n, struct link_end end);
/* Writes up to @limit of the notes that are owed. */
void notes_add_links(struct notes *n, size_t limit);

#endif
