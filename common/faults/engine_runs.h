/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the times at which an engine did not watch, which are faults like any other. */
#ifndef IBHERALD_COMMON_FAULTS_ENGINE_RUNS_H
#define IBHERALD_COMMON_FAULTS_ENGINE_RUNS_H

#include "common/faults/fault_set.h"

/* What one engine's events have said so far. */
struct engine_run {
	uint64_t sm;
	uint32_t run;
	enum role role; /* ROLE_STARTING until one is told */
	int64_t heard_at;
	int64_t run_began_at;
};

struct engine_runs {
	struct fault_set *set;
	struct engine_run *all;
	size_t count;
	uint64_t new_master; /* of the last sm.changed */
	int64_t new_master_at;
};

/* Takes every event, each engine's in order. */
void engine_runs_take(struct engine_runs *runs, const struct event *event);
/* Records only that the event's engine was running at the event's time. */
void engine_runs_note_presence(struct engine_runs *runs, const struct event *event);
/* The engine on port @sm has no more events. It ran until @time, or still runs if that is NEVER. */
void engine_runs_note_end(struct engine_runs *runs, uint64_t sm, int64_t time);
/* Returns NULL if the engine on port @sm has had no event. */
struct engine_run *engine_runs_find(const struct engine_runs *runs, uint64_t sm);
void engine_runs_free(struct engine_runs *runs);

#endif
