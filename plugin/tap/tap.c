/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The plugin's entry point. This folder is all that runs inside OpenSM. It
 * copies what OpenSM reports, keeps the engine going and writes log lines; it
 * reads no file and decides nothing.
 */
#include <stdlib.h>

#include "plugin/tap/engine_supervisor.h"
#include "plugin/tap/layout.h"

/* When OpenSM exits, each thread must have ended this long after destroy() began. */
#define SUPERVISOR_STOP_TIME (810 * MSEC)
#define LOG_STOP_TIME (850 * MSEC)

struct tap {
	struct callbacks callbacks;
	struct tap_log log;
	struct engine_supervisor supervisor;
};

static void *create(osm_opensm_t *osm)
{
	if (!layout_fits(osm))
		return NULL;
	struct tap *tap = calloc(1, sizeof(*tap));
	bool log_is_stuck = false;

	if (!tap)
		goto fail;
	if (callbacks_init(&tap->callbacks, osm) == 0 && log_start(&tap->log, &osm->log) == 0) {
		if (engine_supervisor_start(&tap->supervisor, &tap->callbacks, &tap->log) == 0)
			return tap;
		log_is_stuck = !log_stop(&tap->log, clock_mono() + SEC);
	}
	callbacks_free(&tap->callbacks);
	if (!log_is_stuck)
		free(tap);
fail:
	osm_log(&osm->log, OSM_LOG_ERROR,
		"ibherald: cannot start: out of memory, threads or descriptors\n");
	return NULL;
}

static void destroy(void *data)
{
	struct tap *tap = data;
	int64_t began = clock_mono();

	/* A thread that is stuck on OpenSM's disk still uses @tap, so nothing is freed. */
	if (!engine_supervisor_stop(&tap->supervisor, began + SUPERVISOR_STOP_TIME) ||
	    !log_stop(&tap->log, began + LOG_STOP_TIME))
		return;
	callbacks_free(&tap->callbacks);
	free(tap);
}

static void report(void *data, osm_epi_event_id_t id, void *event)
{
	struct tap *tap = data;

	callbacks_report(&tap->callbacks, id, event);
}

__attribute__((visibility("default"))) osm_event_plugin_t osm_event_plugin = {
	.osm_version = OSM_VERSION,
	.create = create,
	.delete = destroy,
	.report = report,
};
