/* SPDX-License-Identifier: BSD-2-Clause */
/* Gets the events that bear on a question, from every server or journal, as one timeline. */
#ifndef IBHERALD_COMMON_ASK_TIMELINE_MERGE_H
#define IBHERALD_COMMON_ASK_TIMELINE_MERGE_H

#include "common/ask/question.h"
#include "common/ask/timeline.h"

struct timeline_merge;

/* Fills in the events of @timeline. */
struct timeline_merge *timeline_read_events(struct timeline *timeline, const struct question *q,
					    struct snapshot *snapshot);
/*
 * Fills in the timeline's faults, and frees @m. Call it once the snapshot has every port and link
 * that the faults may be about.
 */
void timeline_find_faults(struct timeline_merge *m);

#endif
