/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of the host probes to one port, which watch/hosts.c and watch/crashes.c keep. */
#ifndef IBHERALD_PLUGIN_TRACKER_HOST_STATE_H
#define IBHERALD_PLUGIN_TRACKER_HOST_STATE_H

#include <sys/queue.h>

#include "common/util/base.h"

/* What host probes have shown of the kernel behind an adapter's port. */
struct host_state {
	uint8_t state;
	bool answered; /* since its link came up */
	bool has_ever_answered;
	uint8_t held_for; /* why it is shown as unknown instead of judged, or REASON_NONE */
	bool awaited; /* it has answered before, and its last probe is unanswered */
	bool link_confirmed;
	bool route_is_broken; /* by the last look at the forwarding tables */
	uint16_t misses;
	int64_t unheard_until; /* as in struct port_status, while probes are on */
	int64_t asked_at;
	int64_t long_wait_from; /* the first unanswered probe with a long timeout, or 0 */
	int64_t unanswered_from; /* when the first of the unanswered probes was sent */
	int64_t unexplained_from; /* the same for probes whose loss nothing else explains */
	int64_t confirming_from; /* when its link was last asked for, to confirm a crash */
	int64_t route_checked_at; /* when the last check of its routes began, or 0 */
	TAILQ_ENTRY(node) awaited_link;
};

#endif
