/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes the tracker's output to the prober, the server, the journal and the log. */
#ifndef IBHERALD_ENGINE_OUTLETS_H
#define IBHERALD_ENGINE_OUTLETS_H

#include "plugin/engine/helper.h"
#include "plugin/engine/recorder.h"

struct outlets {
	const struct tracker *tracker;
	struct helper *prober, *server;
	struct recorder *recorder;
	struct logger *logger;

	struct view view; /* as the server was last told it */
};

struct tracker_output outlets_for_tracker(struct outlets *o);
/* Passes on what the tracker has put out, the most urgent first. */
void outlets_flush(struct outlets *o);
/* Tells the server of the role and the view, if either has changed. */
void outlets_update_view(struct outlets *o);

#endif
