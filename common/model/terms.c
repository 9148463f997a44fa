/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/terms.h"
#include "common/util/base.h"
#include <stdio.h>

const char *const state_names[STATES] = {
	[STATE_UNKNOWN] = "unknown",
	[STATE_UP] = "up",
	[STATE_DOWN] = "down",
};

const char *const role_names[ROLES] = {
	[ROLE_STARTING] = "starting", [ROLE_MASTER] = "master",	    [ROLE_STANDBY] = "standby",
	[ROLE_OBSERVER] = "observer", [ROLE_ISOLATED] = "isolated", [ROLE_STOPPED] = "stopped",
};

const char *const node_type_names[NODE_TYPES] = {
	[NODE_ADAPTER] = "adapter",
	[NODE_SWITCH] = "switch",
	[NODE_ROUTER] = "router",
};

const char *const reason_names[REASONS] = {
	[REASON_LINK_DOWN] = "link_down",
	[REASON_UNREACHABLE] = "unreachable",
	[REASON_NOT_RESPONDING] = "not_responding",
	[REASON_NO_ANSWER] = "no_answer",
	[REASON_STARTING] = "starting",
	[REASON_STANDBY] = "standby",
	[REASON_ISOLATED] = "isolated",
	[REASON_SWITCH_NOT_RESPONDING] = "switch_not_responding",
	[REASON_HOSTS_SILENT] = "hosts_silent",
	[REASON_NO_PROBER] = "no_prober",
	[REASON_STALLED] = "stalled",
	[REASON_NOT_PROBED] = "not_probed",
	[REASON_REPLACED] = "replaced",
	[REASON_FORGOTTEN] = "forgotten",
	[REASON_RETIRED] = "retired",
	[REASON_CUT_OFF] = "cut_off",
	[REASON_NO_ROUTE] = "no_route",
	[REASON_TABLE_FULL] = "table_full",
	[REASON_ACCEPTED] = "accepted",
	[REASON_SLOW_HOST] = "slow_host",
	[REASON_MANY_SENDERS] = "many_senders",
	[REASON_MANY_ROUTES] = "many_routes",
	[REASON_LOST_UPLINKS] = "lost_uplinks",
	[REASON_SLOW_LINK] = "slow_link",
	[REASON_DISCARDS] = "discards",
	[REASON_NO_FULL_LINK] = "no_full_link",
	[REASON_COUNTER_STUCK] = "counter_stuck",
};

const char *const caveat_names[CAVEATS] = { "not_activated", "recovering", "host_answers",
					    "no_kernel",     "booting",	   "disabled",
					    "management" };

const char *const evidence_names[EVIDENCES] = {
	"trap_128",  "trap_64",	 "trap_65", "sweep",	"host_probe", "port_info",
	"node_info", "sm_state", "trap",    "watchdog", "counters",   "administrator",
};

const char *const speed_names[SPEEDS] = {
	[SPEED_UNKNOWN] = "unknown", [SPEED_SDR] = "SDR", [SPEED_DDR] = "DDR", [SPEED_QDR] = "QDR",
	[SPEED_FDR10] = "FDR10",     [SPEED_FDR] = "FDR", [SPEED_EDR] = "EDR", [SPEED_HDR] = "HDR",
	[SPEED_NDR] = "NDR",	     [SPEED_XDR] = "XDR",
};

const char *const defect_names[DEFECTS] = { "flapping", "errors", "unreliable", "degraded" };

const char *const counter_names[COUNTERS] = {
	[COUNTER_SYMBOL] = "SymbolErrorCounter",
	[COUNTER_RECOVERY] = "LinkErrorRecoveryCounter",
	[COUNTER_RECEIVE] = "PortRcvErrors",
	[COUNTER_INTEGRITY] = "LocalLinkIntegrityErrors",
	[COUNTER_OVERRUN] = "ExcessiveBufferOverrunErrors",
	[COUNTER_LINK_DOWNED] = "LinkDownedCounter",
	[COUNTER_UPSTREAM] = "PortRcvRemotePhysicalErrors",
	[COUNTER_DISCARDS] = "PortXmitDiscards",
};

const char *const end_names[2] = { "port", "peer" };

/* The speeds are in order, from the slowest on. */
bool rate_is_lower(struct rate now, struct rate before)
{
	return now.lanes < before.lanes || (now.speed != SPEED_UNKNOWN && now.speed < before.speed);
}

struct rate rate_highest(struct rate a, struct rate b)
{
	return (struct rate){ MAX(a.lanes, b.lanes), MAX(a.speed, b.speed) };
}

const char *rate_shortfall(char out[SHORTFALL_LEN], struct rate now, struct rate could_be)
{
	const char *speed = speed_names[now.speed], *better = speed_names[could_be.speed];

	if (now.speed == could_be.speed)
		snprintf(out, SHORTFALL_LEN, "%ux, could be %ux", now.lanes, could_be.lanes);
	else if (now.lanes == could_be.lanes)
		snprintf(out, SHORTFALL_LEN, "%s, could be %s", speed, better);
	else
		snprintf(out, SHORTFALL_LEN, "%ux %s, could be %ux %s", now.lanes, speed,
			 could_be.lanes, better);
	return out;
}

uint32_t rate_in_mbits(struct rate rate)
{
	static const uint32_t lane[SPEEDS] = { 0,     2000,  4000,  8000,   10000,
					       13640, 25000, 50000, 100000, 200000 };

	return rate.lanes * lane[rate.speed];
}
