/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of the plugin's thread. Private to this folder. */
#ifndef IBHERALD_CORE_PARTS_H
#define IBHERALD_CORE_PARTS_H

#include "common/util/worker.h"
#include "plugin/core/core.h"
#include "plugin/core/helper.h"
#include "plugin/core/reload.h"
#include "plugin/journal/journal.h"

/* The server is given at most this many settings before it has judged one. */
#define OFFERS_MAX 2

struct core {
	struct worker worker;
	struct tap *tap;
	struct logger *logger;
	struct reload *reload;
	struct tracker *tracker;
	struct journal *journal; /* NULL until there is a good configuration */
	struct helper prober, server;
	bool prober_alive; /* as the tracker knows it */
	struct sm_facts facts;

	struct config *config; /* the newest without errors, or NULL */
	struct buffer accepted; /* the newest bundle that the server took */
	struct buffer offers[OFFERS_MAX];
	size_t offer_count;
	bool offer_due;
	char *state_dir;

	uint32_t run;
	struct event_id origin, latest;
	struct buffer lines; /* events on their way to the journal */
	struct buffer cursors;

	struct health health;
	int64_t chores_at, save_at, overflow_logged_until;
};

/* events.c: the tracker's output. */
struct tracker_output core_output(struct core *c);
/* Passes on what the tracker has put out, the most urgent first. */
void core_flush(struct core *c);

/* settings.c */
/* Takes over @config, and reports it if it is bad. */
void core_configure(struct core *c, struct config *config);
void core_offer_settings(struct core *c);
void core_take_verdict(struct core *c, bool accepted);

/* service.c */
void core_start_server(struct core *c);
void core_hear_server(struct core *c);
void core_send_health(struct core *c);

#endif
