/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/model/address/compact_port.h"
#include "common/util/text.h"

bool compact_port_set(struct compact_port *compact, const struct port *port)
{
	size_t name_bytes = strlen(port->name) + 1, host_bytes = strlen(port->host) + 1;
	size_t aliases_at = roundup(name_bytes + host_bytes, sizeof(uint64_t));
	size_t alias_bytes = aliases_size(port->aliases);
	char *block = malloc(aliases_at + alias_bytes), *old_block = compact->name;

	if (!block)
		return false;
	*compact = (struct compact_port){
		.guid = port->guid,
		.node_guid = port->node_guid,
		.prefix = port->prefix,
		.lid = port->lid,
		.lmc = port->lmc,
		.num = port->num,
		.name = memcpy(block, port->name, name_bytes),
		.host = memcpy(block + name_bytes, port->host, host_bytes),
	};
	if (alias_bytes)
		compact->aliases = memcpy(block + aliases_at, port->aliases, alias_bytes);
	free(old_block);
	return true;
}

void compact_port_free(struct compact_port *compact)
{
	free(compact->name);
}

struct port port_from(const struct compact_port *compact)
{
	struct port port = {
		.guid = compact->guid,
		.node_guid = compact->node_guid,
		.prefix = compact->prefix,
		.aliases = compact->aliases,
		.lid = compact->lid,
		.lmc = compact->lmc,
		.num = compact->num,
	};

	text_copy(port.name, NAME_LEN, compact->name);
	text_copy(port.host, HOST_LEN, compact->host);
	return port;
}

struct peer peer_from(const struct compact_port *compact, uint8_t num)
{
	struct peer peer = { .node_guid = compact->node_guid, .num = num };

	text_copy(peer.name, NAME_LEN, compact->name);
	return peer;
}
