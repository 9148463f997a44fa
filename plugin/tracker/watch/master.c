/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/master.h"

#define PROBE_INTERVAL SEC
#define LATE_TIME (PROBE_INTERVAL + 3 * TICK)
#define UNANSWERED_MAX (5 * SEC)
/* A master counts as new for this long, as it knows nothing of faults before its first sweep. */
#define NEW_TIME (5 * SEC)
/* The subscription is renewed, as an SM that restarts between two probes loses it unnoticed. */
#define RENEWAL_INTERVAL (10 * SEC)

static int64_t unanswered_for(const struct master_watch *w, int64_t answered_at)
{
	return w->now->mono - MAX(answered_at, w->counted_from);
}

void master_restart_timeouts(struct master_watch *w)
{
	w->counted_from = w->now->mono;
}

bool master_is_late(const struct master_watch *w)
{
	if (w->changed_at && w->now->mono - w->changed_at < NEW_TIME)
		return true;
	return w->role->master_is_missing ||
	       unanswered_for(w, w->role->master_answered_at) > LATE_TIME;
}

static void note_master(struct master_watch *w, uint64_t guid)
{
	if (w->role->master && w->role->master != guid)
		w->changed_at = w->now->mono;
	/* A master that is new, or has been away, may not know the subscription. */
	if (w->role->master != guid || master_is_late(w)) {
		w->subscribe_at = 0;
		w->forwards_notices = false;
	}
	w->role->master = guid;
	w->role->master_answered_at = w->now->mono;
	w->role->master_is_missing = false;
}

void master_note_own_sm(struct master_watch *w, bool is_master)
{
	w->own_answered_at = w->now->mono;
	w->own_is_master = is_master;
	w->own_master_from = is_master ? w->own_master_from ?: w->now->mono : 0;
	w->role->sm_stopped_answering = false;
	w->was_master = false;
	if (is_master)
		note_master(w, w->graph->root->port.guid);
}

void master_take_reply(struct master_watch *w, const struct probe_reply *reply)
{
	bool is_good = reply->result == PROBE_ANSWERED && !reply->mad_status;

	if (reply->kind == PROBE_SUBSCRIBE && !is_good)
		w->forwards_notices = false;
	if (reply->kind == PROBE_SUBSCRIBE || !is_good || (uint8_t)reply->token == ANY_SM)
		return;
	if ((uint8_t)reply->token == OTHER_SM) {
		if (reply->sm.is_master && !w->own_is_master) {
			note_master(w, reply->sm.guid);
			w->role->other_master_answered_at = w->now->mono;
		}
		return;
	}
	/* Our SM answers again as master, so the last sweep that it made still holds. */
	if (w->was_master && reply->sm.is_master)
		role_step(w->role, SM_HAS_ROUTED);
	master_note_own_sm(w, reply->sm.is_master);
}

static void ask(struct master_watch *w)
{
	const struct node *root = w->graph->root;
	const struct node *master = graph_find_lid(w->graph, w->role->master_lid);

	w->asked_at = w->now->mono;
	if (w->role->has_opensm)
		schedule_sm_probe(w->scheduler, root, OWN_SM);
	if (master && !w->own_is_master && !(master == root && w->role->has_opensm))
		schedule_sm_probe(w->scheduler, master, OTHER_SM);
}

void master_tick(struct master_watch *w)
{
	struct role_machine *role = w->role;

	if (!role_sees_fabric(role) || !w->scheduler->has_prober) {
		master_restart_timeouts(w);
		return;
	}
	if (w->now->mono - w->asked_at >= PROBE_INTERVAL)
		ask(w);
	if (!role->has_opensm && w->scheduler->may_subscribe && role->master &&
	    !role->master_is_missing && w->now->mono >= w->subscribe_at) {
		w->subscribe_at = w->now->mono + RENEWAL_INTERVAL;
		schedule_subscription(w->scheduler, role->master_lid);
	}
	if (role->has_opensm && !role->sm_stopped_answering &&
	    unanswered_for(w, w->own_answered_at) >= UNANSWERED_MAX) {
		w->was_master = role->state == MASTER;
		w->own_is_master = false;
		role->sm_stopped_answering = true;
		role_step(role, SM_GIVES_NO_HINTS);
	}
	int64_t silence = unanswered_for(w, role->master_answered_at);

	if (!role->master_is_missing && silence >= UNANSWERED_MAX) {
		role->master_is_missing = true;
		role->master_silent_from = w->now->mono - silence + PROBE_INTERVAL;
	}
}
