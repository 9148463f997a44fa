/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/proto/entry.h"

#include <string.h>

static size_t size_with(size_t aliases)
{
	return sizeof(struct port_status) + (aliases + 1) * sizeof(uint64_t);
}

size_t entry_pack(struct packed_entry *packed, const struct port_status *status)
{
	size_t count = aliases_count(status->port.aliases);

	memcpy(&packed->status, status, sizeof(*status));
	packed->status.port.aliases = NULL;
	for (size_t i = 0; i < count; i++)
		packed->aliases.guids[i] = status->port.aliases[i];
	packed->aliases.guids[count] = 0;
	return size_with(count);
}

size_t entry_unpack(struct packed_entry *packed, const void *data, size_t len)
{
	memcpy(packed, data, MIN(len, sizeof(*packed)));
	packed->status.port.aliases = packed->aliases.guids;
	for (size_t count = 0; count <= ALIASES_MAX && size_with(count) <= len; count++) {
		if (!packed->aliases.guids[count])
			return size_with(count);
	}
	return 0;
}
