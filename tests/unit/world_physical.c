/* SPDX-License-Identifier: BSD-2-Clause */
/* What the world's ports say of their links, modules and virtual ports. */
#include "tests/unit/world.h"

#define NOT_SUPPORTED 0x0c

bool world_answer_physical(const struct world *w, int node, const struct probe *probe,
			   struct probe_reply *reply)
{
	const struct world_node *n = &w->nodes[node];
	int index = probe->port <= WORLD_PORTS ? n->cable[probe->port] : 0;
	const struct world_cable *c = &w->cables[MAX(index - 1, 0)];
	int end = c->node[0] != node;

	if (probe->kind == PROBE_VIRTUAL_PORT && probe->about[0] < ARRAY_LEN(n->virtual_guids)) {
		reply->virtual_guid = n->virtual_guids[probe->about[0]];
	} else if (probe->kind == PROBE_VIRTUAL_PORT ||
		   (probe_is_for_register(probe->kind) && n->refuses_registers)) {
		reply->mad_status = NOT_SUPPORTED;
	} else if (probe->kind == PROBE_FEC_MODE) {
		reply->fec_mode = FEC_REED_SOLOMON;
	} else if (probe->kind == PROBE_FEC_COUNTERS) {
		reply->fec = c->ends[end].fec;
	} else if (probe->kind == PROBE_BIT_ERRORS) {
		reply->bit_errors = c->ends[end].bits;
	} else if (probe->kind == PROBE_MODULE) {
		reply->module = c->ends[end].module;
	} else if (probe->kind == PROBE_PORT_USE) {
		reply->port_use.is_management = c->is_management;
		reply->port_use.leads_to_aggregation_node =
			w->nodes[c->node[!end]].is_aggregation_node;
	} else {
		return false;
	}
	return true;
}
