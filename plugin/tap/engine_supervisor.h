/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread that starts the engine, keeps it going, and sends it what the callbacks could not. */
#ifndef IBHERALD_PLUGIN_TAP_ENGINE_SUPERVISOR_H
#define IBHERALD_PLUGIN_TAP_ENGINE_SUPERVISOR_H

#include <limits.h>

#include "plugin/proto/supervisor.h"
#include "plugin/tap/callbacks.h"
#include "plugin/tap/log.h"

struct engine_supervisor {
	struct callbacks *callbacks;
	struct tap_log *log;
	struct worker worker;

	/* Only the thread uses these while it runs. */
	struct supervisor engine;
	char folder[PATH_MAX];
	int engine_fd;
	int saved_settings_fd; /* a file in memory, in which an engine leaves its settings */
	struct outbox_entry *info; /* MSG_PLUGIN, of which each engine gets a copy */
};

/* Returns -1 for want of memory, a thread or a descriptor. */
int engine_supervisor_start(struct engine_supervisor *s, struct callbacks *callbacks,
			    struct tap_log *log);
/* Has the engine finish. Returns false if the thread still runs at @deadline. */
bool engine_supervisor_stop(struct engine_supervisor *s, int64_t deadline);

#endif
