/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes a tracker, and joins each of its parts to those that it uses. */
#include <stdlib.h>

#include "common/config/name_map.h"
#include "plugin/tracker/parts.h"
#include "plugin/tracker/tracker.h"

/* Each part's struct begins with the parts that it uses, and its own state starts as zero. */
static void join_parts(struct tracker *t)
{
	t->role =
		(struct role_machine){ .graph = &t->graph, .state = STARTING, .has_opensm = true };
	t->reach = (struct reach_map){ .graph = &t->graph };
	t->keyring = (struct keyring){ .graph = &t->graph };
	t->scheduler = (struct scheduler){
		.now = &t->now,
		.out = &t->out,
		.reach = &t->reach,
		.role = &t->role,
		.keyring = &t->keyring,
	};
	t->rates = (struct rate_watch){ .graph = &t->graph, .scheduler = &t->scheduler };
	t->refusals =
		(struct refusal_watch){ .now = &t->now, .graph = &t->graph, .role = &t->role };
	t->traps = (struct trap_watch){
		.now = &t->now,
		.graph = &t->graph,
		.scheduler = &t->scheduler,
	};
	t->hosts = (struct host_watch){
		.now = &t->now,
		.graph = &t->graph,
		.sweeps = &t->sweeps,
		.scheduler = &t->scheduler,
	};
	t->errors = (struct error_watch){
		.now = &t->now,
		.graph = &t->graph,
		.scheduler = &t->scheduler,
	};
	t->loads = (struct load_watch){ .now = &t->now, .out = &t->out, .errors = &t->errors };
	t->counters = (struct counter_watch){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.scheduler = &t->scheduler,
		.errors = &t->errors,
		.loads = &t->loads,
	};
	t->outages = (struct outage_watch){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.hosts = &t->hosts,
	};
	t->links = (struct link_watch){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.sweeps = &t->sweeps,
		.reach = &t->reach,
		.scheduler = &t->scheduler,
		.traps = &t->traps,
		.hosts = &t->hosts,
		.outages = &t->outages,
	};
	t->answers = (struct answer_watch){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.sweeps = &t->sweeps,
		.reach = &t->reach,
		.scheduler = &t->scheduler,
		.links = &t->links,
	};
	t->routes = (struct route_watch){
		.now = &t->now,
		.graph = &t->graph,
		.scheduler = &t->scheduler,
		.hosts = &t->hosts,
	};
	t->crashes = (struct crash_watch){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.sweeps = &t->sweeps,
		.reach = &t->reach,
		.scheduler = &t->scheduler,
		.hosts = &t->hosts,
		.routes = &t->routes,
	};
	t->master = (struct master_watch){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.scheduler = &t->scheduler,
	};
	t->managers = (struct manager_watch){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.scheduler = &t->scheduler,
	};
	t->changes = (struct change_watch){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.scheduler = &t->scheduler,
		.traps = &t->traps,
		.master = &t->master,
	};
	t->patrol = (struct patrol){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.scheduler = &t->scheduler,
		.master = &t->master,
		.hosts = &t->hosts,
	};
	t->reconciler = (struct reconciler){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.sweeps = &t->sweeps,
		.scheduler = &t->scheduler,
		.traps = &t->traps,
		.hosts = &t->hosts,
		.links = &t->links,
		.answers = &t->answers,
		.rates = &t->rates,
	};
	t->explorer = (struct explorer){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.reach = &t->reach,
		.scheduler = &t->scheduler,
		.links = &t->links,
		.answers = &t->answers,
		.rates = &t->rates,
		.reconciler = &t->reconciler,
	};
	t->publisher = (struct publisher){
		.now = &t->now,
		.out = &t->out,
		.graph = &t->graph,
		.role = &t->role,
		.hosts = &t->hosts,
	};
	t->records = (struct module_records){ .now = &t->now, .graph = &t->graph };
	t->link_announcer = (struct link_announcer){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.counters = &t->counters,
		.physical = &t->physical,
		.records = &t->records,
		.publisher = &t->publisher,
	};
	t->announcer = (struct announcer){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.scheduler = &t->scheduler,
		.hosts = &t->hosts,
		.links = &t->links,
		.publisher = &t->publisher,
		.cables = &t->link_announcer,
	};
	t->forgetter = (struct forgetter){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.scheduler = &t->scheduler,
		.hosts = &t->hosts,
		.counters = &t->counters,
		.announcer = &t->announcer,
	};
	t->notices = (struct notice_limiter){ .tell = announce_notice, .arg = &t->announcer };
	t->mirror = (struct mirror){
		.now = &t->now,
		.out = &t->out,
		.graph = &t->graph,
		.role = &t->role,
		.publisher = &t->publisher,
	};
	struct table_reads reads = { .graph = &t->graph, .scheduler = &t->scheduler };

	t->physical = (struct physical_reader){
		.now = &t->now, .graph = &t->graph, .counters = &t->counters, .reads = reads
	};
	t->virtual_ports = (struct virtual_port_reader){
		.now = &t->now, .graph = &t->graph, .role = &t->role, .reads = reads
	};
	t->membership =
		(struct membership_watch){ .now = &t->now, .role = &t->role, .reads = reads };
	t->forwarding.mirror = &t->mirror;
	t->forwarding.sweeps = &t->sweeps;
	t->forwarding.reads = reads;
	t->partitions = (struct partition_reader){
		.mirror = &t->mirror,
		.forwarding = &t->forwarding,
		.graph = &t->graph,
		.reads = reads,
	};
	t->breaks.mirror = &t->mirror;
	t->breaks.forwarding = &t->forwarding;
	t->credits = (struct credit_search){ .breaks = &t->breaks, .reads = reads };
	t->trees = (struct tree_search){ .mirror = &t->mirror,
					 .counters = &t->counters,
					 .credits = &t->credits };
	t->findings = (struct findings){
		.now = &t->now,
		.out = &t->out,
		.graph = &t->graph,
		.publisher = &t->publisher,
	};
	t->inspector = (struct inspector){
		.in = { &t->now, &t->graph, &t->role, &t->sweeps, &t->scheduler, &t->hosts,
			&t->links, &t->errors, &t->master, &t->managers, &t->partitions, &t->breaks,
			&t->credits, &t->trees, &t->physical, &t->findings,
			&t->inspector.route_findings, &t->inspector.congestion, NULL },
		.announcer = &t->announcer,
		.counters = &t->counters,
		.managers = &t->managers,
	};
}

struct tracker *tracker_new(uint64_t sm_guid, const struct tracker_output *out, struct moment now)
{
	struct tracker *t = calloc(1, sizeof(*t));

	if (!t)
		return NULL;
	t->out = *out;
	t->now = now;
	join_parts(t);
	schedule_init(&t->scheduler);
	hosts_init(&t->hosts);
	counters_init(&t->counters);
	notices_init(&t->notices);
	if (graph_init(&t->graph, sm_guid) == 0)
		return t;
	tracker_free(t);
	return NULL;
}

void tracker_free(struct tracker *t)
{
	if (!t)
		return;
	inspector_set_plan(&t->inspector, NULL);
	findings_free(&t->findings);
	map_free(&t->inspector.congestion.trees, free);
	trees_free(&t->trees);
	credits_free(&t->credits.credits);
	breaks_free(&t->breaks);
	partitions_free(&t->partitions);
	route_map_free(&t->mirror.map);
	notices_free(&t->notices);
	map_free(&t->records.by_serial, free);
	name_map_free(t->reconciler.names);
	keyring_free(&t->keyring);
	reach_free(&t->reach);
	graph_free(&t->graph);
	free(t);
}
