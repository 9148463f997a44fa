/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The set of configured subscribers, and their cursors. The engine stores those
 * for us as text: the line "cursors 1", and then "NAME ID" for each. Version 2 also
 * has a line "NAME TYPE GUID NUM" for each incident that a chat has been told of.
 */
#ifndef IBHERALD_PLUGIN_SERVER_PUSH_SUBSCRIBERS_H
#define IBHERALD_PLUGIN_SERVER_PUSH_SUBSCRIBERS_H

#include "plugin/proto/messages.h"
#include "plugin/server/push/push.h"

struct subscribers {
	struct history *history;
	struct history_start start;
	struct buffer cursors; /* as the engine has them */
	int64_t found_damaged_at; /* when the saved cursors were found to be damaged, or 0 */

	struct push **pushes; /* NULL until the first settings */
	size_t count;
};

/* Starts, changes and removes subscribers to fit. Returns -1 without memory or threads. */
int subscribers_update(struct subscribers *set, struct settings *settings);
/* Brings @set->cursors up to date. Returns whether they have changed. */
bool subscribers_update_cursors(struct subscribers *set);
/* Lets the subscribers deliver what they can until @deadline. */
void subscribers_stop(struct subscribers *set, int64_t deadline);

#endif
