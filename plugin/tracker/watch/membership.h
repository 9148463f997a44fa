/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads whether our own port is a full member of the default partition. A limited one gets no
 * notices, and no answer from another limited member, and is told of neither.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_MEMBERSHIP_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_MEMBERSHIP_H

#include "plugin/tracker/tables/table_reads.h"

struct membership_watch {
	const struct moment *now;
	const struct role_machine *role;
	struct table_reads reads;

	int64_t asked_at;
	bool is_limited;
};

/* Sends the read if it is due, and returns when to call it again. */
int64_t membership_send(struct membership_watch *w);
/* Returns false if @reply is not its own. */
bool membership_take_reply(struct membership_watch *w, const struct probe_reply *reply);

#endif
