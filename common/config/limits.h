/* SPDX-License-Identifier: BSD-2-Clause */
/* How hard the fabric may be probed, and how many errors a cable may have. */
#ifndef IBHERALD_CONFIG_LIMITS_H
#define IBHERALD_CONFIG_LIMITS_H

#include "common/util/base.h"
#include "common/model/terms.h"

#define PROBE_WINDOW_MAX 64

/* A site sets these in the [probe] section. */
struct probe_limits {
	uint64_t window; /* link probes in flight */
	uint64_t rate; /* probes a second, of all kinds together */
	int64_t timeout; /* of a link probe's first try */
};

#define DEFAULT_PROBE_WINDOW 16
#define DEFAULT_PROBE_RATE 5000
#define DEFAULT_PROBE_LIMITS \
	((struct probe_limits){ DEFAULT_PROBE_WINDOW, DEFAULT_PROBE_RATE, 100 * MSEC })

/* A counter may rise by @count in each @period, which is 0 if it has no limit. */
struct error_limit {
	uint64_t count;
	int64_t period;
};

/* The [counters] section. */
struct counter_limits {
	int64_t interval; /* 0 when off */
	struct error_limit of[CABLE_COUNTERS];
};

#define DEFAULT_COUNTER_LIMITS \
	((struct counter_limits){ 10 * SEC, \
				  { [COUNTER_SYMBOL] = { 120, HOUR }, \
				    [COUNTER_RECOVERY] = { 10, HOUR }, \
				    [COUNTER_RECEIVE] = { 120, HOUR }, \
				    [COUNTER_INTEGRITY] = { 0, HOUR }, \
				    [COUNTER_OVERRUN] = { 0, HOUR } } })

#endif
