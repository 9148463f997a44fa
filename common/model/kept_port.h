/* SPDX-License-Identifier: BSD-2-Clause */
/* A port as a table keeps it: its names and aliases take only the room that they need. */
#ifndef IBHERALD_COMMON_MODEL_KEPT_PORT_H
#define IBHERALD_COMMON_MODEL_KEPT_PORT_H

#include "common/model/address.h"

/* The fields are those of struct port. A zeroed one may only be set or freed. */
struct kept_port {
	uint64_t guid, node_guid, prefix;
	uint16_t lid;
	uint8_t lmc, num;
	char *name; /* it begins the one block that holds the next two as well */
	const char *host;
	const uint64_t *aliases;
};

/* @port may have come from @kept. Without memory this returns false, and changes nothing. */
bool kept_port_set(struct kept_port *kept, const struct port *port);
void kept_port_free(struct kept_port *kept);

/* Its aliases last until @kept is next set or freed. */
struct port port_from(const struct kept_port *kept);
struct peer peer_from(const struct kept_port *kept, uint8_t num);

#endif
