/* SPDX-License-Identifier: BSD-2-Clause */
/* Each port's counters and load as they were last read, and its last hour. Only the main thread
 * uses it. */
#ifndef IBHERALD_PLUGIN_SERVER_FEED_TRAFFIC_TABLE_H
#define IBHERALD_PLUGIN_SERVER_FEED_TRAFFIC_TABLE_H

#include "common/util/map.h"
#include "plugin/proto/traffic.h"

#define MINUTES_KEPT 60
#define NO_SAMPLE UINT8_MAX

struct port_traffic {
	int64_t read_at; /* by the wall clock */
	int64_t heard_at; /* by the monotonic clock, or 0 */
	struct traffic_load load; /* of what leaves it */
	uint32_t has; /* a bit for each of @values that has been read */
	uint64_t values[PORT_COUNTERS];
	/* The highest readings of each minute, in percent, by the minute's number. */
	uint8_t busy[MINUTES_KEPT], waiting[MINUTES_KEPT];
};

struct node_traffic {
	size_t count;
	struct port_traffic *ports; /* by their number less 1 */
};

/* A zeroed struct is empty. */
struct traffic_table {
	struct map nodes; /* by the GUID of the port, or of a switch's port 0 */
};

/* Returns -1 without memory. */
int traffic_table_take(struct traffic_table *table, const struct traffic_reading *reading);
void traffic_table_forget(struct traffic_table *table, uint64_t guid);
/* Returns NULL unless that port of @node, which may be NULL, was read after @since. */
const struct port_traffic *traffic_of_port(const struct node_traffic *node, unsigned int num,
					   int64_t since);
/* The index in @busy and @waiting of the minute so long before @now, or -1 if it has no reading. */
int traffic_minute(const struct port_traffic *port, int64_t now, int minutes_ago);

/* A reading that is older than this is no longer shown. */
static inline int64_t traffic_fresh_since(int64_t interval)
{
	return clock_mono() - 3 * interval - 2 * SEC;
}

#endif
