/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Folds events into faults. This is the one place that pairs a beginning with its
 * end: for the server as things happen, and for any journal afterwards.
 */
#ifndef IBHERALD_COMMON_FAULTS_FAULT_RECORD_H
#define IBHERALD_COMMON_FAULTS_FAULT_RECORD_H

#include "common/faults/causes.h"
#include "common/faults/engine_runs.h"

typedef void fault_visitor(void *arg, const struct fault *fault);

/* The struct points into itself, so it must not be moved. It takes no lock. */
struct fault_record {
	struct fault_set set;
	struct causes causes;
	struct engine_runs runs;

	/* The caller may set these two. @visit is given each fault once nothing can change it. */
	fault_visitor *visit;
	void *arg;
};

/* @store is for finding the ports of each host, and must outlive @record. */
void fault_record_init(struct fault_record *record, const struct store *store);
void fault_record_free(struct fault_record *record);

/*
 * Takes each event in order. Returns the fault of a port, a cable or a switch that it
 * has opened or ended, which lasts until the next call; or NULL.
 */
const struct fault *fault_record_take(struct fault_record *record, const struct event *event);
/*
 * Like fault_record_take(), for the merged events of several engines. @is_duplicate means that
 * another engine has already reported this change.
 */
const struct fault *fault_record_take_merged(struct fault_record *record, const struct event *event,
					     bool is_duplicate);
/* The engine on port @sm has no more events. It ran until @time, or still runs if that is NEVER. */
void fault_record_note_end(struct fault_record *record, uint64_t sm, int64_t time);
/* Visits and removes the faults that have been over for SETTLING_TIME. */
void fault_record_settle(struct fault_record *record, int64_t now);
/* Visits all the remaining faults, open or not. @record->visit must be set. */
void fault_record_finish(struct fault_record *record);

/*
 * These two open and end a fault whose real event is not at hand. fault_record_open() returns NULL
 * without memory.
 */
struct fault *fault_record_open(struct fault_record *record, const struct event *event,
				int64_t from);
void fault_record_end(struct fault_record *record, struct fault *f, const struct event *ending);

#endif
