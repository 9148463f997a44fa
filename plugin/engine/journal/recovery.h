/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds what earlier runs have told: a saved state, with the events after it applied. */
#ifndef IBHERALD_PLUGIN_ENGINE_JOURNAL_RECOVERY_H
#define IBHERALD_PLUGIN_ENGINE_JOURNAL_RECOVERY_H

#include "common/journal/state.h"
#include "common/model/event/silences.h"
#include "common/model/store/status.h"
#include "common/util/buffer.h"

/* The previous saved state, which is used if STATE_FILE is damaged or missing. */
#define SPARE_STATE_FILE "state.previous"
#define CURSORS_FILE "cursors"
/* While this is there, events may have been delivered that the journal lacks. */
#define BEHIND_FILE "behind"

struct recovery {
	struct inventory *told; /* NULL if this run starts afresh */
	struct event_id latest;
	int64_t watched_until; /* when the last run stopped watching, or 0 if that is not known */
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
