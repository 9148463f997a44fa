/* SPDX-License-Identifier: BSD-2-Clause */
/* The store's table of ports, in which a port is found by any of its names. */
#ifndef IBHERALD_COMMON_MODEL_STORE_PORTS_H
#define IBHERALD_COMMON_MODEL_STORE_PORTS_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "common/model/address/compact_port.h"
#include "common/model/event/filter.h"
#include "common/model/store/status.h"
#include "common/util/index.h"

struct port_table {
	/* In the order in which they were first set. */
	TAILQ_HEAD(, port_entry) all;
	/* The ports that are not up, or whose host is down or shown as unknown for some reason. */
	TAILQ_HEAD(, port_entry) troubled;
	struct index by_key;
	size_t count, states[STATES], host_states[STATES];
};

/*
 * A struct port_status in less room. A record never changes, so a snapshot of
 * the table is a list of references.
 */
struct port_record {
	atomic_uint refs;
	uint32_t silence;
	struct compact_port port;
	uint64_t peer_guid, peer_node_guid, island;
	int64_t since, crashed_at, unheard_until;
	struct event_id cause;
	uint8_t type, state, host_state, reason, caveats;
	bool forgotten;
	uint8_t peer_num;
	char peer_name[];
};

/* The aliases of the result last as long as @record. */
struct port_status status_from(const struct port_record *record);

struct port_list {
	struct port_record **records;
	size_t count;
};

enum port_choice { PORTS_TROUBLED, PORTS_ALL };

void ports_init(struct port_table *table);
void ports_free(struct port_table *table);
/* Adds a port, or replaces the one with its GUID. Returns -1 without memory. */
int ports_set(struct port_table *table, const struct port_status *status);
void ports_forget(struct port_table *table, uint64_t guid);

/* What these two return lasts until that port is next set or forgotten. */
const struct port_record *ports_find(const struct port_table *table, uint64_t guid);
/* Gives each port that has @key in turn, and then NULL. @place begins as NULL. */
const struct port_record *ports_next_with_key(const struct port_table *table, uint64_t key,
					      const struct index_entry **place);

/* Takes the chosen ports that match @filter. Returns -1 without memory. */
int ports_select(const struct port_table *table, const struct filter *filter,
		 enum port_choice choice, struct port_list *snapshot);
/* The memory that the snapshot itself holds. */
static inline size_t port_list_bytes(const struct port_list *snapshot)
{
	return snapshot->count * sizeof(void *);
}

/* Any thread may call this, without the lock that guards the table. */
void port_list_free(struct port_list *snapshot);

#endif
