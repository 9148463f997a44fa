/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/model/event.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

const char *const event_names[EVENT_TYPES] = {
	"port.down", "port.up",	      "host.down",   "host.up",		"link.down",
	"link.up",   "link.flapping", "link.stable", "link.degraded",	"switch.down",
	"switch.up", "sm.master",     "sm.standby",  "sm.isolated",	"sm.stopped",
	"view.lost", "view.restored", "trap.notice", "address.changed",
};

const char *const state_names[STATES] = { "unknown", "up", "down" };

const char *const role_names[ROLES] = {
	"starting", "master", "standby", "isolated", "stopped",
};

const char *const reason_names[REASONS] = {
	NULL,	   "link_down", "unreachable",		 "not_responding", "no_answer", "starting",
	"standby", "isolated",	"switch_not_responding", "hosts_silent",   "no_prober",
};

const char *const evidence_names[EVIDENCES] = {
	"trap_128",  "trap_64",	  "trap_65",  "sweep", "host_probe",
	"port_info", "node_info", "sm_state", "trap",
};

const char *const speed_names[SPEEDS] = {
	"unknown", "SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR",
};

const char *id_format(char out[ID_TEXT_LEN], struct event_id id)
{
	snprintf(out, ID_TEXT_LEN, "%08" PRIx32 ":%" PRIu64, id.run, id.seq);
	return out;
}

bool id_parse(const char *text, struct event_id *id)
{
	char digits[9];
	uint64_t run, seq;

	if (!text || strnlen(text, 9) < 9 || text[8] != ':')
		return false;
	text_copy(digits, sizeof(digits), text);
	if (!number_parse(digits, 16, UINT32_MAX, &run) ||
	    !number_parse(text + 9, 10, INT64_MAX, &seq))
		return false;
	*id = (struct event_id){ (uint32_t)run, seq };
	return true;
}
