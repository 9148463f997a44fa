/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The nodes and cables of a plan, and how a reader adds them. They refer to each other by 32-bit
 * numbers and each name is kept once, so that a plan takes about as much memory as its file.
 */
#ifndef IBHERALD_COMMON_PLAN_PLANNED_H
#define IBHERALD_COMMON_PLAN_PLANNED_H

#include "common/model/address/address.h"
#include "common/model/terms.h"
#include "common/util/buffer.h"

#define PLAN_CABLES_MAX 1000000
#define NODE_CABLES_MAX 512
#define NO_NUMBER UINT32_MAX

enum plan_format { FORMAT_TOPOLOGY, FORMAT_PORTS, FORMAT_TABLE };

struct planned_node {
	uint64_t key; /* a hash of what the file calls it */
	union {
		uint64_t guid; /* in ibnetdiscover's output */
		uint32_t whole; /* in a table: the host of an adapter, the director of a chip, or
				   itself */
	};
	uint32_t name; /* an offset into the plan's names */
	uint32_t next; /* in its bucket */
	uint32_t last_end; /* the start of the list of its ends */
	bool is_switch; /* a table does not tell this */
	bool has_split_port, has_plain_port;
};

/* The number of an end is twice that of its cable, plus its index. */
struct planned_cable {
	uint32_t nodes[2];
	uint32_t earlier_ends[2]; /* the next end in each node's list */
	uint32_t line;
	uint8_t ports[2]; /* 0 stands for any port */
	struct rate rate;
};

struct plan {
	enum plan_format format;
	struct planned_node *nodes;
	struct planned_cable *cables;
	size_t node_count, cable_count;
	struct buffer names;
	uint32_t *buckets;
	size_t bucket_count;
};

/* A plan that is being read. Each function below that returns -1 has written the error. */
struct reading {
	struct plan *plan;
	unsigned int line; /* 0 if an error is not that of one line */
	char *error;
	size_t size;
};

int reading_fail(struct reading *r, const char *format, ...) PRINTF_LIKE(2, 3);
int reading_out_of_memory(struct reading *r);

/* Finds the node with @key, or adds it under @name, which must be clean. Returns its number. */
int planned_add_node(struct reading *r, uint64_t key, const char *name);
int planned_rename(struct reading *r, uint32_t node, const char *name);
/* Adds the cable of the present line, unless the plan has it. Two cables in one port are an error.
 */
int planned_add_cable(struct reading *r, struct planned_cable cable);
void planned_free(struct plan *plan);

static inline const char *planned_name(const struct plan *plan, uint32_t node)
{
	return plan->names.data + plan->nodes[node].name;
}

#endif
