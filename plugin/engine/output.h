/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes the tracker's output to the prober, the server, the journal and the log. */
#ifndef IBHERALD_PLUGIN_ENGINE_OUTPUT_H
#define IBHERALD_PLUGIN_ENGINE_OUTPUT_H

#include "plugin/engine/helper.h"
#include "plugin/engine/recorder.h"

struct output {
	const struct tracker *tracker;
	struct helper *prober, *server;
	struct recorder *recorder;
	struct logger *logger;

	struct view view; /* the view that was last sent to the server */
};

struct tracker_output output_for_tracker(struct output *o);
/* Passes on what the tracker has put out, the most urgent first. */
void output_flush(struct output *o);
/* Tells the server of the role and the view, if either has changed. */
void output_update_view(struct output *o);

#endif
