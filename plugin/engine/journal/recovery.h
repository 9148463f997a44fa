/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds what earlier runs have told: a saved state, with the events after it applied. */
#ifndef IBHERALD_ENGINE_JOURNAL_RECOVERY_H
#define IBHERALD_ENGINE_JOURNAL_RECOVERY_H

#include "common/model/status.h"
#include "common/util/buffer.h"
#include "common/journal/state.h"
#include "common/model/silences.h"

/* The state that was saved before that one, in case it is damaged. */
#define SPARE_STATE_FILE "state.previous"
#define CURSORS_FILE "cursors"
/* While this is there, events may have been delivered that the journal lacks. */
#define BEHIND_FILE "behind"

struct recovery {
	struct inventory *told; /* NULL if this run starts afresh */
	struct event_id latest;
	int64_t watched_until; /* by the last run, or 0 if that is not known */
	bool has_gap; /* changes since @latest may go untold */
	struct buffer cursors;
	struct silences silences;
	bool silences_are_damaged;
	const char *warning; /* or NULL */
};

/* Reads the journal's folder @dirfd, for as long as the disk takes. */
void recovery_read(int dirfd, struct recovery *r);
void recovery_free(struct recovery *r);

#endif
