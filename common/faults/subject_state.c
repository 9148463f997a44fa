/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/subject_state.h"
#include "common/model/store/host.h"
#include "common/model/store/links.h"
#include "common/model/store/open_faults.h"
#include "common/util/text.h"

static void read_port(struct subject_state *s, const struct store *store)
{
	const struct port_record *p = ports_find(&store->ports, s->subject.port.guid);

	if (!p)
		return;
	struct port_status status = status_from(p);
	bool is_crash = s->subject.type == EVENT_HOST_DOWN;

	s->is_well = (is_crash ? p->host_state : p->state) == STATE_UP;
	s->since = p->since;
	s->silence = p->silence;
	s->subject.port = status.port;
	s->subject.port.aliases = NULL;
	s->subject.peer = status.peer;
	if (!port_is_lost(p))
		return;
	s->subject.caveats = p->caveats;
	if (!is_crash && p->state == STATE_DOWN)
		s->subject.reason = p->reason;
}

/*
 * A host counts as silenced only if all its ports are, so that one cable's silence cannot hide a
 * dead host.
 */
static void read_host(struct subject_state *s, const struct store *store)
{
	struct host_view host;

	host_find(&host, &store->ports, &s->subject.port);
	bool has_link = false;

	s->subject.caveats = 0;
	for (size_t i = 0; i < host.count; i++) {
		if (!host.ports[i]->silence)
			s->silence = 0;
		has_link |= host.ports[i]->state == STATE_UP;
	}
	s->is_well = has_link && host_condition(&host) != CONDITION_CRASHED &&
		     (s->subject.reason == REASON_LINK_DOWN || !host_is_unheard(&host));
}

static void read_link(struct subject_state *s, const struct store *store)
{
	const struct event *e = &s->subject;
	const struct link_status *link =
		store_link(store, (struct link_end){ e->port.guid, e->port.num });
	enum defect defect = event_types[e->type].defect;
	struct link_view view;

	if (!link || !link_view_of(store, link, &view))
		return;
	/* Another cable may be in that port by now. */
	if (e->peer.node_guid &&
	    (view.ends[1].node_guid != e->peer.node_guid || view.ends[1].num != e->peer.num))
		return;
	bool is_down = e->type == EVENT_LINK_DOWN;
	struct event now = is_down ? link_as_event(&view) : link_defect_event(&view, defect);

	s->is_well = is_down ? link->state == STATE_UP && link->active : !link->has[defect];
	s->since = is_down ? link->since : 0;
	s->silence = link->silence;
	s->subject.port = now.port;
	s->subject.port.aliases = NULL;
	s->subject.peer = now.peer;
	s->subject.caveats = now.caveats;
	if (event_types[e->type].detail == DETAIL_RATES)
		s->subject.rates = now.rates;
	if (e->type == EVENT_LINK_ERRORS && now.errors.count > e->errors.count)
		s->subject.errors = now.errors;
	if (e->type == EVENT_LINK_UNRELIABLE)
		s->subject.failures = MAX(now.failures, e->failures);
}

static void read_switch(struct subject_state *s, const struct store *store)
{
	const struct switch_status *sw = store_switch(store, s->subject.port.node_guid);

	if (!sw)
		return;
	s->is_well = sw->state == STATE_UP && !sw->is_unseen;
	s->since = sw->since;
	s->silence = sw->silence;
	s->subject.port = sw->port;
}

static void look_at_finding(struct subject_state *s, const struct store *store)
{
	const struct stored_finding *open = store_finding(store, &s->subject);
	const struct port_record *p = ports_find(&store->ports, s->subject.port.guid);
	const struct switch_status *sw = store_switch(store, s->subject.port.guid);

	s->is_well = !open;
	if (open) {
		s->subject = open->event;
		s->silence = open->silence;
	} else if (p || sw) {
		/* A pager may remember no more of it than its type and its port. */
		text_copy(s->subject.port.name, NAME_LEN, p ? p->port.name : sw->port.name);
	}
}

struct subject_state subject_state_of(const struct fault *f, const struct store *store)
{
	struct subject_state s = { .subject = f->event };

	if (event_is_finding(&f->event))
		look_at_finding(&s, store);
	else if (event_changes_port(&f->event))
		read_port(&s, store);
	else if (event_subject(&f->event) == SUBJECT_LINK)
		read_link(&s, store);
	else if (event_subject(&f->event) == SUBJECT_SWITCH)
		read_switch(&s, store);
	if (f->is_whole_host)
		read_host(&s, store);
	return s;
}

/* A fault keeps the names and the place that it began with, and when and how it was told. */
static void refresh(struct fault_record *record, struct fault *f, struct subject_state *s)
{
	if (f->silence != s->silence || f->is_silenced != (s->silence != 0))
		record->set.serial++;
	f->silence = s->silence;
	f->is_silenced = s->silence != 0;
	s->subject.port = f->event.port;
	s->subject.peer = f->event.peer;
	s->subject.id = f->event.id;
	s->subject.time = f->event.time;
	s->subject.late_ms = f->event.late_ms;
	f->event = s->subject;
	if (event_changes_port(&f->event))
		causes_count_ports(&record->causes, f);
}

static void end_unseen(struct fault_record *record, struct fault *f, int64_t time)
{
	fault_record_end(
		record, f,
		&(struct event){ .type = event_type_that_ends(f->event.type), .time = time });
}

/*
 * Ending a port's fault may end its host's fault too, so the loop goes on from the last fault that
 * is still open.
 */
static void review_open(struct fault_record *record, bool is_live, int64_t now)
{
	struct fault *kept = NULL, *f;

	while ((f = fault_set_next(&record->set, kept)) && fault_is_open(f)) {
		struct subject_state s = subject_state_of(f, record->causes.store);
		bool is_newer = s.since > f->from;

		if (s.is_well && (is_live || is_newer)) {
			end_unseen(record, f, is_newer ? s.since : MAX(now, f->from));
			if (kept && !fault_is_open(kept))
				kept = NULL;
			continue;
		}
		if (!s.is_well && (is_live || f->event.type == EVENT_LINK_ERRORS))
			refresh(record, f, &s);
		kept = f;
	}
}

struct missing_fault_search {
	const struct fault_set *set;
	bool is_live;
};

static bool is_missing(void *search, const struct event *e)
{
	const struct missing_fault_search *s = search;
	const struct topic *topic = fault_set_find_topic(s->set, fault_topic(e));

	return !topic ||
	       (!topic->open && !topic->is_forgotten && (s->is_live || e->time > topic->ended_at));
}

static int compare_beginnings(const void *x, const void *y)
{
	const struct event *a = x, *b = y;

	return compare_numbers((uint64_t)a->time, (uint64_t)b->time);
}

static void add_missing(struct fault_record *record, bool is_live)
{
	struct open_faults found;

	if (open_faults_find(&found, record->causes.store, is_missing,
			     &(struct missing_fault_search){ &record->set, is_live }) < 0)
		record->set.has_failed = true;
	if (found.count)
		qsort(found.all, found.count, sizeof(*found.all), compare_beginnings);
	for (size_t i = 0; i < found.count; i++) {
		const struct event *e = &found.all[i];
		const struct topic *topic = fault_set_find_topic(&record->set, fault_topic(e));

		fault_record_open(record, e, e->time || !topic ? e->time : topic->ended_at);
	}
	free(found.all);
}

void fault_record_take_store(struct fault_record *record, bool is_live, int64_t now)
{
	add_missing(record, is_live);
	review_open(record, is_live, now);
}

static void take_condition(struct fault_record *record, const struct event *e, bool holds,
			   int64_t now)
{
	struct fault *f = fault_set_find(&record->set, fault_topic(e));
	const struct engine_run *engine = engine_runs_find(&record->runs, e->sm);
	/*
	 * An engine that restarted without its saved state sends no end for an earlier run's fault.
	 */
	bool is_of_earlier_run =
		f && f->event.id.seq && engine && engine->run_began_at > f->event.time;

	if (holds && !f)
		fault_record_open(record, e, e->time ? e->time : now);
	else if (holds)
		f->event.reason = e->reason;
	else if (f)
		end_unseen(record, f, is_of_earlier_run ? engine->run_began_at : now);
}

void fault_record_take_view(struct fault_record *record, const struct engine_view *view,
			    int64_t now)
{
	struct event lost = { .type = EVENT_VIEW_LOST,
			      .reason = view->lost_for,
			      .time = view->lost_at,
			      .sm = view->sm };
	struct event missing = { .type = EVENT_SM_MISSING,
				 .time = view->master_missed_at,
				 .sm = view->sm };

	take_condition(record, &lost, view->lost_for != REASON_NONE, now);
	take_condition(record, &missing, view->master_is_missing, now);
}
