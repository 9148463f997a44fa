/* SPDX-License-Identifier: BSD-2-Clause */
/* The cables of a fabric, and how they are read from the output of ibnetdiscover. */
#ifndef IBHERALD_CMD_CABLING_H
#define IBHERALD_CMD_CABLING_H

#include "common/model/address.h"
#include "common/model/terms.h"
#include "common/util/index.h"

struct wire {
	struct peer ends[2];
	bool is_on_switch[2];
	struct rate rate; /* 0 lanes if it is not known */
	enum state state;
	bool is_accounted_for;
	struct index_entry by_port[2], by_node[2];
};

/* A zeroed struct has no cables. */
struct cabling {
	struct wire **all;
	size_t count;
	struct index by_port, by_node;
};

/* Adds a copy. */
void cabling_add(struct cabling *c, const struct wire *wire);
/* The cable in the port @end, or NULL. Its other end is put in @far. */
struct wire *cabling_at(const struct cabling *c, const struct peer *end, int *far);
void cabling_free(struct cabling *c);

/* Reads a file, or standard input for "-". Whatever is wrong with it ends the command. */
void cabling_read(struct cabling *c, const char *path);

#endif
