/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the events in which one subnet manager tells what another has told already. */
#ifndef IBHERALD_CLIENT_CMD_REPEATS_H
#define IBHERALD_CLIENT_CMD_REPEATS_H

#include <sys/queue.h>

#include "common/model/event.h"
#include "common/util/index.h"

/* Any further sources share their numbers with these. */
#define REPEAT_SOURCES 64

/* A zeroed struct has seen nothing. */
struct repeats {
	struct index by_topic;
	SLIST_HEAD(, topic) topics;
	/* For each source: its engine's run, and when that began or its view last changed. */
	uint32_t runs[REPEAT_SOURCES];
	int64_t view_changed_at[REPEAT_SOURCES];
};

/* Takes the events of all sources in the order of their times. Each source has a number. */
bool repeats_take(struct repeats *r, const struct event *event, size_t source);
void repeats_free(struct repeats *r);

#endif
