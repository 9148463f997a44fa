/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How far OpenSM has got with its sweeps, as reconcile.c keeps it. Each copy of
 * OpenSM's tables has a number, and one sweep gives two: discovered and routed.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_SWEEPS_H
#define IBHERALD_PLUGIN_TRACKER_SWEEPS_H

#include "common/util/base.h"
#include "plugin/proto/sweep.h"

/* Another master does not say when it has repaired the routes, and is allowed this long. */
#define REPAIR_TIME (15 * SEC)

struct sweeps {
	uint32_t latest, discovered, routed; /* numbers; 0 if there has been none */
	int64_t routed_from, routed_at; /* when the last routed sweep began and ended */
	int64_t unfinished_from; /* when the first sweep began that has not ended; or 0 */
	int64_t errors_from; /* each sweep has ended in errors since then; or 0 */
	char failed_routing[ROUTING_NAME_LEN],
		used_routing[ROUTING_NAME_LEN]; /* as in struct sweep */
	bool under_way;
	bool had_errors; /* in the last routed sweep */
	bool unsettled; /* the role has not yet been updated for the last routed sweep */
};

#endif
