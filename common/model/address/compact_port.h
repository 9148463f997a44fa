/* SPDX-License-Identifier: BSD-2-Clause */
/* A port as a table keeps it: its names and aliases take only the room that they need. */
#ifndef IBHERALD_COMMON_MODEL_ADDRESS_COMPACT_PORT_H
#define IBHERALD_COMMON_MODEL_ADDRESS_COMPACT_PORT_H

#include "common/model/address/address.h"

/* The fields are those of struct port. A zeroed one may only be set or freed. */
struct compact_port {
	uint64_t guid, node_guid, prefix;
	uint16_t lid;
	uint8_t lmc, num;
	char *name; /* the start of one allocation, which also holds @host and @aliases */
	const char *host;
	const uint64_t *aliases;
};

/* @port may point into @compact. Without memory this returns false, and changes nothing. */
bool compact_port_set(struct compact_port *compact, const struct port *port);
void compact_port_free(struct compact_port *compact);

/* The aliases of the result last until @compact is next set or freed. */
struct port port_from(const struct compact_port *compact);
struct peer peer_from(const struct compact_port *compact, uint8_t num);

#endif
