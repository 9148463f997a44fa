/* SPDX-License-Identifier: BSD-2-Clause */
/* Hands each observation and each request to the part that it is for. */
#include "plugin/tracker/tracker.h"
#include "common/config/name_map.h"
#include "plugin/tracker/aliases.h"
#include "plugin/tracker/parts.h"

void tracker_restore(struct tracker *t, const struct inventory *told)
{
	saved_restore(&t->announcer, told);
	managers_restore(&t->managers, &told->managers);
	findings_restore(&t->findings, told);
	records_restore(&t->records, told);
	partitions_restore(&t->partitions, told);
}

void tracker_take_over(struct tracker *t)
{
	t->took_over_at = t->now.mono;
	foreach_node(sw, &t->graph.switches)
		links_keep_down(&t->links, sw);
	links_keep_down(&t->links, t->graph.root);
}

/* Replies could not be received for a while, so no host or SM is blamed for missing ones. */
static void restart_timeouts(struct tracker *t)
{
	hosts_restart_timeouts(&t->hosts);
	master_restart_timeouts(&t->master);
}

void tracker_set_time(struct tracker *t, struct moment now)
{
	bool has_stalled = now.mono - t->now.mono > STALL_TIME;

	t->now = now;
	if (!has_stalled)
		return;
	/*
	 * The engine read nothing during its stall, so the gap does not count against the prober.
	 */
	if (t->scheduler.has_prober)
		t->scheduler.heard_at = now.mono;
	restart_timeouts(t);
}

void tracker_set_host_probes(struct tracker *t, int64_t interval, int64_t timeout)
{
	hosts_configure(&t->hosts, interval, timeout);
}

void tracker_set_limits(struct tracker *t, struct probe_limits limits)
{
	schedule_set_limits(&t->scheduler, limits);
}

void tracker_set_counters(struct tracker *t, struct counter_limits limits)
{
	limits.reads_traffic &= limits.interval != 0;
	t->errors.limits = limits;
	t->mirror.wants_stalls = limits.reads_traffic;
}

void tracker_set_acceptances(struct tracker *t, struct acceptances *acceptances)
{
	acceptances_free(&t->findings.acceptances);
	t->findings.acceptances = *acceptances;
	*acceptances = (struct acceptances){ 0 };
}

void tracker_set_routes(struct tracker *t, struct route_limits limits)
{
	t->mirror.limits = limits;
}

void tracker_set_plan(struct tracker *t, struct plan *plan)
{
	inspector_set_plan(&t->inspector, plan);
}

void tracker_set_sm_key(struct tracker *t, uint64_t key)
{
	t->keyring.sm_key = key;
}

void tracker_set_keys(struct tracker *t, enum key_class class, struct port_keys *keys)
{
	keyring_set_files(&t->keyring, class, keys);
	explore_retry_all(&t->explorer);
	physical_retry_all(&t->physical);
}

void tracker_set_names(struct tracker *t, struct map *names)
{
	name_map_free(t->reconciler.names);
	t->reconciler.names = names;
	explore_names_anew(&t->explorer);
}

void tracker_set_cables(struct tracker *t, struct cable_limits limits)
{
	t->physical.limits = limits;
	t->physical.has_news = true;
}

struct attribute_support tracker_attributes(const struct tracker *t, uint64_t guid)
{
	const struct node *n = graph_find(&t->graph, guid);
	struct attribute_support support = { 0 };

	if (!n)
		return support;
	support.has_counters = n->meter.is_known;
	support.has_failed_counters = !n->meter.is_known && n->meter.failures;
	support.answered = n->answered_attributes;
	support.lacked =
		(n->refused_attributes | n->unanswered_attributes) & ~n->answered_attributes;
	return support;
}

const char *tracker_refusal(const struct tracker *t)
{
	return *t->refusals.place ? t->refusals.place : NULL;
}

void tracker_set_prober(struct tracker *t, bool running)
{
	schedule_set_prober(&t->scheduler, running);
	/* A new prober may use another plane of our port. */
	if (running && t->graph.root->has_planes)
		schedule_question(&t->scheduler, t->graph.root, ASK_IDENTITY, READ_SOON);
	restart_timeouts(t);
	t->tick_at = t->now.mono;
}

void tracker_standby(struct tracker *t, uint64_t master)
{
	if (t->sm_stands_by)
		return;
	t->sm_stands_by = true;
	role_step(&t->role, SM_GIVES_NO_HINTS);
	master_note_own_sm(&t->master, false);
	if (master)
		t->role.master = master;
	drop_sweep(t);
	t->sweeps.unsettled = false;
}

void tracker_observe_alone(struct tracker *t)
{
	t->role.has_opensm = false;
	role_step(&t->role, SM_GIVES_NO_HINTS);
}

void tracker_notice(struct tracker *t, const struct notice *notice)
{
	struct node *issuer = graph_find(&t->graph, notice->issuer_guid);
	bool link_changed = notice->generic && notice->number == TRAP_LINK_CHANGED;
	bool about_port = notice->generic &&
			  (notice->number == TRAP_PORT_NEW || notice->number == TRAP_PORT_GONE);

	if (notice->generic && notice->number == TRAP_LOCAL_CHANGE && issuer)
		managers_take_trap(&t->managers, issuer, notice_has_sm(notice));
	if (link_changed && issuer && is_switch(issuer)) {
		traps_take(&t->traps, issuer);
	} else if (about_port && issuer == t->graph.root) {
		struct node *n = graph_find(&t->graph, notice_port_guid(notice));

		if (n && !is_switch(n))
			reconcile_port_trap(&t->reconciler, n, notice->number);
	} else {
		notices_take(&t->notices, notice, t->now.mono);
	}
}

void tracker_forwarded_notice(struct tracker *t, const struct notice *notice)
{
	struct node *issuer = graph_find_lid(&t->graph, notice->issuer_lid);

	if (!notice->generic || notice->number != TRAP_LINK_CHANGED || !issuer ||
	    !is_switch(issuer))
		return;
	t->master.forwards_notices = true;
	/* A change counts only after the switch has said who it is, so asking now saves a read. */
	if (issuer != t->graph.root)
		schedule_question(&t->scheduler, issuer, ASK_IDENTITY, READ_SOON);
	traps_take(&t->traps, issuer);
}

void tracker_sweep_started(struct tracker *t)
{
	t->sweeps.under_way = true;
	if (!t->sweeps.unfinished_from)
		t->sweeps.unfinished_from = t->now.mono;
	t->sm_stands_by = false;
}

void tracker_set_sm_routing(struct tracker *t, bool is_routing)
{
	t->changes.sm_is_routing = is_routing;
}

void tracker_sweep(struct tracker *t, const struct sweep *sweep)
{
	reconcile_sweep(&t->reconciler, sweep);
	if (sweep->kind != SWEEP_NAMES)
		t->tick_at = t->now.mono;
	if (sweep->kind == SWEEP_STANDBY)
		tracker_standby(t, 0);
}

void tracker_aliases(struct tracker *t, struct alias *all, size_t count)
{
	aliases_take_table(&t->graph, all, count);
}

void tracker_reply(struct tracker *t, const struct probe_reply *reply)
{
	if (t->now.mono - t->scheduler.heard_at > STALL_TIME)
		restart_timeouts(t);
	if (forwarding_take_reply(&t->forwarding, reply) ||
	    partitions_take_reply(&t->partitions, reply) ||
	    credit_loops_take_reply(&t->credits, reply) ||
	    physical_take_reply(&t->physical, reply) ||
	    virtual_ports_take_reply(&t->virtual_ports, reply) ||
	    membership_take_reply(&t->membership, reply))
		return;
	if (reply->kind == PROBE_SM_INFO)
		managers_take_reply(&t->managers, reply);
	if (reply->kind == PROBE_HOST)
		hosts_take_reply(&t->hosts, reply);
	else if (probe_is_for_counters(reply->kind))
		counters_take_reply(&t->counters, reply);
	else if (reply->kind == PROBE_SM_INFO || reply->kind == PROBE_SUBSCRIBE)
		master_take_reply(&t->master, reply);
	else if (reply->kind == PROBE_ROUTES)
		routes_take_reply(&t->routes, reply);
	else if (reply->kind == PROBE_SWITCH_INFO)
		changes_take_reply(&t->changes, reply);
	else
		explore_take_reply(&t->explorer, reply);
}

void tracker_overflow(struct tracker *t)
{
	read_every_switch(t, READ_POLL);
}

void tracker_stalled(struct tracker *t)
{
	role_step(&t->role, ENGINE_STALLED);
	if (t->role.state != MASTER_STALLED)
		return;
	read_every_switch(t, READ_SOON);
	schedule_port(&t->scheduler, t->graph.root, 0, READ_SOON);
}

void tracker_stop(struct tracker *t)
{
	role_step(&t->role, SM_STOPS);
	announce(&t->announcer);
}

static int64_t per_second(uint64_t count, int64_t interval)
{
	return interval ? (int64_t)count * SEC / interval : 0;
}

struct summary tracker_summary(const struct tracker *t)
{
	return (struct summary){
		.view.role = t->announcer.told_role,
		.view.lost_for = announce_view_reason(&t->announcer),
		.view.master_answers =
			t->role.master && !t->role.master_is_missing && role_sees_fabric(&t->role),
		.view.master_is_missing = t->announcer.told_master_missing,
		.view.leaves_pushing = leaves_pushing_to_master(&t->publisher),
		.view.is_inspected = t->inspector.is_done_once,
		.view.lost_at = t->announcer.lost_at,
		.view.master_missed_at = t->announcer.master_missed_at,
		.probes.link_probes = t->scheduler.reads_sent,
		.probes.host_probes = t->scheduler.host_probes_sent,
		.probes.link_timeouts = t->answers.timeouts,
		.probes.counter_reads = t->counters.sent,
		.probes.counter_timeouts = t->counters.timeouts,
		.probes.table_reads = t->scheduler.table_reads_sent,
		.probes.table_interval = t->forwarding.round_time,
		.view.reads_routes = mirror_wants_tables(&t->mirror),
		.view.has_judged_routes = t->credits.verdict != CREDITS_NOT_JUDGED,
		.view.doubts_routes = t->breaks.doubted_columns ||
				      t->breaks.grown_version > t->inspector.told_breaks,
		.probes.reads_traffic = t->errors.limits.reads_traffic,
		.probes.host_interval = hosts_interval(&t->hosts),
		.probes.counter_interval = counters_interval(&t->counters),
		.probes.ends = t->physical.counted.all,
		.probes.ends_with_bit_errors = t->physical.counted.read,
		.probes.cable_interval =
			physical_is_on(&t->physical) && counters_interval(&t->counters) ?
				MAX(t->physical.limits.interval, t->physical.round_time) :
				0,
		.probes.rate = t->scheduler.budget.rate,
		.probes.needed_rate = budget_rate_for(
			per_second(t->graph.ports.count, t->hosts.interval),
			per_second(t->counters.pass_reads, t->errors.limits.interval),
			patrol_usual_share(&t->patrol)),
		.probes.has_fec = t->counters.nodes_with_fec,
		.probes.is_limited_member = t->membership.is_limited,
		.probes.own_port_is_blocked = t->graph.root->unresponsive,
		.probes.has_planes = t->graph.has_planes,
		.managers = managers_answering(&t->managers),
	};
}

void tracker_republish(struct tracker *t)
{
	publish_all_again(&t->publisher);
	findings_publish_again(&t->findings);
	counters_read_anew(&t->counters);
}

uint64_t tracker_route_bytes(const struct tracker *t)
{
	const struct route_map *map = &t->mirror.map;
	uint64_t records = 3 * map->ports.count;

	for (size_t i = 0; i < map->switches.count; i++)
		records += map->switches.all[i]->port_count + map->switches.all[i]->blocks;
	return records * sizeof(struct route_record);
}

void tracker_repeat_routes(struct tracker *t)
{
	mirror_repeat(&t->mirror);
}

bool tracker_is_settled(struct tracker *t)
{
	return t->announcer.has_baseline && forget_is_possible(&t->forgetter) &&
	       !links_are_in_doubt(&t->links);
}

bool tracker_unsaved(const struct tracker *t)
{
	return t->graph.unsaved;
}

bool tracker_has_baseline(const struct tracker *t)
{
	return t->announcer.has_baseline;
}

struct inventory *tracker_save(struct tracker *t)
{
	struct inventory *told = tracker_inventory(t);

	if (told)
		t->graph.unsaved = false;
	return told;
}

struct inventory *tracker_inventory(struct tracker *t)
{
	struct inventory *told = saved_collect(&t->announcer);

	if (!told || !findings_save(&t->findings, told) || !records_save(&t->records, told) ||
	    !partitions_save(&t->partitions, told)) {
		inventory_free(told);
		return NULL;
	}
	told->managers = managers_save(&t->managers);
	return told;
}

void tracker_remind(struct tracker *t, const struct event *fault)
{
	struct event reminder = *fault;

	reminder.type = EVENT_SILENCE_ENDED;
	reminder.still = fault->type;
	reminder.evidence = BY_ADMINISTRATOR;
	publish_event(&t->publisher, &reminder);
}

bool tracker_may_retire(const struct tracker *t)
{
	return forget_is_possible(&t->forgetter);
}

bool tracker_retire(struct tracker *t, struct link_end end)
{
	return forget_now(&t->forgetter, end);
}
