/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Turns what OpenSM reports into messages for the engine. A callback sends its own message if the
 * socket takes it, so that a trap reaches the engine without waking another thread. The thread in
 * engine_supervisor.c sends the rest.
 */
#ifndef IBHERALD_PLUGIN_TAP_CALLBACKS_H
#define IBHERALD_PLUGIN_TAP_CALLBACKS_H

#include <stdatomic.h>

#include "plugin/tap/tables.h"

struct callbacks {
	osm_opensm_t *osm;
	int wake_fd; /* becomes readable when the supervisor's thread has work to do */

	pthread_mutex_t lock; /* no call that can block is made with it held */
	struct outbox outbox;
	int engine_fd; /* -1 while there is no engine */
	bool sweeping;
	int64_t sweep_started;
	bool has_tables; /* a sweep has ended, as @last_kind */
	enum sweep_kind last_kind;
	bool tables_are_due; /* the engine has not been sent the last sweep's tables */
	struct sm_facts facts; /* as they were last sent */
	int64_t facts_at;

	_Atomic int64_t renamed_at, longest_callback;
	_Atomic bool may_route; /* OpenSM has read the fabric, and has yet to send its routes */
	_Atomic bool is_routing;
	_Atomic bool has_checked_layout;
	_Atomic bool has_layout_mismatch; /* OpenSM's ports are not laid out as in our headers */

	/* These belong to the supervisor's thread. */
	int64_t names_at, aliases_at;
	uint64_t aliases_digest; /* of the aliases last sent, and of the sweep before them */
};

/* Returns -1 if there is no descriptor to be had. */
int callbacks_init(struct callbacks *cb, osm_opensm_t *osm);
void callbacks_free(struct callbacks *cb);
/* OpenSM's threads call this function. The supervisor's thread calls all those below it. */
void callbacks_report(struct callbacks *cb, osm_epi_event_id_t id, const void *event);

/* Connects a new engine. Takes ownership of @start and @info, which are sent before all else. */
void callbacks_connect(struct callbacks *cb, int engine_fd, struct outbox_entry *start,
		       struct outbox_entry *info);
void callbacks_disconnect(struct callbacks *cb);
/* Looks for what OpenSM reports no event for. It never waits for OpenSM's lock. */
void callbacks_poll(struct callbacks *cb);
/* Sends what the outbox holds. Returns whether anything is left in it. */
bool callbacks_flush(struct callbacks *cb);
/* Tells the engine that OpenSM is exiting. */
void callbacks_say_stop(struct callbacks *cb);

#endif
