/* SPDX-License-Identifier: BSD-2-Clause */
/* How hard the fabric may be probed. A site sets these in the [probe] section. */
#ifndef IBHERALD_CONFIG_LIMITS_H
#define IBHERALD_CONFIG_LIMITS_H

#include "common/util/base.h"

#define PROBE_WINDOW_MAX 64

struct probe_limits {
	uint64_t window; /* link probes in flight */
	uint64_t rate; /* probes a second, of all kinds together */
	int64_t timeout; /* of a link probe's first try */
};

#define DEFAULT_PROBE_WINDOW 16
#define DEFAULT_PROBE_RATE 5000
#define DEFAULT_PROBE_LIMITS \
	((struct probe_limits){ DEFAULT_PROBE_WINDOW, DEFAULT_PROBE_RATE, 100 * MSEC })

#endif
