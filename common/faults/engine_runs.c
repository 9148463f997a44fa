/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/engine_runs.h"
#include "common/util/array.h"

#define OBSERVER_LAG_MAX (10 * SEC)

struct engine_run *engine_runs_find(const struct engine_runs *runs, uint64_t sm)
{
	for (size_t i = 0; i < runs->count; i++) {
		if (runs->all[i].sm == sm)
			return &runs->all[i];
	}
	return NULL;
}

void engine_runs_free(struct engine_runs *runs)
{
	free(runs->all);
}

static void end_lapse(struct engine_runs *runs, const struct event *e)
{
	struct fault *lapse = fault_set_find(runs->set, engine_topic(SUBJECT_SM, e->sm));

	if (lapse)
		fault_set_end(runs->set, lapse, e);
}

static void open_lapse(struct engine_runs *runs, const struct event *e, int64_t from)
{
	struct topic *topic = fault_set_topic(runs->set, engine_topic(SUBJECT_SM, e->sm));

	if (topic && !topic->open)
		fault_set_open(runs->set, topic, e, from);
}

static void note_unreported_stop(struct engine_runs *runs, uint64_t sm, int64_t time)
{
	open_lapse(runs, &(struct event){ .type = EVENT_SM_STOPPED, .sm = sm }, time);
}

void engine_runs_note_end(struct engine_runs *runs, uint64_t sm, int64_t time)
{
	const struct engine_run *engine = engine_runs_find(runs, sm);

	/* Whatever @time says, the engine was running at its last event. */
	if (engine && time != NEVER)
		note_unreported_stop(runs, sm, MAX(time, engine->heard_at + 1));
}

static bool watches(enum role role)
{
	return role == ROLE_MASTER || role == ROLE_STANDBY || role == ROLE_OBSERVER;
}

static bool is_takeover(enum role before, enum role after)
{
	return (before == ROLE_STANDBY && after == ROLE_MASTER) ||
	       (before == ROLE_MASTER && after == ROLE_STANDBY);
}

static void take_role(struct engine_runs *runs, struct engine_run *engine, const struct event *e)
{
	enum role role = event_types[e->type].role;

	end_lapse(runs, e);
	if (is_takeover(engine->role, role)) {
		open_lapse(runs, e, e->time);
		end_lapse(runs, e);
	}
	if (!watches(role))
		open_lapse(runs, e, e->time);
	engine->role = role;
}

/* Each observer tells of a takeover, and so does the new master's own engine if it has one. */
static void take_new_master(struct engine_runs *runs, const struct event *e)
{
	const struct engine_run *own = engine_runs_find(runs, e->master);
	bool is_told =
		e->master == runs->new_master && e->time - runs->new_master_at < OBSERVER_LAG_MAX;

	runs->new_master = e->master;
	runs->new_master_at = e->time;
	if (is_told || (own && (own->role == ROLE_MASTER || own->role == ROLE_STANDBY)))
		return;
	open_lapse(runs, e, e->time);
	end_lapse(runs, e);
}

void engine_runs_note_presence(struct engine_runs *runs, const struct event *e)
{
	struct engine_run *engine = engine_runs_find(runs, e->sm);

	if (engine) {
		if (e->id.run == engine->run)
			engine->heard_at = e->time;
		return;
	}
	engine = ARRAY_APPEND(runs->all, runs->count);
	runs->set->has_failed |= !engine;
	if (!engine)
		return;
	*engine = (struct engine_run){ e->sm, e->id.run, ROLE_STARTING, e->time, e->time };
	/* Nothing is known of the time before its oldest event. */
	note_unreported_stop(runs, e->sm, 0);
	end_lapse(runs, e);
}

void engine_runs_take(struct engine_runs *runs, const struct event *e)
{
	engine_runs_note_presence(runs, e);
	if (e->type == EVENT_SM_CHANGED)
		take_new_master(runs, e);
	struct engine_run *engine =
		event_subject(e) == SUBJECT_SM ? engine_runs_find(runs, e->sm) : NULL;

	if (!engine)
		return;
	if (e->id.run != engine->run) {
		/*
		 * The earlier run may have ended with no sm.stopped, and its role does not carry
		 * over.
		 */
		engine_runs_note_end(runs, e->sm, e->unwatched_since);
		*engine = (struct engine_run){ e->sm, e->id.run, ROLE_STARTING, e->time, e->time };
	}
	take_role(runs, engine, e);
}
