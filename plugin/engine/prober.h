/* SPDX-License-Identifier: BSD-2-Clause */
/* The engine's dealings with the prober. */
#ifndef IBHERALD_ENGINE_PROBER_H
#define IBHERALD_ENGINE_PROBER_H

#include "plugin/engine/helper.h"
#include "plugin/tracker/tracker.h"

struct prober {
	struct helper helper;
	uint64_t window;
	bool tracker_has_it; /* the tracker has been told that it is running */
};

void prober_init(struct prober *p, const char *folder, struct logger *logger);
/* Starts it on the port @sm whenever that is due. */
void prober_keep(struct prober *p, uint64_t sm, int64_t now);
/* Whether the first one has only just been started, and has yet to speak. */
bool prober_is_starting(const struct prober *p, int64_t now);
void prober_set_window(struct prober *p, uint64_t window);
/* Hands @tracker the replies that have been read, and tells it when the prober comes or goes. */
void prober_hear(struct prober *p, struct tracker *tracker);

#endif
