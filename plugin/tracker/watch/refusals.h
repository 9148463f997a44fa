/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Looks for a node that may be refusing our M_Key: one that has a link and does not answer our
 * probes, while nothing suggests that it does not answer its SM.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_WATCH_REFUSALS_H
#define IBHERALD_PLUGIN_TRACKER_WATCH_REFUSALS_H

#include "plugin/tracker/schedule.h"

#define PLACE_LEN (NAME_LEN + 32)

struct refusal_watch {
	const struct moment *now;
	const struct graph *graph;
	const struct role_machine *role;

	int64_t looked_at;
	uint64_t suspect; /* the GUID of a hub, or 0 */
	uint8_t beyond; /* its port whose peer does not answer, or 0 if the hub itself does not */
	char place[PLACE_LEN]; /* the suspect as text, once two checks have found it; or empty */
};

void refusals_tick(struct refusal_watch *w);

#endif
