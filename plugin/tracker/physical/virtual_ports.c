/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/physical/virtual_ports.h"
#include "plugin/tracker/aliases.h"

/* These reads take this part of the rate. */
#define SHARE 50
#define ROUND_TIME_MIN (10 * SEC)
/* The search ends after this many virtual ports in a row that have no GUID. */
#define UNUSED_MAX 8

static void ask(struct virtual_port_reader *r, uint64_t guid, uint16_t index)
{
	table_reads_add(&r->reads, guid,
			(struct probe){ .kind = PROBE_VIRTUAL_PORT, .about = { index } });
}

int64_t virtual_ports_send(struct virtual_port_reader *r)
{
	const struct node_list *ports = &r->graph->ports;
	bool has_failed = false;

	if (!role_reads_alone(r->role) || !role_sees_fabric(r->role) ||
	    !r->reads.scheduler->may_ask_vendor_attributes || !r->reads.scheduler->has_prober)
		return NEVER;
	if (r->next >= ports->count && r->now->mono - r->round_from >= ROUND_TIME_MIN)
		r->next = 0;
	if (!r->next)
		r->round_from = r->now->mono;
	while (!r->reads.count && r->next < ports->count) {
		const struct node *n = ports->all[r->next++];

		if (!n->can_have_virtual_ports || n->told.shown != STATE_UP)
			continue;
		r->count = r->last_used = 0;
		/* The index 0 is the physical port itself. */
		ask(r, n->port.guid, 1);
	}
	return table_reads_send(&r->reads, SHARE, &has_failed);
}

bool virtual_ports_take_reply(struct virtual_port_reader *r, const struct probe_reply *reply)
{
	struct table_read read;

	if (!table_reads_take(&r->reads, reply, &read))
		return false;
	struct node *n = read.is_used ? graph_find(r->graph, read.guid) : NULL;
	uint16_t index = read.probe.about[0];

	if (!n)
		return true;
	if (!reply->mad_status && reply->virtual_guid && reply->virtual_guid != n->port.guid) {
		r->found.guids[r->count++] = reply->virtual_guid;
		r->last_used = index;
	}
	if (!reply->mad_status && r->count < ALIASES_MAX && index - r->last_used < UNUSED_MAX) {
		ask(r, read.guid, index + 1);
		return true;
	}
	r->found.guids[r->count] = 0;
	if (r->count || n->has_virtual_ports)
		aliases_set(r->graph, n, r->count ? r->found.guids : NULL);
	n->has_virtual_ports = r->count;
	return true;
}
