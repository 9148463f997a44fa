/* SPDX-License-Identifier: BSD-2-Clause */
/* The one budget that every class of probe draws on. budget.c has the table of classes. */
#ifndef IBHERALD_PLUGIN_TRACKER_BUDGET_H
#define IBHERALD_PLUGIN_TRACKER_BUDGET_H

#include "common/util/bucket.h"

enum probe_class {
	CLASS_URGENT, /* reads that events are waiting for */
	CLASS_SOON, /* reads that a trap or a timeout calls for */
	CLASS_POLL, /* reads of what can change with no trap */
	CLASS_COUNTERS, /* reads of error counters */
	CLASS_TABLES, /* reads of forwarding and P_Key tables */
	CLASS_HOST_REPEAT, /* probes of a host that has missed one */
	CLASS_HOST, /* the regular probe of each host */
	PROBE_CLASSES,
};

/* A struct that is zeroed but for its rate is a full budget. */
struct budget {
	int64_t rate; /* probes a second, of all classes together */
	struct bucket total;
	struct bucket shares[PROBE_CLASSES];
	struct bucket ceilings[PROBE_CLASSES];
};

/* The rate at which so many host probes and reads of counters go out in each second. */
int64_t budget_rate_for(int64_t host_probes, int64_t counter_reads, double patrol_share);
/* Takes one probe from the budget. Returns false if the class has to wait. */
bool budget_take(struct budget *b, enum probe_class class, int64_t now);

#endif
