/* SPDX-License-Identifier: BSD-2-Clause */
/* The inspections. Each lists all the findings of its kinds, from what the tracker knows. */
#ifndef IBHERALD_PLUGIN_TRACKER_CHECK_INSPECTIONS_H
#define IBHERALD_PLUGIN_TRACKER_CHECK_INSPECTIONS_H

#include "common/plan/plan.h"
#include "plugin/tracker/check/findings.h"
#include "plugin/tracker/physical/reader.h"
#include "plugin/tracker/tables/partitions.h"
#include "plugin/tracker/traffic/trees.h"
#include "plugin/tracker/watch/links.h"
#include "plugin/tracker/watch/managers.h"

/* What is being plugged in or booted is given this long to become like the rest. */
#define SETTLING_DELAY (20 * SEC)
#define BOOT_DELAY (10 * MINUTE)

#define ROUTE_FINDINGS_MAX 8

/* The breaks in the routes, as they were last put into words. */
struct route_findings {
	struct event all[ROUTE_FINDINGS_MAX];
	size_t count;
	uint32_t version;
};

/* The trees of congestion that are findings. */
struct congestion_findings {
	struct map trees; /* by the egress_key() of the root */
	uint32_t version; /* of the diagnosis that was last taken */
	struct bucket budget;
};

struct inspected {
	const struct moment *now;
	struct graph *graph;
	const struct role_machine *role;
	const struct sweeps *sweeps;
	struct scheduler *scheduler;
	const struct host_watch *hosts;
	const struct link_watch *links;
	const struct error_watch *errors;
	const struct master_watch *master;
	const struct manager_watch *managers;
	const struct partition_reader *partitions;
	struct break_search *breaks;
	const struct credit_search *credits;
	const struct tree_search *trees;
	const struct physical_reader *physical;
	struct findings *findings;
	struct route_findings *route_findings;
	struct congestion_findings *congestion;
	struct plan *plan; /* or NULL */
};

/* These read only the nodes, their names, the cables and their rates. */
void inspect_plan(const struct inspected *in);
void inspect_rails(const struct inspected *in);
void inspect_names(const struct inspected *in);
void inspect_uplinks(const struct inspected *in);
void inspect_rates(const struct inspected *in);

void inspect_kernels(const struct inspected *in);
void inspect_ports(const struct inspected *in);
void inspect_counters(const struct inspected *in);
void inspect_bit_errors(const struct inspected *in);
void inspect_managers(const struct inspected *in);
void inspect_routes(const struct inspected *in);
void inspect_partitions(const struct inspected *in);
void inspect_congestion(const struct inspected *in);
/* Whether a diagnosis is finished that may begin or end a finding. */
bool congestion_has_news(const struct inspected *in);
/* Asks who is beyond each inactive port that has no known cable, and has not said. */
void ask_inactive_ports(const struct inspected *in);

/* Whether subscribers have been told of @c, and it is not forgotten. */
static inline bool is_cable_listed(const struct cable *c)
{
	return is_listed(c->end[0].node) && is_listed(c->end[1].node) && !c->told.forgotten;
}

/* Whether the loop over the cables of @n is the one that takes @c, so that each is taken once. */
static inline bool is_first_end(const struct cable *c, const struct node *n)
{
	return c->end[1].node == n;
}

/* The same for the ports of hosts that are named alike, and have the same device. */
uint64_t rail_group(const struct node *n);

#endif
