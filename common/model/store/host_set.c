/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/model/store/host_set.h"
#include "common/util/text.h"

uint64_t host_key(const struct compact_port *port)
{
	return *port->host ? text_hash(port->host, strlen(port->host)) : hash_mix(port->node_guid);
}

void host_set_init(struct host_set *set, size_t most)
{
	*set = (struct host_set){ .entries = calloc(most + 1, sizeof(*set->entries)) };
}

void host_set_add(struct host_set *set, const struct compact_port *port)
{
	uint64_t key = host_key(port);

	if (index_first(&set->seen, key))
		return;
	if (set->entries)
		index_add(&set->seen, &set->entries[set->count], key, set);
	set->count++;
}

void host_set_free(struct host_set *set)
{
	index_free(&set->seen);
	free(set->entries);
}
