/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Brings the graph into line with OpenSM's tables. A sweep takes time, so what
 * it says of a cable counts only if nothing newer than its start says otherwise.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_RECONCILE_H
#define IBHERALD_PLUGIN_TRACKER_RECONCILE_H

#include "plugin/proto/sweep.h"
#include "plugin/tracker/watch/answers.h"
#include "plugin/tracker/watch/rates.h"

struct reconciler {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	struct sweeps *sweeps;
	struct scheduler *scheduler;
	struct trap_watch *traps;
	struct host_watch *hosts;
	struct link_watch *links;
	struct answer_watch *answers;
	struct rate_watch *rates;

	struct map *names; /* the node name map, or NULL */
};

void reconcile_sweep(struct reconciler *r, const struct sweep *sweep);
/* Gives @n the name and the address in @found, which come from probes and not from a sweep. */
void reconcile_address(struct reconciler *r, struct node *n, const struct sweep_node *found,
		       uint64_t prefix);
/* OpenSM has reported the port @n as new, with trap 64, or as gone, with trap 65. */
void reconcile_port_trap(struct reconciler *r, struct node *n, unsigned int trap);
/* Finds out why a node is missing from OpenSM's tables. Returns false once no timer is needed. */
bool reconcile_tick(struct reconciler *r, struct node *n);

#endif
