/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/master.h"

#define TICKS_PER_READ 5
#define SURVEY_INTERVAL (10 * SEC)
/* While the master's port is not seen to be up, a way to it is looked for more often. */
#define SEARCH_INTERVAL (500 * MSEC)

bool master_stand_by(struct master_watch *w, uint64_t guid)
{
	bool entering = !role_stands_by(w->role);

	if (!entering && w->role->master == guid)
		return false;
	role_step(w->role, SM_STANDS_BY);
	w->role->master = guid;
	w->survey_at = 0;
	foreach_node(n, &w->graph->ports) {
		/* Links will come and go unseen from now on. */
		if (entering) {
			hosts_reset(w->hosts, n);
			n->fell = false;
		}
		graph_mark_node(w->graph, n);
	}
	return true;
}

/* Reads the cables on the way to @master, and those between switches that may have come back. */
static void survey(struct master_watch *w, struct node *master)
{
	bool is_up = master->told.shown == STATE_UP;

	w->survey_at = w->now->mono + (is_up ? SURVEY_INTERVAL : SEARCH_INTERVAL);
	silence_check_path(w->silence, master, w->now->mono);
	foreach_node(sw, &w->graph->switches) {
		foreach_cable(c, sw) {
			if (joins_switches(c) && c->state != LINK_UP)
				schedule_cable(w->scheduler, c, READ_POLL);
		}
	}
}

void master_tick(struct master_watch *w)
{
	struct node *master = graph_find(w->graph, w->role->master);
	int64_t now = w->now->mono;

	if (role_traits(w->role)->scope != SEES_MASTER)
		return;
	if (!master || master->hub || !own_cable(master))
		return;
	if (now / TICK % TICKS_PER_READ == 0 || own_cable(master)->state != LINK_UP)
		schedule_cable(w->scheduler, own_cable(master), READ_POLL);
	if (now >= w->survey_at || !master->routed)
		schedule_question(w->scheduler, master, PROBE_NODE_INFO);
	if (now >= w->survey_at)
		survey(w, master);
}
