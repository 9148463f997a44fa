/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Holds link probes back so that few are in flight: they travel on VL15, where a switch drops what
 * it has no room for. A lane is the probes to one node, and has a limit of its own. Queueing in the
 * prober saves a round trip to the engine for each probe.
 */
#ifndef IBHERALD_PLUGIN_PROBER_WINDOW_H
#define IBHERALD_PLUGIN_PROBER_WINDOW_H

#include "common/config/limits.h"
#include "plugin/proto/probe.h"

#define WINDOW_PER_LANE 4
#define WINDOW_WAITING 1024

/* A struct that is zeroed but for its size is an empty window. */
struct window {
	size_t size; /* how many may be in flight, up to PROBE_WINDOW_MAX */
	struct {
		uint64_t lane;
		int64_t deadline; /* 0 if this entry is free */
		uint32_t token;
		uint8_t kind;
		bool urgent;
	} in_flight[PROBE_WINDOW_MAX];
	struct probe pool[WINDOW_WAITING];
	uint16_t order[WINDOW_WAITING]; /* slots of the pool: the waiting, then the free */
	size_t waiting, used, flights;
};

/* Returns false if there is no room. */
bool window_add(struct window *w, const struct probe *probe);
/* Takes the next probe that may be sent. Urgent ones go first. */
bool window_next(struct window *w, int64_t now, struct probe *probe);
/* Ends the probe with @token, and gives its lane and urgency. Returns false if there is none. */
bool window_finish(struct window *w, uint32_t token, uint64_t *lane, bool *urgent);
/* Takes a probe that still waits in @lane. */
bool window_withdraw(struct window *w, uint64_t lane, struct probe *probe);
/* Finds a probe whose timeout the kernel has failed to report, and fills in @reply for it. */
bool window_overdue(const struct window *w, int64_t now, struct probe_reply *reply);

#endif
