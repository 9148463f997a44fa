/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/proto/sweep.h"

size_t sweep_size(size_t nodes, size_t ports)
{
	return sizeof(struct sweep) + nodes * sizeof(struct sweep_node) +
	       ports * sizeof(struct sweep_port);
}

void sweep_place_arrays(struct sweep *s)
{
	s->nodes = (struct sweep_node *)(s + 1);
	s->ports = (struct sweep_port *)(s->nodes + s->node_count);
}

struct sweep *sweep_copy(const void *block, size_t len)
{
	struct sweep *s = len >= sizeof(*s) ? malloc(len) : NULL;

	if (!s)
		return NULL;
	memcpy(s, block, len);
	if (len != sweep_size(s->node_count, s->port_count)) {
		free(s);
		return NULL;
	}
	sweep_place_arrays(s);
	return s;
}

/* The number of lanes, indexed by PortInfo's bit for the width. 2x was added last. */
static const uint8_t lanes[] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };

struct rate rate_of_port_info(const uint8_t *info, bool has_extended)
{
	/* Each field has one bit set. */
	static const uint8_t speeds[16] = { [1] = SPEED_SDR, [2] = SPEED_DDR, [4] = SPEED_QDR };
	static const uint8_t extended_speeds[16] = {
		[1] = SPEED_FDR, [2] = SPEED_EDR, [4] = SPEED_HDR, [8] = SPEED_NDR
	};
	/* Older headers have no name for the second extended speed, so all are read by offset. */
	unsigned int width = info[31], speed = info[35] >> 4, extended = info[62] >> 4;
	unsigned int second_extended = info[56] >> 5 & 3;
	struct rate rate = { width < ARRAY_LEN(lanes) ? lanes[width] : 0, speeds[speed] };

	if (has_extended && second_extended)
		rate.speed = second_extended == 1 ? SPEED_XDR : SPEED_UNKNOWN;
	else if (has_extended && extended)
		rate.speed = extended_speeds[extended];
	return rate;
}

struct port_capability ability_of_port_info(const uint8_t *info, bool has_extended)
{
	/* In each pair, the first is what is supported and the second what is enabled. */
	unsigned int widths = info[30] & info[29], speeds = info[32] >> 4 & info[35] & 7;
	unsigned int extended = info[62] & info[63] & 15, xdr = info[56] >> 3 & info[56] & 1;
	bool extended_are_off = (info[63] & 31) == 30;

	if (has_extended && !extended_are_off)
		speeds |= extended << 3 | xdr << 7;
	return (struct port_capability){ widths, speeds };
}

struct rate rate_of_ability(struct port_capability ability)
{
	static const uint8_t speeds[] = { SPEED_SDR, SPEED_DDR, SPEED_QDR, SPEED_FDR,
					  SPEED_EDR, SPEED_HDR, SPEED_NDR, SPEED_XDR };
	struct rate best = { 0 };

	for (unsigned int bit = 1; bit < ARRAY_LEN(lanes); bit *= 2) {
		if (ability.widths & bit)
			best.lanes = MAX(best.lanes, lanes[bit]);
	}
	for (unsigned int i = 0; i < ARRAY_LEN(speeds); i++) {
		if (ability.speeds >> i & 1)
			best.speed = speeds[i];
	}
	return best;
}
