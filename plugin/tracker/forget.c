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
			announce_forget(f->announcer, n, REASON_NONE);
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
			bool is_down = c->told.state == STATE_DOWN && !c->flapping;

			if (is_down && f->now->wall - c->told.since >= LISTED_TIME)
				announce_forget_link(f->announcer->cables, c, REASON_NONE);
		}
	}
}

bool forget_is_possible(const struct forgetter *f)
{
	/* A cable that waits to be told still points at its nodes. */
	return role_sees_fabric(f->role) && f->announcer->told_role == role_now(f->role) &&
	       TAILQ_EMPTY(&f->graph->changed_cables);
}

/* What flaps is held as down, but is still there. */
static bool is_gone(const struct node *n)
{
	foreach_cable(c, n) {
		if (c->flapping)
			return false;
	}
	return is_listed(n) && n->told.state == STATE_DOWN;
}

static bool retire_port(struct forgetter *f, struct node *n)
{
	if (is_gone(n))
		announce_forget(f->announcer, n, REASON_RETIRED);
	return n->told.forgotten;
}

static bool retire_switch(struct forgetter *f, struct node *sw)
{
	if (is_listed(sw) && role_is_cut_off_from(f->role, sw))
		announce_give_up(f->announcer, sw);
	if (!is_gone(sw))
		return sw->told.forgotten;
	foreach_cable(c, sw) {
		if (!joins_switches(c))
			retire_port(f, far_end(c, sw)->node);
	}
	announce_forget(f->announcer, sw, REASON_RETIRED);
	return true;
}

static bool retire_cable(struct forgetter *f, struct node *sw, struct cable *c)
{
	bool has_record = c->told.state == STATE_DOWN && !c->told.forgotten;

	if (!joins_switches(c) && retire_port(f, far_end(c, sw)->node))
		return true;
	for (int defect = 0; defect < DEFECTS; defect++)
		has_record = has_record || c->told.has[defect];
	if (c->flapping || (!has_record && !c->failures.count))
		return c->told.forgotten || sw->told.forgotten;
	announce_forget_link(f->announcer->cables, c, REASON_RETIRED);
	/* One that is up gets its entry again. */
	graph_mark_cable(f->graph, c);
	f->graph->unsaved = true;
	return true;
}

bool forget_now(struct forgetter *f, struct link_end end)
{
	struct node *n = graph_find(f->graph, end.guid);

	if (!n || !is_switch(n))
		return n && retire_port(f, n);
	if (!end.num)
		return retire_switch(f, n);

	struct cable *c = end.num <= n->port.num ? slot_at(n, end.num)->cable : NULL;

	return c && retire_cable(f, n, c);
}

void forget_tick(struct forgetter *f)
{
	if (f->now->mono < f->due_at || !forget_is_possible(f))
		return;
	f->due_at = f->now->mono + PASS_INTERVAL;
	forget_links(f);
	forget_nodes(f, &f->graph->ports);
	forget_nodes(f, &f->graph->switches);
}
