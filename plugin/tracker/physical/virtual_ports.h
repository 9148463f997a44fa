/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads the GUIDs of each adapter's virtual ports in a slow round, and makes them aliases of its
 * port. Only a subnet manager that is not ours gives them out.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_PHYSICAL_VIRTUAL_PORTS_H
#define IBHERALD_PLUGIN_TRACKER_PHYSICAL_VIRTUAL_PORTS_H

#include "plugin/tracker/tables/table_reads.h"

struct virtual_port_reader {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct table_reads reads;

	size_t next; /* the index of the port whose turn comes next */
	int64_t round_from;
	struct alias_room found; /* so far, at the port that is being read */
	size_t count;
	uint16_t last_used; /* the highest index at which that port has a GUID */
};

/* Sends the read that is due, and returns when to call it again. */
int64_t virtual_ports_send(struct virtual_port_reader *r);
/* Returns false if @reply is not its own. */
bool virtual_ports_take_reply(struct virtual_port_reader *r, const struct probe_reply *reply);

#endif
