/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Turns what OpenSM reports into letters for the engine. A callback sends its
 * own letter if the socket takes it, so that a trap wakes no thread in between.
 * The rest is left to the keeper's thread.
 */
#ifndef IBHERALD_TAP_OBSERVER_H
#define IBHERALD_TAP_OBSERVER_H

#include <stdatomic.h>

#include "plugin/tap/tables.h"

struct observer {
	osm_opensm_t *osm;
	int wake_fd; /* becomes readable when letters are left waiting */

	pthread_mutex_t lock; /* no call that can block is made with it held */
	struct outbox outbox;
	int engine_fd; /* -1 while there is no engine */
	bool sweeping;
	int64_t sweep_started;
	bool has_tables; /* a sweep has ended, as @last_kind */
	enum sweep_kind last_kind;
	bool tables_owed; /* the engine is new, and has not had them */
	struct sm_facts facts; /* as they were last sent */
	int64_t facts_at;

	_Atomic int64_t renamed_at, longest_callback;
	_Atomic bool may_route; /* OpenSM has read the fabric, and has yet to send its routes */
	_Atomic bool is_routing;
	_Atomic bool has_checked_layout;
	_Atomic bool has_misread; /* OpenSM's ports are not laid out as in our headers */

	/* The keeper's. */
	int64_t names_at, aliases_at;
	uint64_t aliases_digest; /* of those that were last sent, and of the sweep before that */
};

/* Returns -1 if there is no descriptor to be had. */
int observer_init(struct observer *o, osm_opensm_t *osm);
void observer_free(struct observer *o);
/* OpenSM's threads call this one. */
void observer_report(struct observer *o, osm_epi_event_id_t id, const void *event);

/* The keeper's thread calls the others. Both letters go ahead of whatever waits. */
void observer_connect(struct observer *o, int engine_fd, struct letter *start, struct letter *info);
void observer_disconnect(struct observer *o);
/* Looks for what OpenSM reports no event for. It never waits for OpenSM's lock. */
void observer_poll(struct observer *o);
/* Sends what waits. Returns whether anything still does. */
bool observer_flush(struct observer *o);
/* Tells the engine that OpenSM is exiting. */
void observer_say_stop(struct observer *o);

#endif
