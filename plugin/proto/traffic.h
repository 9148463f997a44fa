/* SPDX-License-Identifier: BSD-2-Clause */
/* What the engine tells the server of each reading of a port's counters. */
#ifndef IBHERALD_PLUGIN_PROTO_TRAFFIC_H
#define IBHERALD_PLUGIN_PROTO_TRAFFIC_H

#include "common/model/store/status.h"

/* One direction of a cable between its last two readings. What is not known is negative. */
struct traffic_load {
	float busy, waiting; /* shares of the time */
	float discards; /* a second */
};

struct traffic_reading {
	struct link_end end;
	int64_t time;
	uint32_t has; /* a bit for each of @values that is new */
	uint64_t values[PORT_COUNTERS];
	struct traffic_load load; /* of what leaves that end */
};

#endif
