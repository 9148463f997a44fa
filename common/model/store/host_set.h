/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts distinct hosts. Ports are grouped by host name, or by adapter if they have no name. */
#ifndef IBHERALD_COMMON_MODEL_STORE_HOST_SET_H
#define IBHERALD_COMMON_MODEL_STORE_HOST_SET_H

#include "common/model/address/compact_port.h"
#include "common/util/index.h"

struct host_set {
	struct index seen;
	struct index_entry *entries; /* NULL without memory, and then each port counts as a host */
	size_t count;
};

/* The same number for all the ports of a host. */
uint64_t host_key(const struct compact_port *port);

/* No more than @most hosts may be added. */
void host_set_init(struct host_set *set, size_t most);
void host_set_add(struct host_set *set, const struct compact_port *port);
void host_set_free(struct host_set *set);

#endif
