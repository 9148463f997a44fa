/* SPDX-License-Identifier: BSD-2-Clause */
/* When a queue pair has waited long enough for a peer that is down. */
#ifndef IBHERALD_CLIENT_VERBS_PATIENCE_H
#define IBHERALD_CLIENT_VERBS_PATIENCE_H

#include "client/lib/grace.h"
#include "client/verbs/pairs.h"

struct outage {
	struct grace grace;
	bool ignores_retries;
	/* For how long the peer has been down in each way; negative if it is not. */
	int64_t link_down_for, crashed_for;
};

/* Fits pairs_pick(), with a struct outage. */
bool patience_has_run_out(const struct route *route, const void *outage);

#endif
