/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds what is wrong with the subnet managers, short of there being no master. */
#include "plugin/tracker/check/inspections.h"

/* A sweep of the largest subnet takes well under a minute, and a manager restarts in less. */
#define SWEEP_TIME_MAX MINUTE
#define ERRORS_TIME_MAX (30 * SEC)

static void note_new_master(const struct inspected *in, struct node *master)
{
	char name[END_NAME_LEN], place[END_NAME_LEN];
	const struct cable *c = is_switch(master) ? NULL : own_cable(master);

	if (!in->managers->has_baseline || managers_expect(in->managers, master->port.guid))
		return;
	finding_at(in->findings, EVENT_CHECK_NEW_MASTER, whole(master), 0,
		   "the master subnet manager is now on %s%s%s, where none had been seen before",
		   node_name(name, master), c ? ", which is cabled to " : "",
		   c ? end_name(place, *far_end(c, master)) : "");
}

static void note_lost_standby(const struct inspected *in, const struct node *master)
{
	char name[END_NAME_LEN], last[END_NAME_LEN];
	struct node *lost = NULL;

	for (const struct manager *m = in->managers->all; m < in->managers->all + MANAGERS_MAX;
	     m++) {
		struct node *n = m->is_expected ? graph_find(in->graph, m->guid) : NULL;

		/* At a start, one that answers may still be finding its master. */
		if (in->findings->first_from && m->answered_at)
			continue;
		if (n && n != master && (!lost || n->port.guid < lost->port.guid))
			lost = n;
	}
	if (lost)
		finding_at(
			in->findings, EVENT_CHECK_NO_STANDBY, whole(lost), SETTLING_DELAY,
			"the subnet manager on %s is gone or does not stand by, so the master on %s has no standby",
			node_name(name, lost), node_name(last, master));
}

/* Only the OpenSM beside this engine says how its sweeps go. */
static void note_sweeps(const struct inspected *in)
{
	const struct sweeps *s = in->sweeps;
	struct end own = whole(in->graph->root);
	int64_t master_from = in->master->own_master_from, now = in->now->mono;
	int64_t waiting_from =
		s->unfinished_from ?:
				     (s->routed_at < master_from - SEC && role_reads_alone(in->role) ?
					      master_from :
					      0);
	char room[END_NAME_LEN];
	const char *name = node_name(room, own.node);

	if (waiting_from && now - waiting_from > SWEEP_TIME_MAX)
		finding_at(
			in->findings, EVENT_CHECK_SWEEPS, own, 0,
			"the master subnet manager on %s has not finished a sweep that it began over a minute ago",
			name);
	else if (s->errors_from && now - s->errors_from > ERRORS_TIME_MAX)
		finding_at(in->findings, EVENT_CHECK_SWEEPS, own, 0,
			   "the sweeps of the master subnet manager on %s end in errors", name);
	if (*s->failed_routing && !role_reads_alone(in->role))
		finding_at(
			in->findings, EVENT_CHECK_ROUTING, own, SETTLING_DELAY,
			"the subnet manager on %s could not route with %s, and has fallen back to %s",
			name, s->failed_routing, s->used_routing);
}

void inspect_managers(const struct inspected *in)
{
	struct answering_managers answering = managers_answering(in->managers);
	struct node *master = in->role->master ? graph_find(in->graph, in->role->master) : NULL;

	if (!master)
		return;
	if (answering.master)
		note_new_master(in, master);
	if (!answering.standbys[0])
		note_lost_standby(in, master);
	if (in->master->own_is_master)
		note_sweeps(in);
}
