/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out from past events what each cable has to answer for. */
#ifndef IBHERALD_CMD_BLAME_H
#define IBHERALD_CMD_BLAME_H

#include "common/model/event.h"
#include "common/util/index.h"

struct culprit {
	struct index_entry entry;
	struct port port;
	struct peer peer;
	unsigned int outages, flaps, alarms;
	uint64_t errors;
	uint64_t errors_told; /* by the alarm that is open */
	int64_t time_down, last_failure;
};

/* A struct that is zeroed but for its span has had no event. */
struct blame {
	int64_t since, until;
	struct culprit **culprits;
	size_t count;
	struct index by_ends;
	struct outage **outages; /* in the order in which they began */
	size_t outage_count;
	struct index open; /* the outages and crashes that have not ended, by their port */
};

/* Takes each event in order, also those from before the span. It fits a past_reader. */
void blame_take(void *blame, const struct event *event, const char *line);
/* Leaves the cables that have failed within the span, the worst first. */
void blame_finish(struct blame *b);
void blame_free(struct blame *b);

#endif
