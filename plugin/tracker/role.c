/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/role.h"

static const struct role_traits traits[ROLE_STATES] = {
	[STARTING] = { ROLE_STARTING, SEES_NOTHING, REASON_STARTING, RAISED_BY_SWEEP, false },
	[STARTING_ISOLATED] = { ROLE_ISOLATED, SEES_NOTHING, REASON_ISOLATED, RAISED_BY_SWEEP,
				false },
	[CHECKING] = { ROLE_STARTING, SEES_NOTHING, REASON_STARTING, RAISED_BY_SWEEP, true },
	[MASTER] = { ROLE_MASTER, SEES_FABRIC, REASON_NONE, RAISED_BY_SWEEP, true },
	[MASTER_ISOLATED] = { ROLE_ISOLATED, SEES_NEIGHBOUR, REASON_ISOLATED, RAISED_BY_SWEEP,
			      true },
	[MASTER_STALLED] = { ROLE_MASTER, SEES_NOTHING, REASON_STALLED, RAISED_BY_SWEEP, true },
	[SURVEYING] = { ROLE_STARTING, SEES_NOTHING, REASON_STARTING, RAISED_BY_READING, true },
	[SURVEYING_AFTER_ISOLATION] = { ROLE_ISOLATED, SEES_NEIGHBOUR, REASON_ISOLATED,
					RAISED_BY_READING, true },
	[SURVEYING_AFTER_STALL] = { ROLE_STANDBY, SEES_NOTHING, REASON_STALLED, RAISED_BY_READING,
				    true },
	[SURVEYING_AFTER_PROBER_LOSS] = { ROLE_STANDBY, SEES_NOTHING, REASON_NO_PROBER,
					  RAISED_BY_READING, true },
	[PATROLLING] = { ROLE_STANDBY, SEES_FABRIC, REASON_NONE, RAISED_BY_READING, true },
	[PATROL_ISOLATED] = { ROLE_ISOLATED, SEES_NEIGHBOUR, REASON_ISOLATED, RAISED_BY_READING,
			      true },
	[STOPPED] = { ROLE_STOPPED, SEES_NOTHING, REASON_STARTING, RAISED_BY_SWEEP, false },
};

/* An input that is not listed for a state leaves it as it is. */
static const struct {
	enum role_state from;
	enum role_input input;
	enum role_state to;
} steps[] = {
	/*
	 * OWN_CABLE_FELL is ignored here, as a restored cable may be in Init until the first sweep.
	 */
	{ STARTING, SM_GIVES_NO_HINTS, SURVEYING },
	{ STARTING, SM_GAVE_OLD_TABLES, CHECKING },
	{ STARTING, SM_HAS_ROUTED, MASTER },
	{ STARTING, OWN_PORT_READ_DOWN, STARTING_ISOLATED },

	{ STARTING_ISOLATED, SM_GIVES_NO_HINTS, PATROL_ISOLATED },
	{ STARTING_ISOLATED, SM_HAS_ROUTED, MASTER_ISOLATED },
	{ STARTING_ISOLATED, OWN_CABLE_ROSE, STARTING },

	{ CHECKING, SM_GIVES_NO_HINTS, SURVEYING },
	{ CHECKING, SM_HAS_ROUTED, MASTER },
	{ CHECKING, OWN_PORT_READ_DOWN, STARTING_ISOLATED },
	{ CHECKING, OWN_CABLE_FELL, STARTING_ISOLATED },

	{ MASTER, SM_GIVES_NO_HINTS, PATROLLING },
	{ MASTER, OWN_PORT_READ_DOWN, MASTER_ISOLATED },
	{ MASTER, OWN_CABLE_FELL, MASTER_ISOLATED },
	{ MASTER, ENGINE_STALLED, MASTER_STALLED },

	/* OWN_PORT_READ_ACTIVE is not enough here, as the SM's cable may have been moved. */
	{ MASTER_ISOLATED, SM_GIVES_NO_HINTS, PATROL_ISOLATED },
	{ MASTER_ISOLATED, OWN_CABLE_ROSE, MASTER },

	{ MASTER_STALLED, SM_GIVES_NO_HINTS, SURVEYING_AFTER_STALL },
	{ MASTER_STALLED, SWITCHES_READ, MASTER },
	{ MASTER_STALLED, OWN_PORT_READ_DOWN, MASTER_ISOLATED },
	{ MASTER_STALLED, OWN_CABLE_FELL, MASTER_ISOLATED },

	/* These hold for every kind of survey. */
	{ SURVEYING, SWITCHES_READ, PATROLLING },
	{ SURVEYING, SM_HAS_ROUTED, MASTER },
	{ SURVEYING, OWN_PORT_READ_DOWN, PATROL_ISOLATED },

	{ PATROLLING, SM_HAS_ROUTED, MASTER },
	{ PATROLLING, OWN_PORT_READ_DOWN, PATROL_ISOLATED },
	{ PATROLLING, OWN_CABLE_FELL, PATROL_ISOLATED },
	{ PATROLLING, ENGINE_STALLED, SURVEYING_AFTER_STALL },
	{ PATROLLING, PROBER_IS_GONE, SURVEYING_AFTER_PROBER_LOSS },

	{ PATROL_ISOLATED, OWN_PORT_READ_ACTIVE, SURVEYING_AFTER_ISOLATION },
	{ PATROL_ISOLATED, OWN_CABLE_ROSE, SURVEYING_AFTER_ISOLATION },
};

void role_step(struct role_machine *m, enum role_input input)
{
	if (input == SM_STOPS)
		m->state = STOPPED;
	enum role_state from = role_surveys(m) ? SURVEYING : m->state;

	for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
		if (steps[i].from == from && steps[i].input == input) {
			m->state = steps[i].to;
			return;
		}
	}
}

const struct role_traits *role_traits(const struct role_machine *m)
{
	return &traits[m->state];
}

enum role role_now(const struct role_machine *m)
{
	enum role role = role_traits(m)->role;

	return role == ROLE_STANDBY && (m->sm_stopped_answering || !m->has_opensm) ? ROLE_OBSERVER :
										     role;
}

bool role_surveys(const struct role_machine *m)
{
	return m->state == SURVEYING || m->state == SURVEYING_AFTER_ISOLATION ||
	       m->state == SURVEYING_AFTER_STALL || m->state == SURVEYING_AFTER_PROBER_LOSS;
}

bool role_is_cut_off_from(const struct role_machine *m, const struct node *n)
{
	if (!m->is_cut_off)
		return false;
	const struct node *hub = n->hub ? n : graph_uplink(m->graph, n);

	return hub && hub->hub->reach == REACH_NONE;
}

bool role_sees(const struct role_machine *m, const struct node *n)
{
	const struct node *root = m->graph->root;
	enum scope scope = role_traits(m)->scope;

	if (scope == SEES_FABRIC)
		return !role_is_cut_off_from(m, n);
	if (scope == SEES_NOTHING || is_switch(n) || n == root)
		return false;
	return !is_switch(root) && graph_uplink(m->graph, n) == root;
}
