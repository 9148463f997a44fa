/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins the tracker's parts, hands each observation to the one it is for, and runs the timers. */
#include <stdlib.h>

#include "plugin/tracker/aliases.h"
#include "plugin/tracker/explore.h"
#include "plugin/tracker/forget.h"
#include "plugin/tracker/notices.h"
#include "plugin/tracker/saved.h"
#include "plugin/tracker/tracker.h"
#include "plugin/tracker/watch/changes.h"
#include "plugin/tracker/watch/patrol.h"
#include "plugin/tracker/watch/refusals.h"
#include "plugin/tracker/watch/crashes.h"

/* The prober reports every timeout long before this. */
#define READ_TIME_MAX (10 * SEC)
/* A longer gap in our own time, or in the prober's replies, is a stall. */
#define STALL_TIME (3 * TICK)
/* A patrol sees nothing without its prober, but one that dies is usually back before this. */
#define PROBER_SILENCE_MAX (2 * SEC)

/* Each part uses only those that stand before it. */
struct tracker {
	struct tracker_output out;
	struct moment now;
	struct graph graph;
	struct sweeps sweeps;
	struct role_machine role;
	struct reach_map reach;
	struct keyring keyring;
	struct scheduler scheduler;
	struct rate_watch rates;
	struct refusal_watch refusals;
	struct trap_watch traps;
	struct host_watch hosts;
	struct error_watch errors;
	struct counter_watch counters;
	struct outage_watch outages;
	struct link_watch links;
	struct answer_watch answers;
	struct route_watch routes;
	struct crash_watch crashes;
	struct master_watch master;
	struct change_watch changes;
	struct patrol patrol;
	struct reconciler reconciler;
	struct explorer explorer;
	struct publisher publisher;
	struct link_announcer link_announcer;
	struct announcer announcer;
	struct forgetter forgetter;
	struct notice_limiter notices;

	bool sm_stands_by;
	int64_t tick_at;
	int64_t took_over_at; /* from an earlier tracker, or 0 */
};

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
	t->counters = (struct counter_watch){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.scheduler = &t->scheduler,
		.errors = &t->errors,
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
	t->link_announcer = (struct link_announcer){
		.now = &t->now,
		.graph = &t->graph,
		.role = &t->role,
		.counters = &t->counters,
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
	notices_free(&t->notices);
	m_keys_free(&t->keyring.from_files);
	reach_free(&t->reach);
	graph_free(&t->graph);
	free(t);
}

void tracker_restore(struct tracker *t, const struct inventory *told)
{
	saved_restore(&t->announcer, told);
}

void tracker_take_over(struct tracker *t)
{
	t->took_over_at = t->now.mono;
	foreach_node(sw, &t->graph.switches)
		links_keep_down(&t->links, sw);
	links_keep_down(&t->links, t->graph.root);
}

/* We were not listening, so any silence so far may be our own. */
static void excuse_silence(struct tracker *t)
{
	hosts_excuse_all(&t->hosts);
	master_excuse(&t->master);
}

void tracker_set_time(struct tracker *t, struct moment now)
{
	bool has_stalled = now.mono - t->now.mono > STALL_TIME;

	t->now = now;
	if (!has_stalled)
		return;
	/* The prober could not be heard meanwhile, whatever it said. */
	if (t->scheduler.has_prober)
		t->scheduler.heard_at = now.mono;
	excuse_silence(t);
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
	t->errors.limits = limits;
}

void tracker_set_sm_key(struct tracker *t, uint64_t key)
{
	t->keyring.sm_key = key;
}

void tracker_set_keys(struct tracker *t, struct m_keys *keys)
{
	keyring_set_files(&t->keyring, keys);
	explore_retry_all(&t->explorer);
}

const char *tracker_refusal(const struct tracker *t)
{
	return *t->refusals.place ? t->refusals.place : NULL;
}

void tracker_set_prober(struct tracker *t, bool running)
{
	schedule_set_prober(&t->scheduler, running);
	excuse_silence(t);
	t->tick_at = t->now.mono;
}

/* A handover ends a sweep with no word, and so does a freeze. */
static void drop_sweep(struct tracker *t)
{
	t->sweeps.under_way = false;
	t->sweeps.had_errors = false;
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
	/* Its news would otherwise have to wait for this, and be read again. */
	if (issuer != t->graph.root)
		schedule_question(&t->scheduler, issuer, ASK_IDENTITY, READ_SOON);
	traps_take(&t->traps, issuer);
}

void tracker_sweep_started(struct tracker *t)
{
	t->sweeps.under_way = true;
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
		excuse_silence(t);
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

static void read_every_switch(struct tracker *t, enum urgency urgency)
{
	foreach_node(sw, &t->graph.switches)
		schedule_switch(&t->scheduler, sw, urgency);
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

/* The loss of the view is told first, however soon the reads are done. */
static void follow_stall(struct tracker *t)
{
	bool reads_are_done = !t->scheduler.has_prober || !schedule_is_busy(&t->scheduler);

	if (t->role.state == MASTER_STALLED && t->announcer.told_view_lost && reads_are_done)
		role_step(&t->role, SWITCHES_READ);
}

static void tick(struct tracker *t)
{
	struct node *root = t->graph.root;

	t->tick_at = t->now.mono + TICK;
	/* Nothing else tells that the SM's own link is down. A survey does not wait for this. */
	if (!root->in_flight)
		schedule_port(&t->scheduler, root, 0,
			      role_surveys(&t->role) ? READ_POLL : READ_URGENT);
	if (t->now.mono - t->scheduler.heard_at > STALL_TIME)
		master_excuse(&t->master);
	if (t->now.mono - t->scheduler.heard_at > PROBER_SILENCE_MAX)
		role_step(&t->role, PROBER_IS_GONE);
	master_tick(&t->master);
	if (t->role.sm_is_silent)
		drop_sweep(t);
	for (struct node *n = TAILQ_FIRST(&t->graph.timed), *next; n; n = next) {
		bool for_cables = links_tick(&t->links, n);
		bool for_errors = errors_tick(&t->errors, n);
		bool for_outages = outages_tick(&t->outages, n);
		bool for_absence = reconcile_tick(&t->reconciler, n);

		next = TAILQ_NEXT(n, timed_link);
		if (!for_cables && !for_errors && !for_outages && !for_absence)
			graph_stop_timer(&t->graph, n);
	}
	notices_tick(&t->notices, t->now.mono);
	schedule_abandon(&t->scheduler, t->now.mono - READ_TIME_MAX);
	host_window_expire(&t->scheduler.host_window, t->now.mono);
	refusals_tick(&t->refusals);
	forget_tick(&t->forgetter);
}

/* Reads every switch, and returns true once they have all answered or been given up. */
static bool check_old_tables(struct tracker *t)
{
	if (t->role.state == STARTING) {
		role_step(&t->role, SM_GAVE_OLD_TABLES);
		read_every_switch(t, READ_SOON);
	}
	links_reroute(&t->links);
	return t->role.state == CHECKING && t->scheduler.has_prober &&
	       !schedule_is_busy(&t->scheduler);
}

/* A sweep as master makes the role master, but only once every doubt about it is settled. */
static void follow_sweep(struct tracker *t)
{
	struct cable *own = own_cable(t->graph.root);

	if (!t->sweeps.unsettled || links_are_in_doubt(&t->links))
		return;
	/* A survey has put every cable in doubt, and is left to finish if it can. */
	if ((role_surveys(&t->role) && t->scheduler.has_prober) || t->role.state == PATROL_ISOLATED)
		return;
	if (t->sweeps.routed_from < t->took_over_at && !role_reads_alone(&t->role) &&
	    !check_old_tables(t))
		return;
	/* With no prober to settle it, the sweep has the last word. */
	if (own && !t->scheduler.has_prober && own->active_in == t->sweeps.routed)
		links_raise(&t->links, own, BY_SWEEP);
	if (own && own->state != LINK_UP)
		return;
	t->sweeps.unsettled = false;
	t->took_over_at = 0;
	role_step(&t->role, SM_HAS_ROUTED);
	master_note_own_sm(&t->master, true);
}

int64_t tracker_run(struct tracker *t)
{
	explore_survey(&t->explorer);
	follow_sweep(t);
	links_reroute(&t->links);
	follow_stall(t);
	if (t->now.mono >= t->tick_at) {
		tick(t);
		links_reroute(&t->links);
	}
	crashes_review(&t->crashes);
	int64_t changes_due = changes_run(&t->changes);
	int64_t patrol_due = patrol_run(&t->patrol);
	/* Reads go first, so that none waits in the prober behind a batch of host probes. */
	int64_t reads_due = schedule_send(&t->scheduler);
	int64_t counters_due = counters_send(&t->counters);
	int64_t hosts_due = hosts_send(&t->hosts);

	announce(&t->announcer);
	int64_t probes_due = MIN(reads_due, MIN(counters_due, hosts_due));
	int64_t doubt_ends = t->links.wait_until > t->now.mono ? t->links.wait_until : NEVER;
	int64_t polls_due = MIN(changes_due, patrol_due);

	return MIN(MIN(probes_due, polls_due), MIN(doubt_ends, t->tick_at));
}

void tracker_stop(struct tracker *t)
{
	role_step(&t->role, SM_STOPS);
	announce(&t->announcer);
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
		.view.lost_at = t->announcer.lost_at,
		.view.master_missed_at = t->announcer.master_missed_at,
		.probes.link_probes = t->scheduler.reads_sent,
		.probes.host_probes = t->scheduler.host_probes_sent,
		.probes.link_timeouts = t->answers.timeouts,
		.probes.counter_reads = t->counters.sent,
		.probes.counter_timeouts = t->counters.timeouts,
		.probes.host_interval = hosts_interval(&t->hosts),
		.probes.counter_interval = counters_interval(&t->counters),
	};
}

void tracker_republish(struct tracker *t)
{
	publish_all_again(&t->publisher);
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
	struct inventory *told = saved_collect(&t->announcer);

	if (told)
		t->graph.unsaved = false;
	return told;
}

struct inventory *tracker_inventory(struct tracker *t)
{
	return saved_collect(&t->announcer);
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
