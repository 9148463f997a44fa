/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/model/store/status.h"
#include "common/util/array.h"

struct inventory *inventory_new(size_t ports, size_t links, size_t switches)
{
	struct inventory *inventory = calloc(1, sizeof(*inventory));

	if (!inventory)
		return NULL;
	/* One more of each, as calloc() may return NULL for none. */
	inventory->ports = calloc(ports + 1, sizeof(*inventory->ports));
	inventory->links = calloc(links + 1, sizeof(*inventory->links));
	inventory->switches = calloc(switches + 1, sizeof(*inventory->switches));
	if (inventory->ports && inventory->links && inventory->switches)
		return inventory;
	inventory_free(inventory);
	return NULL;
}

bool inventory_add_port(struct inventory *inventory, const struct port_status *status)
{
	struct port_status *added = &inventory->ports[inventory->port_count++];

	*added = *status;
	return port_keep_aliases(&added->port);
}

bool inventory_add_finding(struct inventory *inventory, const struct event *event)
{
	struct event *added = ARRAY_APPEND(inventory->findings, inventory->finding_count);

	if (added)
		*added = *event;
	return added;
}

void inventory_free(struct inventory *inventory)
{
	if (!inventory)
		return;
	for (size_t i = 0; i < inventory->port_count; i++)
		port_free_aliases(&inventory->ports[i].port);
	free(inventory->ports);
	free(inventory->links);
	free(inventory->switches);
	free(inventory->findings);
	free(inventory->records);
	free(inventory->pkeys);
	free(inventory);
}
