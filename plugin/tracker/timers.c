/* SPDX-License-Identifier: BSD-2-Clause */
/* tracker_run(), which runs the timers that are due, sends probes and tells the changes. */
#include "plugin/tracker/parts.h"
#include "plugin/tracker/tracker.h"

/* The prober reports every timeout long before this. */
#define READ_TIME_MAX (10 * SEC)
/*
 * Without sweeps, the view is lost when the prober has been quiet for this long. A prober that dies
 * is usually back sooner.
 */
#define PROBER_QUIET_MAX (2 * SEC)

/* Ends a stall once the switches have been read, but not before view.lost has been told. */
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
	/*
	 * No trap reports that the SM's own link is down, so its port is polled. During a survey
	 * the poll has the lowest urgency, so that the survey does not wait for it.
	 */
	if (!root->in_flight)
		schedule_port(&t->scheduler, root, 0,
			      role_surveys(&t->role) ? READ_POLL : READ_URGENT);
	if (t->now.mono - t->scheduler.heard_at > STALL_TIME)
		master_restart_timeouts(&t->master);
	if (t->now.mono - t->scheduler.heard_at > PROBER_QUIET_MAX)
		role_step(&t->role, PROBER_IS_GONE);
	master_tick(&t->master);
	managers_tick(&t->managers);
	if (t->role.sm_stopped_answering)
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

/* After a routed sweep, changes the role to master once no read that could contradict it is due. */
static void follow_sweep(struct tracker *t)
{
	struct cable *own = own_cable(t->graph.root);

	if (!t->sweeps.unsettled || links_are_in_doubt(&t->links))
		return;
	/* A survey is checking every cable again, and is left to finish if there is a prober. */
	if ((role_surveys(&t->role) && t->scheduler.has_prober) || t->role.state == PATROL_ISOLATED)
		return;
	if (t->sweeps.routed_from < t->took_over_at && !role_reads_alone(&t->role) &&
	    !check_old_tables(t))
		return;
	/* With no prober to read the SM's own cable, the sweep is believed. */
	if (own && !t->scheduler.has_prober && own->active_in == t->sweeps.routed)
		links_raise(&t->links, own, BY_SWEEP);
	if (own && own->state != LINK_UP)
		return;
	t->sweeps.unsettled = false;
	t->took_over_at = 0;
	role_step(&t->role, SM_HAS_ROUTED);
	master_note_own_sm(&t->master, true);
}

static int64_t read_tables(struct tracker *t)
{
	int64_t forwarding_due = forwarding_send(&t->forwarding);
	int64_t partitions_due = partitions_send(&t->partitions);
	int64_t physical_due = physical_send(&t->physical);
	int64_t virtual_ports_due = virtual_ports_send(&t->virtual_ports);
	int64_t membership_due = membership_send(&t->membership);

	return MIN(MIN(MIN(forwarding_due, partitions_due), MIN(physical_due, virtual_ports_due)),
		   membership_due);
}

static int64_t judge_routes(struct tracker *t)
{
	if (!t->announcer.has_baseline)
		return NEVER;
	int64_t mirror_due = mirror_run(&t->mirror);
	int64_t breaks_due = breaks_run(&t->breaks);
	int64_t credits_due = credit_loops_run(&t->credits);
	int64_t trees_due = trees_run(&t->trees);

	return MIN(MIN(mirror_due, breaks_due), MIN(credits_due, trees_due));
}

int64_t tracker_run(struct tracker *t)
{
	explore_survey(&t->explorer);
	follow_sweep(t);
	links_reroute(&t->links);
	follow_stall(t);
	bool is_tick = t->now.mono >= t->tick_at;

	if (is_tick) {
		tick(t);
		links_reroute(&t->links);
	}
	crashes_review(&t->crashes);
	int64_t changes_due = changes_run(&t->changes);
	int64_t patrol_due = patrol_run(&t->patrol);
	/* Reads go first, so that none waits in the prober behind a batch of host probes. */
	int64_t reads_due = schedule_send(&t->scheduler);
	int64_t counters_due = counters_send(&t->counters);
	int64_t tables_due = read_tables(t);
	int64_t hosts_due = hosts_send(&t->hosts);
	struct event_id before = t->publisher.latest;

	announce(&t->announcer);
	/* Events are passed on when this returns, so the routes wait for a run that has none. */
	bool is_busy = !id_equal(before, t->publisher.latest) || schedule_is_busy(&t->scheduler);
	int64_t routes_due = is_busy ? NEVER : judge_routes(t);

	if (is_tick)
		inspector_tick(&t->inspector);
	int64_t probes_due = MIN(MIN(reads_due, tables_due), MIN(counters_due, hosts_due));
	int64_t doubt_ends = t->links.wait_until > t->now.mono ? t->links.wait_until : NEVER;
	int64_t polls_due = MIN(MIN(changes_due, patrol_due), routes_due);

	return MIN(MIN(probes_due, polls_due), MIN(doubt_ends, t->tick_at));
}
