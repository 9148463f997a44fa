/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The role, as a state machine. Its state alone says what is in view and what
 * may bring a cable up. role.c has both tables.
 */
#ifndef IBHERALD_TRACKER_ROLE_H
#define IBHERALD_TRACKER_ROLE_H

#include "plugin/tracker/graph.h"

enum role_state {
	STARTING,
	STARTING_ISOLATED,
	CHECKING, /* it has tables from before its start, and reads the switches first */
	STANDBY,
	STANDBY_ISOLATED,
	MASTER,
	MASTER_ISOLATED,
	MASTER_STALLED, /* the engine has stood still, and reads the switches anew */
	STOPPED,
	ROLE_STATES,
};

enum role_input {
	SM_STANDS_BY,
	SM_GAVE_OLD_TABLES,
	SM_HAS_ROUTED, /* as master, and no doubt is left about what it found */
	SM_STOPS,
	ENGINE_STALLED,
	SWITCHES_READ,
	OWN_PORT_READ_DOWN,
	OWN_PORT_READ_ACTIVE,
	OWN_CABLE_FELL,
	OWN_CABLE_ROSE,
	ROLE_INPUTS,
};

enum scope {
	SEES_NOTHING,
	SEES_NEIGHBOUR, /* a host on the SM's own cable, which needs no sweep to be seen */
	SEES_MASTER, /* that, and the master's port */
	SEES_FABRIC,
};

/* What may bring a cable up. Any reading may take one down. */
enum raiser {
	RAISED_BY_SWEEP, /* only a sweep says where a cable leads, and that it is routed */
	RAISED_BY_READING, /* there are no sweeps, so a reading has to do */
};

struct role_traits {
	enum role role; /* as subscribers are told it */
	enum role sm_role; /* OpenSM's own, whether or not its link is up */
	enum scope scope;
	enum reason blindness; /* why what is out of scope is unknown */
	enum raiser raiser;
	bool may_probe; /* beyond its own port; a restored graph may be wrong until a sweep */
};

struct role_machine {
	const struct graph *graph;

	enum role_state state;
	uint64_t master; /* the port of the master that it stands by for */
};

void role_step(struct role_machine *m, enum role_input input);
const struct role_traits *role_traits(const struct role_machine *m);
bool role_sees(const struct role_machine *m, const struct node *n);

static inline bool role_sees_fabric(const struct role_machine *m)
{
	return role_traits(m)->scope == SEES_FABRIC;
}

static inline bool role_stands_by(const struct role_machine *m)
{
	return role_traits(m)->sm_role == ROLE_STANDBY;
}

static inline bool role_is_isolated(const struct role_machine *m)
{
	return role_traits(m)->role == ROLE_ISOLATED;
}

#endif
