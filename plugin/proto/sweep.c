/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/proto/sweep.h"

size_t sweep_size(size_t nodes, size_t ports)
{
	return sizeof(struct sweep) + nodes * sizeof(struct sweep_node) +
	       ports * sizeof(struct sweep_port);
}

void sweep_place_arrays(struct sweep *s)
{
	s->nodes = (struct sweep_node *)(s + 1);
	s->ports = (struct sweep_port *)(s->nodes + s->node_count);
}

struct sweep *sweep_copy(const void *block, size_t len)
{
	struct sweep *s = len >= sizeof(*s) ? malloc(len) : NULL;

	if (!s)
		return NULL;
	memcpy(s, block, len);
	if (len != sweep_size(s->node_count, s->port_count)) {
		free(s);
		return NULL;
	}
	sweep_place_arrays(s);
	return s;
}
