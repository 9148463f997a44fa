/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/forget.h"

#define LISTED_TIME (7 * DAY)
#define KEPT_TIME (365 * DAY)
#define PASS_INTERVAL (60 * SEC)
/* Beyond this many nodes, forgotten ones make room for new ones. */
#define CROWDED (NODES_MAX * 3 / 4)

static bool is_gone_for(const struct forgetter *f, const struct node *n, int64_t time)
{
	bool is_absent = n->missing_since || role_reads_alone(f->role);

	return is_absent && n->told.state == STATE_DOWN && f->now->wall - n->told.since >= time;
}

static bool may_be_removed(const struct forgetter *f, const struct node *n)
{
	if (!has_been_told(n))
		return n->missing_since != 0;
	if (!n->told.forgotten)
		return false;
	return is_gone_for(f, n, f->graph->by_guid.count > CROWDED ? LISTED_TIME : KEPT_TIME);
}

static void forget_nodes(struct forgetter *f, const struct node_list *list)
{
	/* From the end, as the last node takes the place of one that is removed. */
	for (size_t i = list->count; i--;) {
		struct node *n = list->all[i];

		if (n == f->graph->root)
			continue;
		if (is_listed(n) && is_gone_for(f, n, LISTED_TIME))
			announce_forget(f->announcer, n);
		if (!may_be_removed(f, n))
			continue;
		hosts_reset(f->hosts, n);
		counters_forget(f->counters, n);
		schedule_forget(f->scheduler, n);
		graph_remove(f->graph, n);
	}
}

static void forget_links(struct forgetter *f)
{
	foreach_node(sw, &f->graph->switches) {
		foreach_cable(c, sw) {
			bool is_gone = c->told.state == STATE_DOWN && !c->flapping;

			if (is_gone && f->now->wall - c->told.since >= LISTED_TIME)
				announce_forget_link(f->announcer->cables, c);
		}
	}
}

void forget_tick(struct forgetter *f)
{
	/* A cable that waits to be told still points at its nodes. */
	bool all_told = f->announcer->told_role == role_now(f->role) &&
			TAILQ_EMPTY(&f->graph->changed_cables);

	if (f->now->mono < f->due_at || !role_sees_fabric(f->role) || !all_told)
		return;
	f->due_at = f->now->mono + PASS_INTERVAL;
	forget_links(f);
	forget_nodes(f, &f->graph->ports);
	forget_nodes(f, &f->graph->switches);
}
