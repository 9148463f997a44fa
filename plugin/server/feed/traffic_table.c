/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/server/feed/traffic_table.h"

static struct port_traffic *ensure_port(struct traffic_table *table, struct link_end end)
{
	struct node_traffic *node = map_get(&table->nodes, end.guid);

	if (!node &&
	    (!(node = calloc(1, sizeof(*node))) || map_put(&table->nodes, end.guid, node) < 0)) {
		free(node);
		return NULL;
	}
	size_t num = MAX(end.num, 1);

	if (num > node->count) {
		struct port_traffic *ports = reallocarray(node->ports, num, sizeof(*ports));

		if (!ports)
			return NULL;
		memset(ports + node->count, 0, (num - node->count) * sizeof(*ports));
		*node = (struct node_traffic){ num, ports };
	}
	return &node->ports[num - 1];
}

static void raise_sample(uint8_t *sample, float share)
{
	uint8_t percent = (uint8_t)(100 * MAX(share, 0) + 0.5F);

	if (share >= 0 && (*sample == NO_SAMPLE || percent > *sample))
		*sample = percent;
}

static void take_load(struct port_traffic *port, struct traffic_load load, int64_t time)
{
	int64_t now = clock_mono(), minute = now / MINUTE;
	int64_t new_minutes =
		port->heard_at ? MIN(minute - port->heard_at / MINUTE, MINUTES_KEPT) : MINUTES_KEPT;

	for (int64_t i = 0; i < new_minutes; i++) {
		int64_t index = (minute + MINUTES_KEPT - i) % MINUTES_KEPT;

		port->busy[index] = port->waiting[index] = NO_SAMPLE;
	}
	raise_sample(&port->busy[minute % MINUTES_KEPT], load.busy);
	raise_sample(&port->waiting[minute % MINUTES_KEPT], load.waiting);
	port->load = load;
	port->read_at = time;
	port->heard_at = now;
}

int traffic_table_take(struct traffic_table *table, const struct traffic_reading *reading)
{
	struct port_traffic *port = ensure_port(table, reading->end);

	if (!port)
		return -1;
	take_load(port, reading->load, reading->time);
	for (int i = 0; i < PORT_COUNTERS; i++) {
		if (reading->has >> i & 1)
			port->values[i] = reading->values[i];
	}
	port->has |= reading->has;
	return 0;
}

void traffic_table_forget(struct traffic_table *table, uint64_t guid)
{
	struct node_traffic *node = map_remove(&table->nodes, guid);

	if (node)
		free(node->ports);
	free(node);
}

const struct port_traffic *traffic_of_port(const struct node_traffic *node, unsigned int num,
					   int64_t since)
{
	const struct port_traffic *port =
		node && num && num <= node->count ? &node->ports[num - 1] : NULL;

	return port && port->heard_at && port->heard_at >= since ? port : NULL;
}

int traffic_minute(const struct port_traffic *port, int64_t now, int minutes_ago)
{
	int64_t minute = now / MINUTE - minutes_ago, newest = port->heard_at / MINUTE;

	return minute >= 0 && minute <= newest && minute > newest - MINUTES_KEPT ?
		       (int)(minute % MINUTES_KEPT) :
		       -1;
}
