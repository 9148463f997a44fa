/* SPDX-License-Identifier: BSD-2-Clause */
/* How hard the fabric may be probed, and how many errors a cable may have. */
#ifndef IBHERALD_COMMON_CONFIG_LIMITS_H
#define IBHERALD_COMMON_CONFIG_LIMITS_H

#include "common/model/terms.h"
#include "common/util/base.h"

#define PROBE_RATE_MIN 100
#define PROBE_RATE_MAX 50000

#define PROBE_WINDOW_MAX 64

/* A site sets these in the [probe] section. */
struct probe_limits {
	uint64_t window; /* link probes in flight */
	uint64_t rate; /* probes a second, of all kinds together */
	int64_t timeout; /* of a link probe's first try */
	bool subscribes; /* to the notices of another subnet manager */
	bool asks_vendor_attributes; /* those of NVIDIA's that are of the subnet management class */
};

#define DEFAULT_PROBE_WINDOW 16
#define DEFAULT_PROBE_RATE 5000
#define DEFAULT_PROBE_LIMITS \
	((struct probe_limits){ DEFAULT_PROBE_WINDOW, DEFAULT_PROBE_RATE, 100 * MSEC, true, true })

enum choice { CHOICE_AUTO, CHOICE_ON, CHOICE_OFF, CHOICES };

/* The [routes] section. */
struct route_limits {
	bool are_read;
	enum choice adaptive;
};

/* What the [counters] section says of bit errors and modules. */
struct cable_limits {
	int64_t interval; /* 0 when off */
	bool reads_fec, reads_registers;
	bool reads_sample; /* only one node of each model is read, as the doctor does */
};

#define DEFAULT_CABLE_LIMITS ((struct cable_limits){ MINUTE, true, true, false })

/* UFM's limit for NDR is 3 symbol errors in this time. */
#define SYMBOL_PERIOD (125 * MINUTE)

/* A counter may rise by @count in each @period, which is 0 if it has no limit. */
struct error_limit {
	uint64_t count;
	int64_t period;
};

/* The [counters] section. */
struct counter_limits {
	int64_t interval; /* 0 when off */
	struct error_limit of[CABLE_COUNTERS];
	bool reads_traffic;
	int64_t lasting; /* congestion is a warning after this time; 0 for never */
	struct error_limit of_fast_symbols; /* from NDR on, in place of that for COUNTER_SYMBOL */
};

#define DEFAULT_COUNTER_LIMITS \
	((struct counter_limits){ 10 * SEC, \
				  { [COUNTER_SYMBOL] = { 120, HOUR }, \
				    [COUNTER_RECOVERY] = { 10, HOUR }, \
				    [COUNTER_RECEIVE] = { 120, HOUR }, \
				    [COUNTER_INTEGRITY] = { 0, HOUR }, \
				    [COUNTER_OVERRUN] = { 0, HOUR } }, \
				  true, \
				  5 * MINUTE, \
				  { 3, SYMBOL_PERIOD } })

#endif
