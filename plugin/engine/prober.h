/* SPDX-License-Identifier: BSD-2-Clause */
/* The engine's side of the prober: starts the process, and passes its replies to the tracker. */
#ifndef IBHERALD_PLUGIN_ENGINE_PROBER_H
#define IBHERALD_PLUGIN_ENGINE_PROBER_H

#include "plugin/engine/helper.h"
#include "plugin/tracker/tracker.h"

struct prober_helper {
	struct helper helper;
	uint64_t window;
	bool is_on_virtual_function;
	bool is_known_running; /* the tracker has been told that the prober is running */
};

void prober_init(struct prober_helper *p, const char *folder, struct logger *logger);
/* Starts or restarts the prober, on the port with the GUID @sm, whenever that is due. */
void prober_keep(struct prober_helper *p, uint64_t sm, int64_t now);
/* Whether the first prober has only just been started, and has not yet sent a message. */
bool prober_is_starting(const struct prober_helper *p, int64_t now);
void prober_set_window(struct prober_helper *p, uint64_t window);
/* Hands @tracker the replies that have been read, and tells it when the prober comes or goes. */
void prober_receive(struct prober_helper *p, struct tracker *tracker);

#endif
