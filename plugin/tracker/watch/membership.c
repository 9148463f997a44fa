/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/membership.h"

#define INTERVAL (5 * SEC)

int64_t membership_send(struct membership_watch *w)
{
	const struct node *root = w->reads.graph->root;
	bool has_failed = false;

	/* A master makes its own port a full member. */
	if (!role_reads_alone(w->role) || !role_sees_fabric(w->role) || is_switch(root) ||
	    !w->reads.scheduler->has_prober) {
		w->is_limited = false;
		return NEVER;
	}
	if (!w->reads.count && (!w->asked_at || w->now->mono - w->asked_at >= INTERVAL)) {
		w->asked_at = w->now->mono;
		table_reads_add(&w->reads, root->port.guid, (struct probe){ .kind = PROBE_PKEYS });
	}
	return table_reads_send(&w->reads, 1, &has_failed);
}

bool membership_take_reply(struct membership_watch *w, const struct probe_reply *reply)
{
	struct table_read read;

	if (!table_reads_take(&w->reads, reply, &read))
		return false;
	if (!read.is_used || reply->mad_status)
		return true;
	w->is_limited = true;
	for (size_t i = 0; i < PKEYS_PER_BLOCK; i++)
		w->is_limited &= reply->pkeys[i] != (DEFAULT_PKEY | PKEY_FULL);
	return true;
}
