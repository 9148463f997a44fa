/* SPDX-License-Identifier: BSD-2-Clause */
/* /v1/traffic: the load of each direction of the cables, the busiest first. */
#ifndef IBHERALD_PLUGIN_SERVER_API_TRAFFIC_H
#define IBHERALD_PLUGIN_SERVER_API_TRAFFIC_H

#include "plugin/server/api/sources.h"

/* With a limit it has so many of the busiest, and as many of the most stalled. */
void traffic_open(const struct route_sources *s, struct answer answer, const struct parameters *p,
		  bool with_hour);

#endif
