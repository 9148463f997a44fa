/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/changes.h"

/* A cable that fails shows at both its ends, so a switch with no hosts is asked less often. */
#define ROUNDS_PER_SPINE 4

struct pace {
	double share; /* of the rate */
	int64_t round_time_min;
	int64_t batch_interval;
};

/*
 * OpenSM sends almost nothing while it routes, and routing is usually brief. So this pace exceeds
 * the rate and uses up the budget's burst. The budget slows it down if the routing lasts.
 */
static const struct pace while_routing = { 1.5, 10 * MSEC, MSEC };
static const struct pace without_master = { CHANGES_SHARE, 200 * MSEC, 20 * MSEC };

static bool sm_is_routing(const struct change_watch *w)
{
	return w->role->state == MASTER && w->sm_is_routing;
}

/* Gives NULL while traps can come. */
static const struct pace *pace_now(const struct change_watch *w)
{
	if (!w->scheduler->has_prober || !w->graph->switches.count)
		return NULL;
	if (sm_is_routing(w))
		return &while_routing;
	return w->role->state == PATROLLING && master_is_late(w->master) ? &without_master : NULL;
}

static bool has_hosts(const struct node *sw)
{
	foreach_cable(c, sw) {
		if (!joins_switches(c))
			return true;
	}
	return false;
}

static void take_turns(struct change_watch *w)
{
	const struct node_list *switches = &w->graph->switches;

	for (size_t left = switches->count; left && w->turns_due >= 1; left--) {
		if (w->place >= switches->count) {
			w->place = 0;
			w->round++;
		}

		struct node *sw = switches->all[w->place++];
		bool is_due = (w->round + w->place) % ROUNDS_PER_SPINE == 0 || has_hosts(sw);

		if (!is_due || !hub_is_seen(sw) || sw->failures)
			continue;
		w->turns_due--;
		if (!is_being_read(sw))
			schedule_question(w->scheduler, sw, ASK_CHANGES, READ_POLL);
	}
}

/* An SM has cleared every switch's PortStateChange since this watch last ran. */
static void begin(struct change_watch *w, const struct pace *pace)
{
	foreach_node(sw, &w->graph->switches)
		sw->hub->shows_change = false;
	w->ran_at = w->now->mono - pace->batch_interval;
}

int64_t changes_run(struct change_watch *w)
{
	const struct pace *pace = pace_now(w);
	int64_t now = w->now->mono;

	if (!pace) {
		w->ran_at = 0;
		return NEVER;
	}
	if (!w->ran_at)
		begin(w, pace);
	if (now - w->ran_at < pace->batch_interval)
		return w->ran_at + pace->batch_interval;

	double per_second =
		MIN(pace->share * (double)w->scheduler->budget.rate,
		    (double)w->graph->switches.count * SEC / (double)pace->round_time_min);
	double batch = per_second * (double)pace->batch_interval / SEC;
	double since_last = per_second * (double)(now - w->ran_at) / SEC;

	/* Turns that were missed are not made up for in one great burst. */
	w->turns_due = MIN(w->turns_due + since_last, MAX(2 * batch, 1));
	w->ran_at = now;
	take_turns(w);
	return now + pace->batch_interval;
}

/* A question that is lost is not repeated: the switch's neighbours show it if it has died. */
void changes_take_reply(struct change_watch *w, const struct probe_reply *reply)
{
	struct read read;

	if (!schedule_finish_read(w->scheduler, reply, &read))
		return;
	if (read.question != ASK_CHANGES || reply->result != PROBE_ANSWERED || reply->mad_status)
		return;

	struct node *sw = read.node;

	if (reply->switch_info.link_has_changed && !sw->hub->shows_change) {
		if (role_reads_alone(w->role) && sw != w->graph->root)
			schedule_question(w->scheduler, sw, ASK_IDENTITY, READ_SOON);
		schedule_switch(w->scheduler, sw, READ_SOON);
	}
	/*
	 * The set bit hides further changes, so the switch is polled, by the patrol if no master.
	 */
	if (reply->switch_info.link_has_changed && sm_is_routing(w))
		traps_poll_once_more(w->traps, sw);
	sw->hub->shows_change = reply->switch_info.link_has_changed;
}
