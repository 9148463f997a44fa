/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the events in which one subnet manager tells what another has told already. */
#ifndef IBHERALD_COMMON_ASK_DUPLICATES_H
#define IBHERALD_COMMON_ASK_DUPLICATES_H

#include <sys/queue.h>

#include "common/model/event/event.h"
#include "common/util/index.h"

/* Source numbers are taken modulo this limit. */
#define DUPLICATE_SOURCES 64

/* A zeroed struct has seen nothing. */
struct duplicates {
	struct index by_topic;
	SLIST_HEAD(, duplicate_group) groups;
	/* For each source: its engine's run, and when that began or its view last changed. */
	uint32_t runs[DUPLICATE_SOURCES];
	int64_t view_changed_at[DUPLICATE_SOURCES];
};

/*
 * Returns whether another source has already reported this change. Pass the events of all sources
 * in order of time, each with the number of its @source.
 */
bool duplicates_take(struct duplicates *d, const struct event *event, size_t source);
void duplicates_free(struct duplicates *d);

#endif
