/* SPDX-License-Identifier: BSD-2-Clause */
/* When a queue pair has waited long enough for a peer that is down. */
#ifndef IBHERALD_CLIENT_VERBS_RETRY_DEADLINE_H
#define IBHERALD_CLIENT_VERBS_RETRY_DEADLINE_H

#include "client/lib/grace.h"
#include "client/verbs/queue_pairs.h"

struct outage {
	struct grace grace;
	bool ignores_retries;
	/* How long the peer's link, or its kernel, has been down; negative if it is not down. */
	int64_t link_down_for, crashed_for;
};

/* This is a callback for pairs_pick(). @outage points to a struct outage. */
bool retry_deadline_has_passed(const struct route *route, const void *outage);

#endif
