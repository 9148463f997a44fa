/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/managers.h"

#define ASK_INTERVAL (5 * SEC)
/* A manager that has just started is asked more often, as it may take over within seconds. */
#define FIRST_INTERVAL (500 * MSEC)
#define FIRST_TIME (5 * SEC)
#define ANSWER_AGE_MAX (3 * ASK_INTERVAL + SEC)
#define SEARCH_INTERVAL SEC

#define foreach_manager(m, w) \
	for (__typeof__ (&(w)->all[0])(m) = (w)->all; (m) < (w)->all + MANAGERS_MAX; (m)++)

static struct manager *ensure(struct manager_watch *w, uint64_t guid)
{
	struct manager *room = NULL;

	foreach_manager(m, w) {
		if (m->guid == guid)
			return m;
		if (!m->guid && !room)
			room = m;
	}
	if (room)
		*room = (struct manager){ .guid = guid, .found_at = w->now->mono };
	return room;
}

static void expect(struct manager_watch *w, struct manager *m)
{
	if (!m || m->is_expected)
		return;
	m->is_expected = true;
	w->graph->unsaved = true;
}

static void ask(struct manager_watch *w, struct manager *m, const struct node *n)
{
	bool is_new = !m->stands_by && w->now->mono - m->found_at < FIRST_TIME;
	/* watch/master.c asks these two every second. */
	bool is_asked_already = n == w->graph->root ?
					w->role->has_opensm :
					m->guid == w->role->master && !w->role->master_is_missing;

	if (is_asked_already || n->told.state != STATE_UP ||
	    (m->asked_at && w->now->mono - m->asked_at < (is_new ? FIRST_INTERVAL : ASK_INTERVAL)))
		return;
	m->asked_at = w->now->mono;
	schedule_sm_probe(w->scheduler, n, ANY_SM);
}

static void search(struct manager_watch *w, const struct node_list *list)
{
	foreach_node(n, list) {
		if (n->has_sm && is_listed(n))
			ensure(w, n->port.guid);
	}
}

void managers_tick(struct manager_watch *w)
{
	if (!role_sees_fabric(w->role) || !w->scheduler->has_prober)
		return;
	if (!w->searched_at || w->now->mono - w->searched_at >= SEARCH_INTERVAL) {
		w->searched_at = w->now->mono;
		search(w, &w->graph->switches);
		search(w, &w->graph->ports);
	}
	if (w->role->has_opensm)
		expect(w, ensure(w, w->graph->root->port.guid));
	foreach_manager(m, w) {
		const struct node *n = m->guid ? graph_find(w->graph, m->guid) : NULL;

		if (n && is_listed(n) && (n->has_sm || m->is_expected))
			ask(w, m, n);
		else if (m->guid != w->role->master)
			*m = (struct manager){ 0 };
	}
}

/* By the specification, the higher priority wins, and then the lower GUID. */
static bool would_take_over(struct manager_watch *w, const struct manager *m)
{
	const struct manager *master = w->role->master ? ensure(w, w->role->master) : NULL;

	if (!master || !master->answered_at)
		return true;
	return m->priority > master->priority ||
	       (m->priority == master->priority && m->guid < master->guid);
}

void managers_take_reply(struct manager_watch *w, const struct probe_reply *reply)
{
	if (reply->result != PROBE_ANSWERED || reply->mad_status ||
	    !graph_find(w->graph, reply->sm.guid))
		return;
	struct manager *m = ensure(w, reply->sm.guid);

	if (!m)
		return;
	m->answered_at = w->now->mono;
	m->stands_by = reply->sm.is_standby;
	m->priority = reply->sm.priority;
	if (m->stands_by && !would_take_over(w, m))
		expect(w, m);
}

void managers_take_trap(struct manager_watch *w, struct node *n, bool has_sm)
{
	if (has_sm == n->has_sm)
		return;
	n->has_sm = has_sm;
	struct manager *m = ensure(w, n->port.guid);

	if (m)
		*m = (struct manager){ .guid = m->guid,
				       .is_expected = m->is_expected,
				       .found_at = w->now->mono };
}

void managers_settle(struct manager_watch *w)
{
	if (w->has_baseline || !w->role->master)
		return;
	w->has_baseline = true;
	expect(w, ensure(w, w->role->master));
	foreach_manager(m, w) {
		if (m->answered_at)
			expect(w, m);
	}
}

bool managers_have_been_asked(const struct manager_watch *w)
{
	foreach_manager(m, w) {
		if (m->asked_at && !m->answered_at && w->now->mono - m->found_at < SEC)
			return false;
	}
	return w->searched_at && (w->role->master || w->role->master_is_missing);
}

bool managers_expect(const struct manager_watch *w, uint64_t guid)
{
	foreach_manager(m, w) {
		if (m->guid == guid)
			return m->is_expected;
	}
	return false;
}

struct answering_managers managers_answering(const struct manager_watch *w)
{
	struct answering_managers found = { .master = w->role->master_is_missing ?
							      0 :
							      w->role->master };
	size_t count = 0;

	foreach_manager(m, w) {
		if (m->stands_by && m->guid != found.master &&
		    w->now->mono - m->answered_at < ANSWER_AGE_MAX)
			found.standbys[count++] = m->guid;
	}
	return found;
}

struct known_managers managers_save(const struct manager_watch *w)
{
	struct known_managers saved = { 0 };
	size_t count = 0;

	foreach_manager(m, w) {
		if (m->is_expected && w->has_baseline)
			saved.guids[count++] = m->guid;
	}
	return saved;
}

void managers_restore(struct manager_watch *w, const struct known_managers *saved)
{
	for (size_t i = 0; i < MANAGERS_MAX && saved->guids[i]; i++) {
		w->has_baseline = true;
		expect(w, ensure(w, saved->guids[i]));
	}
}
