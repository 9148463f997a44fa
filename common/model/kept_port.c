/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/model/kept_port.h"
#include "common/util/text.h"

bool kept_port_set(struct kept_port *kept, const struct port *port)
{
	size_t name_bytes = strlen(port->name) + 1, host_bytes = strlen(port->host) + 1;
	size_t aliases_at = roundup(name_bytes + host_bytes, sizeof(uint64_t));
	size_t alias_bytes = aliases_size(port->aliases);
	char *block = malloc(aliases_at + alias_bytes), *old_block = kept->name;

	if (!block)
		return false;
	*kept = (struct kept_port){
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
		kept->aliases = memcpy(block + aliases_at, port->aliases, alias_bytes);
	free(old_block);
	return true;
}

void kept_port_free(struct kept_port *kept)
{
	free(kept->name);
}

struct port port_from(const struct kept_port *kept)
{
	struct port port = {
		.guid = kept->guid,
		.node_guid = kept->node_guid,
		.prefix = kept->prefix,
		.aliases = kept->aliases,
		.lid = kept->lid,
		.lmc = kept->lmc,
		.num = kept->num,
	};

	text_copy(port.name, NAME_LEN, kept->name);
	text_copy(port.host, HOST_LEN, kept->host);
	return port;
}

struct peer peer_from(const struct kept_port *kept, uint8_t num)
{
	struct peer peer = { .node_guid = kept->node_guid, .num = num };

	text_copy(peer.name, NAME_LEN, kept->name);
	return peer;
}
