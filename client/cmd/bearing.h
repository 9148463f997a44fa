/* SPDX-License-Identifier: BSD-2-Clause */
/* Which faults of a span bear on some targets, and how much. */
#ifndef IBHERALD_CMD_BEARING_H
#define IBHERALD_CMD_BEARING_H

#include "client/cmd/between.h"
#include "client/cmd/story.h"

/* From the most telling on. */
enum bearing {
	BEARING_OWN, /* a target, its cable or its switch */
	BEARING_BETWEEN,
	BEARING_MANAGER,
	BEARING_ALSO, /* another rail of a target's host, or another port of its switch */
	BEARING_NEARBY, /* it is no fault of theirs, and is only mentioned */
	BEARINGS,
};

struct charge {
	const struct fault *fault;
	enum bearing bearing;
	const struct fault *cause; /* if that is among the charges too, and is told in its place */
};

struct charges {
	struct charge *all; /* the most telling first */
	size_t count;
};

/* The targets, as the keys of maps. */
struct concern {
	struct map ports; /* by GUID */
	struct map leaves; /* the switches that those are on */
	struct map switches,
		cables; /* those that are targets themselves, keyed as in struct between */
	struct between between;
	/* Where a rail or a cable is the target: the host's other ports, and their switches. */
	struct map other_ports, other_leaves;
	struct map cable_switches; /* and the switch that the cable was named by */
	struct sm_set engines; /* those of the targets' subnets */
};

void charges_find(struct charges *charges, const struct story *s, const struct concern *c,
		  int64_t from, int64_t until);

#endif
