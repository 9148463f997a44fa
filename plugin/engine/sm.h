/* SPDX-License-Identifier: BSD-2-Clause */
/* The engine's channel to the tap, which brings OpenSM's traps, tables and state. */
#ifndef IBHERALD_PLUGIN_ENGINE_SM_H
#define IBHERALD_PLUGIN_ENGINE_SM_H

#include "plugin/engine/logger.h"
#include "plugin/proto/channel.h"
#include "plugin/tracker/tracker.h"

enum sm_state {
	SM_RUNS,
	SM_EXITS, /* OpenSM has announced its exit, and waits for the engine to finish */
	SM_DIED,
};

struct sm {
	struct logger *logger;
	struct channel channel;
	struct start start;
	struct plugin_info info;
	char *options; /* event_plugin_options */

	enum sm_state state;
	struct sm_facts facts;
	bool has_facts;
	int64_t alive_at, overflow_logged_until;
};

/* Sets up the process and waits for the tap's greeting. Exits if that does not come. */
void sm_connect(struct sm *sm);
/* Reads what the tap has sent, and hands it to @tracker. Returns true if there may be more. */
bool sm_receive(struct sm *sm, struct tracker *tracker);
/* Shows the tap that the engine is alive, if that is due. */
void sm_send_alive(struct sm *sm, int64_t now);

#endif
