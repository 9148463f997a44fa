/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/standing.h"
#include "common/model/host.h"
#include "common/model/links.h"
#include "common/model/open_faults.h"

static void look_at_port(struct standing *s, const struct store *store)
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

/* A silence of one of its cables must not hide the death of a host. */
static void look_at_host(struct standing *s, const struct store *store)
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

static void look_at_link(struct standing *s, const struct store *store)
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

static void look_at_switch(struct standing *s, const struct store *store)
{
	const struct switch_status *sw = store_switch(store, s->subject.port.node_guid);

	if (!sw)
		return;
	s->is_well = sw->state == STATE_UP && !sw->is_unseen;
	s->since = sw->since;
	s->silence = sw->silence;
	s->subject.port = sw->port;
}

struct standing standing_of(const struct fault *f, const struct store *store)
{
	struct standing s = { .subject = f->event };

	if (event_changes_port(&f->event))
		look_at_port(&s, store);
	else if (event_subject(&f->event) == SUBJECT_LINK)
		look_at_link(&s, store);
	else if (event_subject(&f->event) == SUBJECT_SWITCH)
		look_at_switch(&s, store);
	if (f->is_whole_host)
		look_at_host(&s, store);
	return s;
}

/* A fault keeps the names and the place that it began with. */
static void refresh(struct ledger *l, struct fault *f, struct standing *s)
{
	if (f->silence != s->silence || f->is_silenced != (s->silence != 0))
		l->set.serial++;
	f->silence = s->silence;
	f->is_silenced = s->silence != 0;
	s->subject.port = f->event.port;
	s->subject.peer = f->event.peer;
	f->event = s->subject;
	if (event_changes_port(&f->event))
		causes_count_ports(&l->causes, f);
}

static void end_unseen(struct ledger *l, struct fault *f, int64_t time)
{
	ledger_end(l, f,
		   &(struct event){ .type = event_type_that_ends(f->event.type), .time = time });
}

/* The end of a port's fault may end that of its host too, so the next is found anew. */
static void review_open(struct ledger *l, bool is_live, int64_t now)
{
	struct fault *kept = NULL, *f;

	while ((f = fault_set_next(&l->set, kept)) && fault_is_open(f)) {
		struct standing s = standing_of(f, l->causes.store);
		bool is_newer = s.since > f->from;

		if (s.is_well && (is_live || is_newer)) {
			end_unseen(l, f, is_newer ? s.since : MAX(now, f->from));
			if (kept && !fault_is_open(kept))
				kept = NULL;
			continue;
		}
		if (!s.is_well && (is_live || f->event.type == EVENT_LINK_ERRORS))
			refresh(l, f, &s);
		kept = f;
	}
}

struct search {
	const struct fault_set *set;
	bool is_live;
};

static bool is_missing(void *search, const struct event *e)
{
	const struct search *s = search;
	const struct topic *topic = fault_set_find_topic(s->set, fault_topic(e));

	return !topic ||
	       (!topic->open && !topic->is_forgotten && (s->is_live || e->time > topic->ended_at));
}

static int compare_beginnings(const void *x, const void *y)
{
	const struct event *a = x, *b = y;

	return compare_numbers((uint64_t)a->time, (uint64_t)b->time);
}

static void add_missing(struct ledger *l, bool is_live)
{
	struct open_faults found;

	if (open_faults_find(&found, l->causes.store, is_missing,
			     &(struct search){ &l->set, is_live }) < 0)
		l->set.has_failed = true;
	if (found.count)
		qsort(found.all, found.count, sizeof(*found.all), compare_beginnings);
	for (size_t i = 0; i < found.count; i++) {
		const struct event *e = &found.all[i];
		const struct topic *topic = fault_set_find_topic(&l->set, fault_topic(e));

		ledger_open(l, e, e->time || !topic ? e->time : topic->ended_at);
	}
	free(found.all);
}

void standing_take_store(struct ledger *l, bool is_live, int64_t now)
{
	add_missing(l, is_live);
	review_open(l, is_live, now);
}

static void take_condition(struct ledger *l, const struct event *e, bool holds, int64_t now)
{
	struct fault *f = fault_set_find(&l->set, fault_topic(e));
	const struct watcher *watcher = watchers_find(&l->watchers, e->sm);
	/* An engine that has lost its state knows nothing of it, and has told no end. */
	bool is_of_earlier_run =
		f && f->event.id.seq && watcher && watcher->run_began_at > f->event.time;

	if (holds && !f)
		ledger_open(l, e, e->time ? e->time : now);
	else if (holds)
		f->event.reason = e->reason;
	else if (f)
		end_unseen(l, f, is_of_earlier_run ? watcher->run_began_at : now);
}

void standing_take_outlook(struct ledger *l, const struct outlook *o, int64_t now)
{
	struct event lost = {
		.type = EVENT_VIEW_LOST, .reason = o->lost_for, .time = o->lost_at, .sm = o->sm
	};
	struct event missing = { .type = EVENT_SM_MISSING,
				 .time = o->master_missed_at,
				 .sm = o->sm };

	take_condition(l, &lost, o->lost_for != REASON_NONE, now);
	take_condition(l, &missing, o->master_is_missing, now);
}
