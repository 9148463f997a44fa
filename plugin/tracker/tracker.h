/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The tracker turns observations into events and probe requests. It does no
 * I/O, starts no thread and reads no clock. Its caller sets the time, hands
 * over what has arrived, and then calls tracker_run().
 */
#ifndef IBHERALD_TRACKER_TRACKER_H
#define IBHERALD_TRACKER_TRACKER_H

#include "common/model/status.h"
#include "plugin/tracker/observation.h"

struct tracker;

struct moment {
	int64_t mono, wall;
};

struct tracker_output {
	void *arg;
	/* Gives @event its id. @status, unless NULL, is its port afterwards. */
	void (*event)(void *arg, struct event *event, const struct port_status *status);
	/* A port's entry changed without an event. */
	void (*status)(void *arg, const struct port_status *status);
	void (*forget)(void *arg, uint64_t guid);
	void (*probe)(void *arg, const struct probe *probe);
};

struct tracker_summary {
	uint8_t role, view_reason; /* REASON_NONE while nothing is held */
	uint32_t switches, switches_down, links, links_down, flapping;
	int64_t host_interval; /* as it really is; 0 when off */
	uint64_t link_probes, host_probes, timeouts;
};

struct saved_node {
	struct port port; /* for a switch, @num is its count of ports */
	uint8_t type, state, reason, host_state, peer_num;
	uint64_t peer_guid;
	int64_t since;
	struct event_id cause;
};

struct saved_cable {
	uint64_t guid[2];
	uint8_t num[2], state; /* as it was told */
	bool up, flapping;
	struct rate rate;
};

/* What subscribers had been told, as of the event @id. One block of memory each. */
struct saved {
	struct event_id id;
	bool view_lost;
	size_t node_count, cable_count;
	struct saved_node *nodes;
	struct saved_cable *cables;
};

struct tracker *tracker_new(uint64_t sm_guid, const struct tracker_output *out, struct moment now);
void tracker_free(struct tracker *t);
void tracker_set_time(struct tracker *t, struct moment now);
void tracker_set_host_probes(struct tracker *t, int64_t interval, int64_t timeout);
/* Requests that an earlier prober has not answered are void after this. */
void tracker_set_prober(struct tracker *t, bool running);
/* OpenSM is standing by for the master on port @master. */
void tracker_standby(struct tracker *t, uint64_t master);

void tracker_notice(struct tracker *t, const struct notice *notice);
void tracker_sweep_started(struct tracker *t);
void tracker_sweep(struct tracker *t, const struct sweep *sweep);
void tracker_reply(struct tracker *t, const struct probe_reply *reply);
/* Some observations were lost. */
void tracker_overflow(struct tracker *t);

/* Emits what is due, and returns the time by which to call it again. */
int64_t tracker_run(struct tracker *t);
void tracker_stop(struct tracker *t);

/* The role and the view only; quick enough for every event. */
void tracker_role(const struct tracker *t, struct tracker_summary *summary);
void tracker_summarise(struct tracker *t, struct tracker_summary *summary);
/* Sends every port's entry to the output again. */
void tracker_republish(struct tracker *t);

/* Whether tracker_save() would give something new. */
bool tracker_unsaved(const struct tracker *t);
struct saved *tracker_save(struct tracker *t);
void saved_free(struct saved *saved);
/* Before the first observation: the saved state, then the events after it. */
void tracker_restore(struct tracker *t, const struct saved *saved);
void tracker_recall(struct tracker *t, const struct event *event);

#endif
