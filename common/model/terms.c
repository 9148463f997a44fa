/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/terms.h"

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
};

const char *const evidence_names[EVIDENCES] = {
	"trap_128",  "trap_64",	  "trap_65",  "sweep", "host_probe",
	"port_info", "node_info", "sm_state", "trap",  "watchdog",
};

const char *const speed_names[SPEEDS] = {
	[SPEED_UNKNOWN] = "unknown", [SPEED_SDR] = "SDR", [SPEED_DDR] = "DDR", [SPEED_QDR] = "QDR",
	[SPEED_FDR10] = "FDR10",     [SPEED_FDR] = "FDR", [SPEED_EDR] = "EDR", [SPEED_HDR] = "HDR",
	[SPEED_NDR] = "NDR",	     [SPEED_XDR] = "XDR",
};

bool rate_is_lower(struct rate now, struct rate before)
{
	/* The gigabits a second that one lane signals, as the specification rounds them. */
	static const double lane_speeds[SPEEDS] = {
		[SPEED_SDR] = 2.5,    [SPEED_DDR] = 5,	 [SPEED_QDR] = 10,
		[SPEED_FDR10] = 10.3, [SPEED_FDR] = 14,	 [SPEED_EDR] = 25,
		[SPEED_HDR] = 50,     [SPEED_NDR] = 100, [SPEED_XDR] = 200,
	};

	if (now.lanes < before.lanes)
		return true;
	return now.speed != SPEED_UNKNOWN && lane_speeds[now.speed] < lane_speeds[before.speed];
}
