/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Limits the host probes that wait in the kernel, which searches them all for each reply that
 * OpenSM gets. A probe waits until its reply or its timeout, and a later reply is discarded. So a
 * few probes get a long timeout, for the sake of slow hosts, and the others a short one.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_HOST_WINDOW_H
#define IBHERALD_PLUGIN_TRACKER_HOST_WINDOW_H

#include "common/util/base.h"

#define HOST_WINDOW 256
/* This is half of the send queue that QP1 shares with OpenSM's path queries. */
#define HOST_BURST 64

struct host_flight {
	int64_t sent, deadline; /* @deadline is 0 if this entry is free */
	uint32_t token;
	bool waits_long;
};

/* A zeroed struct is an empty window. */
struct host_window {
	struct host_flight flights[HOST_WINDOW];
	size_t count, long_wait_count;
	uint16_t serial;
	uint32_t last_tokens[HOST_BURST]; /* a ring, whose oldest is at @sends */
	size_t sends;
};

/* Whether a probe must wait for the send queue. The prober last spoke at @heard_at. */
bool host_window_is_sending(const struct host_window *w, int64_t now, int64_t heard_at);
/* Adds a probe of @lid, for which there must be room, and returns its token. */
uint32_t host_window_add(struct host_window *w, uint16_t lid, int64_t now, int64_t timeout,
			 bool waits_long);
/* Removes the probe with @token. Returns the LID that it went to, even if it has expired. */
uint32_t host_window_remove(struct host_window *w, uint32_t token);
/* Removes the probes whose timeout should have been reported long ago. */
void host_window_expire(struct host_window *w, int64_t now);

#endif
