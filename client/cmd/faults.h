/* SPDX-License-Identifier: BSD-2-Clause */
/* What was wrong within a span of time, and how much each thing had to do with some targets. */
#ifndef IBHERALD_CMD_FAULTS_H
#define IBHERALD_CMD_FAULTS_H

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

struct fault {
	struct event event; /* that began it, or one like that */
	const struct record *record; /* NULL if the journal lacks that event */
	int64_t from; /* 0 if that is not known */
	int64_t until; /* NEVER if it has not ended */
	enum bearing bearing;
};

struct faults {
	struct fault *all; /* the most telling first */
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
};

void faults_find(struct faults *f, const struct story *s, const struct concern *c, int64_t from,
		 int64_t until);

#endif
