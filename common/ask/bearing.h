/* SPDX-License-Identifier: BSD-2-Clause */
/* Which faults of a span bear on some targets, and how much. */
#ifndef IBHERALD_COMMON_ASK_BEARING_H
#define IBHERALD_COMMON_ASK_BEARING_H

#include "common/ask/paths.h"
#include "common/ask/route_use.h"
#include "common/ask/timeline.h"

/* How closely a fault concerns the targets, from the closest on. */
enum bearing {
	BEARING_OWN, /* a target, its cable or its switch */
	BEARING_BETWEEN,
	BEARING_MANAGER,
	BEARING_CONGESTED, /* the root of congestion is on a target's cable */
	BEARING_ALSO, /* another rail of a target's host, or another port of its switch */
	BEARING_NEARBY, /* not a fault of the targets, and only mentioned */
	BEARING_AVOIDED, /* on a shortest path between the targets, but not on their routes */
	BEARINGS,
};

struct relevant_fault {
	const struct fault *fault;
	enum bearing bearing;
	const struct fault *cause; /* its cause, if that is relevant too and is shown instead */
};

struct relevant {
	struct relevant_fault *all; /* the most relevant first */
	size_t count;
	/* A fault of theirs that was found after the span, and may have begun within it. */
	const struct fault *found_later;
};

/* The targets, as the keys of maps. */
struct target_keys {
	struct map ports; /* by GUID */
	struct map leaves; /* the switches that the targets are cabled to */
	struct map switches, cables; /* those named as targets, keyed as in struct paths */
	struct paths paths;
	struct target_routes routes;
	bool is_one_host;
	/* Where a rail or a cable is the target: the host's other ports, and their switches. */
	struct map other_ports, other_leaves;
	struct map cable_switches; /* the switches by which target cables were named */
	struct map cable_ends; /* the GUIDs of the ports at both ends of target cables */
	struct sm_set engines; /* the engines of the targets' subnets */
};

void relevant_find(struct relevant *relevant, const struct timeline *timeline,
		   const struct target_keys *keys, int64_t from, int64_t until);

static inline bool relevant_has_fault(const struct relevant *relevant)
{
	return relevant->count && relevant->all->bearing <= BEARING_MANAGER;
}

/* Returns BEARINGS if @f has nothing to do with the targets. */
enum bearing bearing_of(const struct target_keys *keys, const struct fault *f);

#endif
