/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The plugin's entry point. This folder is all that runs inside OpenSM. It
 * copies what OpenSM reports, keeps the engine going and writes log lines; it
 * reads no file and decides nothing.
 */
#include <stdlib.h>

#include "plugin/tap/keeper.h"
#include "plugin/tap/layout.h"

/* When OpenSM exits, each thread has until this long after that began. */
#define KEEPER_STOP_TIME (810 * MSEC)
#define LOG_STOP_TIME (850 * MSEC)

struct tap {
	struct observer observer;
	struct tap_log log;
	struct keeper keeper;
};

static void *create(osm_opensm_t *osm)
{
	if (!layout_fits(osm))
		return NULL;
	struct tap *tap = calloc(1, sizeof(*tap));
	bool log_is_stuck = false;

	if (!tap)
		goto fail;
	if (observer_init(&tap->observer, osm) == 0 && log_start(&tap->log, &osm->log) == 0) {
		if (keeper_start(&tap->keeper, &tap->observer, &tap->log) == 0)
			return tap;
		log_is_stuck = !log_stop(&tap->log, clock_mono() + SEC);
	}
	observer_free(&tap->observer);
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

	/* A thread that is stuck on OpenSM's disk is left all that it uses. */
	if (!keeper_stop(&tap->keeper, began + KEEPER_STOP_TIME) ||
	    !log_stop(&tap->log, began + LOG_STOP_TIME))
		return;
	observer_free(&tap->observer);
	free(tap);
}

static void report(void *data, osm_epi_event_id_t id, void *event)
{
	struct tap *tap = data;

	observer_report(&tap->observer, id, event);
}

__attribute__((visibility("default"))) osm_event_plugin_t osm_event_plugin = {
	.osm_version = OSM_VERSION,
	.create = create,
	.delete = destroy,
	.report = report,
};
