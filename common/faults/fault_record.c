/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/fault_record.h"

void fault_record_init(struct fault_record *record, const struct store *store)
{
	*record = (struct fault_record){ .causes = { .set = &record->set, .store = store },
					 .runs.set = &record->set };
	fault_set_init(&record->set);
}

void fault_record_free(struct fault_record *record)
{
	engine_runs_free(&record->runs);
	fault_set_free(&record->set);
}

struct fault *fault_record_open(struct fault_record *record, const struct event *e, int64_t from)
{
	struct topic *topic = fault_set_topic(&record->set, fault_topic(e));

	if (!topic || topic->open)
		return topic ? topic->open : NULL;
	struct fault *f = fault_set_open(&record->set, topic, e, from);

	if (f) {
		f->host_ports = topic->host_ports;
		causes_note_opened(&record->causes, f);
	}
	return f;
}

void fault_record_end(struct fault_record *record, struct fault *f, const struct event *ending)
{
	fault_set_end(&record->set, f, ending);
	causes_note_ended(&record->causes, f);
}

/*
 * Opens a fault for an end whose beginning was not seen. Down and up alternate, so the fault began
 * after the topic's last end.
 */
static struct fault *open_unseen(struct fault_record *record, struct topic *topic,
				 const struct event *ending)
{
	struct event unseen = *ending;

	/* A forgotten subject's fault has already ended, and a new subject has had no fault. */
	if (topic->is_forgotten || ending->is_new) {
		topic->is_forgotten = false;
		topic->ended_at = ending->time;
		return NULL;
	}
	unseen.type = event_type_that_begins(ending->type);
	unseen.id = (struct event_id){ 0 };
	unseen.reason = REASON_NONE;
	struct fault *f = fault_set_open(&record->set, topic, &unseen, topic->ended_at);

	if (f)
		causes_note_unseen(&record->causes, f);
	return f;
}

static struct fault *take_end(struct fault_record *record, const struct event *e)
{
	struct topic *topic = fault_set_topic(&record->set, fault_topic(e));
	struct fault *f = topic ? topic->open : NULL;

	if (topic && !f)
		f = open_unseen(record, topic, e);
	if (!f)
		return NULL;
	/* The event that ends an alarm has the final count. */
	if (e->type == EVENT_LINK_CLEAN && e->errors.count > f->event.errors.count)
		f->event.errors = e->errors;
	if (e->type == EVENT_LINK_RELIABLE)
		f->event.failures = MAX(f->event.failures, e->failures);
	fault_record_end(record, f, e);
	return f;
}

/* A forgotten port will never have a host.up, so its crash ends here. */
static void forget_crash(struct fault_record *record, const struct event *e)
{
	struct fault *crash = fault_set_find(&record->set, port_topic(EVENT_HOST_DOWN, &e->port));

	if (crash)
		fault_record_end(record, crash, e);
}

/* A view may be lost for a second reason before it is restored. */
static struct fault *lose_view(struct fault_record *record, const struct event *e)
{
	struct fault *earlier = fault_set_find(&record->set, fault_topic(e));
	bool has_stalled = e->reason == REASON_STALLED && e->unwatched_since;

	if (earlier && earlier->event.reason == e->reason)
		return earlier;
	if (earlier)
		fault_record_end(record, earlier, e);
	const struct engine_run *engine = engine_runs_find(&record->runs, e->sm);
	/* A stall cannot have begun before the engine's run did. */
	int64_t stalled_at = MAX(e->unwatched_since, engine ? engine->run_began_at + 1 : 0);

	return fault_record_open(record, e, has_stalled ? MIN(stalled_at, e->time) : e->time);
}

/*
 * A crash begins with the first unanswered probe. If the kernel has not answered since its link
 * came up a moment ago, the crash begins when the link came up.
 */
static int64_t beginning_of(const struct fault_record *record, const struct event *e)
{
	const struct topic *link =
		e->type == EVENT_HOST_DOWN && e->caveats & CAVEAT_BOOTING ?
			fault_set_find_topic(&record->set, port_topic(EVENT_PORT_DOWN, &e->port)) :
			NULL;

	return link && llabs(e->time - link->ended_at) < SETTLING_TIME ?
		       MIN(link->ended_at, e->time) :
		       event_began_at(e);
}

static struct fault *take_new_lid(struct fault_record *record, const struct event *e)
{
	struct fault *f =
		e->before.lid != e->port.lid ? fault_record_open(record, e, e->time) : NULL;

	if (f)
		fault_set_end(&record->set, f, e);
	return f;
}

static struct fault *end_finding(struct fault_record *record, const struct event *e)
{
	struct fault *f = fault_set_find(&record->set, fault_topic(e));

	if (f)
		fault_record_end(record, f, e);
	return f;
}

static void note_end_of_silence(struct fault_record *record, const struct event *reminder)
{
	struct event still = *reminder;

	still.type = reminder->still;
	struct fault *own = fault_set_find(&record->set, fault_topic(&still)),
		     *host = fault_set_find(&record->set, whole_host_topic(&still.port));

	if (own)
		own->unsilenced_at = reminder->time;
	if (host && event_changes_port(&still))
		host->unsilenced_at = reminder->time;
}

const struct fault *fault_record_take(struct fault_record *record, const struct event *e)
{
	fault_record_settle(record, e->time);
	engine_runs_take(&record->runs, e);
	if (e->type == EVENT_VIEW_LOST)
		return lose_view(record, e);
	if (e->type == EVENT_ADDRESS_CHANGED)
		return take_new_lid(record, e);
	if (e->type == EVENT_CHECK_ENDED)
		return end_finding(record, e);
	if (event_begins_fault(e))
		return fault_record_open(record, e, beginning_of(record, e));
	if (e->type == EVENT_SILENCE_ENDED)
		note_end_of_silence(record, e);
	if (e->type == EVENT_PORT_FORGOTTEN)
		forget_crash(record, e);
	return event_type_that_begins(e->type) != EVENT_UNKNOWN ? take_end(record, e) : NULL;
}

const struct fault *fault_record_take_merged(struct fault_record *record, const struct event *e,
					     bool is_duplicate)
{
	if (!is_duplicate || event_types[e->type].flags & EVENT_FOR_ALL)
		return fault_record_take(record, e);
	struct fault *f = fault_kinds[e->type].begins_unseen ?
				  fault_set_find(&record->set, fault_topic(e)) :
				  NULL;

	/* The engine that told of it first may have only just started. */
	if (f)
		f->from = MIN(f->from, event_began_at(e));
	engine_runs_note_presence(&record->runs, e);
	return NULL;
}

void fault_record_note_end(struct fault_record *record, uint64_t sm, int64_t time)
{
	engine_runs_note_end(&record->runs, sm, time);
	const struct fault *lapse = fault_set_find(&record->set, engine_topic(SUBJECT_SM, sm));
	struct fault *missing = fault_set_find(&record->set, engine_topic(SUBJECT_MASTER, sm));

	/* A stopped engine knows nothing of the master, and another engine may have found one. */
	if (lapse && missing)
		fault_record_end(record, missing,
				 &(struct event){ .type = lapse->event.type, .time = lapse->from });
}

void fault_record_settle(struct fault_record *record, int64_t now)
{
	for (struct fault *f; (f = fault_set_settled(&record->set, now));) {
		if (record->visit)
			record->visit(record->arg, f);
		causes_note_settled(&record->causes, f);
		fault_set_remove(&record->set, f);
	}
}

void fault_record_finish(struct fault_record *record)
{
	foreach_fault(f, &record->set)
		record->visit(record->arg, f);
}
