/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/role.h"

static const struct role_traits traits[ROLE_STATES] = {
	[STARTING] = { ROLE_STARTING, ROLE_STARTING, SEES_NOTHING, REASON_STARTING, RAISED_BY_SWEEP,
		       false },
	[STARTING_ISOLATED] = { ROLE_ISOLATED, ROLE_STARTING, SEES_NOTHING, REASON_ISOLATED,
				RAISED_BY_SWEEP, false },
	[CHECKING] = { ROLE_STARTING, ROLE_STARTING, SEES_NOTHING, REASON_STARTING, RAISED_BY_SWEEP,
		       true },
	[STANDBY] = { ROLE_STANDBY, ROLE_STANDBY, SEES_MASTER, REASON_STANDBY, RAISED_BY_READING,
		      true },
	[STANDBY_ISOLATED] = { ROLE_ISOLATED, ROLE_STANDBY, SEES_NEIGHBOUR, REASON_ISOLATED,
			       RAISED_BY_READING, true },
	[MASTER] = { ROLE_MASTER, ROLE_MASTER, SEES_FABRIC, REASON_NONE, RAISED_BY_SWEEP, true },
	[MASTER_ISOLATED] = { ROLE_ISOLATED, ROLE_MASTER, SEES_NEIGHBOUR, REASON_ISOLATED,
			      RAISED_BY_SWEEP, true },
	[MASTER_STALLED] = { ROLE_MASTER, ROLE_MASTER, SEES_NOTHING, REASON_STALLED,
			     RAISED_BY_SWEEP, true },
	[STOPPED] = { ROLE_STOPPED, ROLE_STOPPED, SEES_NOTHING, REASON_STARTING, RAISED_BY_SWEEP,
		      false },
};

/* An input that is not listed for a state leaves it as it is. */
static const struct {
	enum role_state from;
	enum role_input input;
	enum role_state to;
} steps[] = {
	/* Its own cable may well fall here: a restored one is in Init until the first sweep. */
	{ STARTING, SM_STANDS_BY, STANDBY },
	{ STARTING, SM_GAVE_OLD_TABLES, CHECKING },
	{ STARTING, SM_HAS_ROUTED, MASTER },
	{ STARTING, OWN_PORT_READ_DOWN, STARTING_ISOLATED },

	{ STARTING_ISOLATED, SM_STANDS_BY, STANDBY_ISOLATED },
	{ STARTING_ISOLATED, SM_HAS_ROUTED, MASTER_ISOLATED },
	{ STARTING_ISOLATED, OWN_CABLE_ROSE, STARTING },

	{ CHECKING, SM_STANDS_BY, STANDBY },
	{ CHECKING, SM_HAS_ROUTED, MASTER },
	{ CHECKING, OWN_PORT_READ_DOWN, STARTING_ISOLATED },
	{ CHECKING, OWN_CABLE_FELL, STARTING_ISOLATED },

	{ STANDBY, SM_HAS_ROUTED, MASTER },
	{ STANDBY, OWN_PORT_READ_DOWN, STANDBY_ISOLATED },
	{ STANDBY, OWN_CABLE_FELL, STANDBY_ISOLATED },

	{ STANDBY_ISOLATED, SM_HAS_ROUTED, MASTER_ISOLATED },
	{ STANDBY_ISOLATED, OWN_PORT_READ_ACTIVE, STANDBY },
	{ STANDBY_ISOLATED, OWN_CABLE_ROSE, STANDBY },

	{ MASTER, SM_STANDS_BY, STANDBY },
	{ MASTER, OWN_PORT_READ_DOWN, MASTER_ISOLATED },
	{ MASTER, OWN_CABLE_FELL, MASTER_ISOLATED },
	{ MASTER, ENGINE_STALLED, MASTER_STALLED },

	{ MASTER_STALLED, SM_STANDS_BY, STANDBY },
	{ MASTER_STALLED, SWITCHES_READ, MASTER },
	{ MASTER_STALLED, OWN_PORT_READ_DOWN, MASTER_ISOLATED },
	{ MASTER_STALLED, OWN_CABLE_FELL, MASTER_ISOLATED },

	/* Reading its port as Active is not enough here, as its cable may have been moved. */
	{ MASTER_ISOLATED, SM_STANDS_BY, STANDBY_ISOLATED },
	{ MASTER_ISOLATED, OWN_CABLE_ROSE, MASTER },
};

void role_step(struct role_machine *m, enum role_input input)
{
	if (input == SM_STOPS)
		m->state = STOPPED;
	for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
		if (steps[i].from == m->state && steps[i].input == input) {
			m->state = steps[i].to;
			return;
		}
	}
}

const struct role_traits *role_traits(const struct role_machine *m)
{
	return &traits[m->state];
}

bool role_sees(const struct role_machine *m, const struct node *n)
{
	const struct node *root = m->graph->root;
	enum scope scope = role_traits(m)->scope;

	if (scope == SEES_FABRIC)
		return true;
	if (scope == SEES_NOTHING || is_switch(n) || n == root)
		return false;
	if (!is_switch(root) && graph_uplink(m->graph, n) == root)
		return true;
	return scope == SEES_MASTER && n->port.guid == m->master;
}
