/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds what earlier runs have told: the saved state, with the events after it applied. */
#ifndef IBHERALD_ENGINE_JOURNAL_RECOVERY_H
#define IBHERALD_ENGINE_JOURNAL_RECOVERY_H

#include "common/model/status.h"
#include "common/util/buffer.h"

#define STATE_FILE "state"
#define CURSORS_FILE "cursors"

struct recovery {
	struct inventory *told; /* NULL if this run starts afresh */
	struct event_id latest;
	struct buffer cursors;
	const char *warning; /* for the log, or NULL */
};

/* Reads the journal's folder @dirfd, for as long as the disk takes. */
void recovery_read(int dirfd, struct recovery *r);
void recovery_free(struct recovery *r);

#endif
