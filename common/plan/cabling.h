/* SPDX-License-Identifier: BSD-2-Clause */
/* The cables that a fabric has, as they are compared with a plan. */
#ifndef IBHERALD_COMMON_PLAN_CABLING_H
#define IBHERALD_COMMON_PLAN_CABLING_H

#include "common/model/address/address.h"
#include "common/model/terms.h"
#include "common/util/index.h"

struct cabling_entry {
	struct peer ends[2];
	bool is_on_switch[2];
	/* "ibnetdiscover -p" knows an adapter only by this. It is 0 for a switch. */
	uint64_t port_guids[2];
	struct rate rate; /* 0 lanes if it is not known */
	enum state state;
	/* Each comparison sets these anew. An end is claimed once a row is taken to mean it. */
	bool is_accounted_for, is_claimed[2];
	struct index_entry by_port[2], by_node[2];
};

/* A zeroed struct has no cables. */
struct cabling {
	struct cabling_entry **all;
	size_t count;
	struct index by_port, by_node;
};

/*
 * Adds a copy, or returns -1 without memory. A cable that is down is left out of both indexes. It
 * only shows that its nodes exist, so that a plan's cable to one is missing and not misnamed.
 */
int cabling_add(struct cabling *c, const struct cabling_entry *cable);
/* Returns the cable in that port, or NULL. @far gets the index of its other end. */
struct cabling_entry *cabling_at(const struct cabling *c, uint64_t node_guid, uint8_t num,
				 int *far);
void cabling_free(struct cabling *c);

#endif
