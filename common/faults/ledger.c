/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/ledger.h"

void ledger_init(struct ledger *l, const struct store *store)
{
	*l = (struct ledger){ .causes = { .set = &l->set, .store = store },
			      .watchers.set = &l->set };
	fault_set_init(&l->set);
}

void ledger_free(struct ledger *l)
{
	watchers_free(&l->watchers);
	fault_set_free(&l->set);
}

struct fault *ledger_open(struct ledger *l, const struct event *e, int64_t from)
{
	struct topic *topic = fault_set_topic(&l->set, fault_topic(e));

	if (!topic || topic->open)
		return topic ? topic->open : NULL;
	struct fault *f = fault_set_open(&l->set, topic, e, from);

	if (f) {
		f->host_ports = topic->host_ports;
		causes_note_opened(&l->causes, f);
	}
	return f;
}

void ledger_end(struct ledger *l, struct fault *f, const struct event *ending)
{
	fault_set_end(&l->set, f, ending);
	causes_note_ended(&l->causes, f);
}

/* Down and up alternate, so an end with no beginning had one after the last end. */
static struct fault *open_unseen(struct ledger *l, struct topic *topic, const struct event *ending)
{
	struct event unseen = *ending;

	/* What returns after it was forgotten has had its end, and what is new has had none. */
	if (topic->is_forgotten || ending->is_new) {
		topic->is_forgotten = false;
		topic->ended_at = ending->time;
		return NULL;
	}
	unseen.type = event_type_that_begins(ending->type);
	unseen.id = (struct event_id){ 0 };
	unseen.reason = REASON_NONE;
	struct fault *f = fault_set_open(&l->set, topic, &unseen, topic->ended_at);

	if (f)
		causes_note_unseen(&l->causes, f);
	return f;
}

static struct fault *take_end(struct ledger *l, const struct event *e)
{
	struct topic *topic = fault_set_topic(&l->set, fault_topic(e));
	struct fault *f = topic ? topic->open : NULL;

	if (topic && !f)
		f = open_unseen(l, topic, e);
	if (!f)
		return NULL;
	/* The end of an alarm has the whole count. */
	if (e->type == EVENT_LINK_CLEAN && e->errors.count > f->event.errors.count)
		f->event.errors = e->errors;
	if (e->type == EVENT_LINK_RELIABLE)
		f->event.failures = MAX(f->event.failures, e->failures);
	ledger_end(l, f, e);
	return f;
}

/* Its kernel will never be heard to answer again. */
static void forget_crash(struct ledger *l, const struct event *e)
{
	struct fault *crash = fault_set_find(&l->set, port_topic(EVENT_HOST_DOWN, &e->port));

	if (crash)
		ledger_end(l, crash, e);
}

/* A view may be lost for a second reason before it is restored. */
static struct fault *lose_view(struct ledger *l, const struct event *e)
{
	struct fault *earlier = fault_set_find(&l->set, fault_topic(e));
	bool has_stalled = e->reason == REASON_STALLED && e->unwatched_since;

	if (earlier && earlier->event.reason == e->reason)
		return earlier;
	if (earlier)
		ledger_end(l, earlier, e);
	const struct watcher *watcher = watchers_find(&l->watchers, e->sm);
	/* It did not stand still before it had told its role. */
	int64_t stalled_at = MAX(e->unwatched_since, watcher ? watcher->run_began_at + 1 : 0);

	return ledger_open(l, e, has_stalled ? MIN(stalled_at, e->time) : e->time);
}

/* A crash begins with the first unanswered probe, or with a link that was never answered on. */
static int64_t beginning_of(const struct ledger *l, const struct event *e)
{
	const struct topic *link =
		e->type == EVENT_HOST_DOWN && e->caveats & CAVEAT_BOOTING ?
			fault_set_find_topic(&l->set, port_topic(EVENT_PORT_DOWN, &e->port)) :
			NULL;

	return link && llabs(e->time - link->ended_at) < SETTLING_TIME ?
		       MIN(link->ended_at, e->time) :
		       e->time - e->silent_ms * MSEC;
}

static struct fault *take_new_lid(struct ledger *l, const struct event *e)
{
	struct fault *f = e->before.lid != e->port.lid ? ledger_open(l, e, e->time) : NULL;

	if (f)
		fault_set_end(&l->set, f, e);
	return f;
}

const struct fault *ledger_take(struct ledger *l, const struct event *e)
{
	ledger_settle(l, e->time);
	watchers_take(&l->watchers, e);
	if (e->type == EVENT_VIEW_LOST)
		return lose_view(l, e);
	if (e->type == EVENT_ADDRESS_CHANGED)
		return take_new_lid(l, e);
	if (event_begins_fault(e))
		return ledger_open(l, e, beginning_of(l, e));
	if (e->type == EVENT_PORT_FORGOTTEN)
		forget_crash(l, e);
	return event_type_that_begins(e->type) != EVENT_UNKNOWN ? take_end(l, e) : NULL;
}

const struct fault *ledger_take_merged(struct ledger *l, const struct event *e, bool is_repeat)
{
	if (!is_repeat || event_types[e->type].flags & EVENT_FOR_ALL)
		return ledger_take(l, e);
	watchers_note_presence(&l->watchers, e);
	return NULL;
}

void ledger_note_end(struct ledger *l, uint64_t sm, int64_t time)
{
	watchers_note_end(&l->watchers, sm, time);
	const struct fault *lapse = fault_set_find(&l->set, engine_topic(SUBJECT_SM, sm));
	struct fault *missing = fault_set_find(&l->set, engine_topic(SUBJECT_MASTER, sm));

	/* From then on it knows nothing of the master, and another may have found one. */
	if (lapse && missing)
		ledger_end(l, missing,
			   &(struct event){ .type = lapse->event.type, .time = lapse->from });
}

void ledger_settle(struct ledger *l, int64_t now)
{
	for (struct fault *f; (f = fault_set_settled(&l->set, now));) {
		if (l->visit)
			l->visit(l->arg, f);
		causes_note_settled(&l->causes, f);
		fault_set_remove(&l->set, f);
	}
}

void ledger_finish(struct ledger *l)
{
	foreach_fault(f, &l->set)
		l->visit(l->arg, f);
}
