/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Looks for a node that has a link and does not answer us, while nothing says
 * that it does not answer its SM. A node that refuses an M_Key does just that.
 */
#ifndef IBHERALD_TRACKER_WATCH_REFUSALS_H
#define IBHERALD_TRACKER_WATCH_REFUSALS_H

#include "plugin/tracker/schedule.h"

#define PLACE_LEN (NAME_LEN + 32)

struct refusal_watch {
	const struct moment *now;
	const struct graph *graph;
	const struct role_machine *role;

	int64_t looked_at;
	uint64_t suspect; /* the GUID of a hub, or 0 */
	uint8_t beyond; /* its port whose far end is silent, or 0 if it is so itself */
	char place[PLACE_LEN]; /* the suspect in words once two looks have found it, or empty */
};

void refusals_tick(struct refusal_watch *w);

#endif
