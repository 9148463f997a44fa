/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM as the rest of the plugin sees it. Only this folder includes its headers. */
#ifndef IBHERALD_TAP_TAP_H
#define IBHERALD_TAP_TAP_H

#include "plugin/tap/queue.h"

struct tap;

/* What OpenSM reports no event for. */
struct sm_facts {
	uint64_t guid; /* of its port; 0 until it has chosen one */
	uint64_t master; /* the port of the master that it stands by for */
	uint64_t m_key;
	bool standby;
};

struct queue *tap_queue(struct tap *tap);
void tap_facts(struct tap *tap, struct sm_facts *facts);
/* Queues the nodes' names, if a host has announced a new one. Never waits. */
void tap_refresh_names(struct tap *tap);
int64_t tap_longest_callback(struct tap *tap);
/* Writes each line of @lines to OpenSM's log. May block on its disk. */
void tap_log(struct tap *tap, const char *lines);

#endif
