/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The role, as a state machine. Its state alone says what is in view and what
 * may bring a cable up. role.c has both tables.
 */
#ifndef IBHERALD_TRACKER_ROLE_H
#define IBHERALD_TRACKER_ROLE_H

#include "plugin/tracker/graph.h"

/* Where there are no sweeps it patrols, and before that it surveys: it reads the whole fabric. */
enum role_state {
	STARTING,
	STARTING_ISOLATED,
	CHECKING, /* it has tables from before its start, and reads the switches first */
	MASTER,
	MASTER_ISOLATED,
	MASTER_STALLED, /* the engine has stood still, and reads the switches anew */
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
	SM_GIVES_NO_HINTS, /* it stands by, has stopped answering, or is not there */
	SM_GAVE_OLD_TABLES,
	SM_HAS_ROUTED, /* as master, and no doubt is left about what it found */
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
	enum reason blindness; /* why what is out of scope is unknown */
	enum raiser raiser;
	bool may_probe; /* beyond its own port; a restored graph may be wrong until a sweep */
};

struct role_machine {
	const struct graph *graph;

	enum role_state state;
	bool has_opensm; /* false under ibheraldd */

	bool is_cut_off; /* from most end ports; announce.c keeps this */

	uint16_t master_lid; /* as our own port has it */

	/* watch/master.c keeps these. */
	bool sm_is_silent; /* its own */
	bool master_is_missing;
	uint64_t master; /* the port of the last that answered, or 0 */
	int64_t master_answered_at, other_master_answered_at;
};

void role_step(struct role_machine *m, enum role_input input);
const struct role_traits *role_traits(const struct role_machine *m);
/* The role as subscribers are told it. */
enum role role_now(const struct role_machine *m);
bool role_sees(const struct role_machine *m, const struct node *n);
/*
 * Whether @n is out of reach along with most of the fabric. The likelier fault is
 * then on our side of the cut, so it is unknown and not down.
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
