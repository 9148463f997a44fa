/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Brings a fault record into line with what a store says now. This is needed because a fault may be
 * older than the events at hand, and a store's entry can change with no event.
 */
#ifndef IBHERALD_COMMON_FAULTS_SUBJECT_STATE_H
#define IBHERALD_COMMON_FAULTS_SUBJECT_STATE_H

#include "common/faults/fault_record.h"

/* What the store says of the subject of one fault. */
struct subject_state {
	bool is_well; /* known to be healthy; false if it is unknown or not listed */
	int64_t since; /* when it entered its present state, or 0 */
	uint32_t silence;
	struct event subject; /* the fault's event, updated from the store's entry */
};

struct subject_state subject_state_of(const struct fault *f, const struct store *store);

/*
 * Opens and ends faults to match the record's store. Unless @is_live, the store is a saved state,
 * and counts only where it is newer than the events.
 */
void fault_record_take_store(struct fault_record *record, bool is_live, int64_t now);

/* What a running engine says of itself. Each time is 0 if it is not known. */
struct engine_view {
	uint64_t sm;
	enum reason lost_for;
	bool master_is_missing;
	int64_t lost_at, master_missed_at;
};

void fault_record_take_view(struct fault_record *record, const struct engine_view *view,
			    int64_t now);

#endif
