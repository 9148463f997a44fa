/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The tracker's role, as a state machine. The state says what is in view and what may bring a cable
 * up. role.c has a table of the states and a table of the transitions.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_ROLE_H
#define IBHERALD_PLUGIN_TRACKER_ROLE_H

#include "plugin/tracker/graph.h"

/*
 * Without sweeps, the tracker first surveys, which is to read the whole fabric once. It then
 * patrols, which is to read every switch port in turn. "Isolated" means that the SM's own link is
 * down.
 */
enum role_state {
	STARTING,
	STARTING_ISOLATED,
	CHECKING, /* OpenSM's tables are older than the tracker, so the switches are read first */
	MASTER,
	MASTER_ISOLATED,
	MASTER_STALLED, /* the engine did not run for a while, and reads the switches again */
	SURVEYING,
	SURVEYING_AFTER_ISOLATION,
	SURVEYING_AFTER_STALL,
	SURVEYING_AFTER_PROBER_LOSS,
	PATROLLING,
	PATROL_ISOLATED,
	STOPPED,
	ROLE_STATES,
};

enum role_input {
	SM_GIVES_NO_HINTS, /* OpenSM stands by, has stopped answering, or is not there */
	SM_GAVE_OLD_TABLES,
	SM_HAS_ROUTED, /* as master, and no read that could contradict the sweep is due */
	SM_STOPS,
	ENGINE_STALLED,
	PROBER_IS_GONE,
	SWITCHES_READ,
	OWN_PORT_READ_DOWN,
	OWN_PORT_READ_ACTIVE,
	OWN_CABLE_FELL,
	OWN_CABLE_ROSE,
	ROLE_INPUTS,
};

enum scope {
	SEES_NOTHING,
	SEES_NEIGHBOUR, /* a host on the SM's own cable */
	SEES_FABRIC,
};

/* What may bring a cable up. Any reading may take one down. */
enum raiser {
	RAISED_BY_SWEEP, /* only a sweep says where a cable leads, and that it is routed */
	RAISED_BY_READING, /* there are no sweeps, so the far end is asked who it is */
};

struct role_traits {
	enum role role; /* see role_now() */
	enum scope scope;
	enum reason unknown_reason; /* why what is out of scope is unknown */
	enum raiser raiser;
	bool may_probe; /* beyond the SM's port; a restored graph may be wrong until a sweep */
};

struct role_machine {
	const struct graph *graph;

	enum role_state state;
	bool has_opensm; /* false under ibheraldd */

	bool is_cut_off; /* from most end ports; announce.c keeps this */

	uint16_t master_lid; /* as our own port has it */

	/* watch/master.c keeps these. */
	bool sm_stopped_answering; /* the OpenSM beside this engine has stopped answering */
	bool master_is_missing;
	int64_t master_silent_from; /* the first probe that it missed, or 0 if that was in an
				       earlier run */
	uint64_t master; /* the port GUID of the last master that answered, or 0 */
	int64_t master_answered_at, other_master_answered_at;
};

void role_step(struct role_machine *m, enum role_input input);
const struct role_traits *role_traits(const struct role_machine *m);
/* The role as subscribers are told it. */
enum role role_now(const struct role_machine *m);
bool role_sees(const struct role_machine *m, const struct node *n);
/*
 * Whether @n is out of reach along with most of the fabric. The fault is then more likely on the
 * SM's side, so @n is shown as unknown and not as down.
 */
bool role_is_cut_off_from(const struct role_machine *m, const struct node *n);
bool role_surveys(const struct role_machine *m);

static inline bool role_sees_fabric(const struct role_machine *m)
{
	return role_traits(m)->scope == SEES_FABRIC;
}

static inline bool role_reads_alone(const struct role_machine *m)
{
	return role_traits(m)->raiser == RAISED_BY_READING;
}

static inline bool role_is_isolated(const struct role_machine *m)
{
	return role_traits(m)->role == ROLE_ISOLATED;
}

#endif
