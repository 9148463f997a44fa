/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/model/event/event.h"
#include "common/util/base.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

#define FINDING(name) \
	{ \
		"check." name, SUBJECT_FINDING, EVENT_OPT_IN, .detail = DETAIL_FINDING \
	}

_Static_assert(EVENT_TYPES <= 64, "A filter has one bit for each type.");

const struct event_type_info event_types[EVENT_TYPES] = {
	[EVENT_PORT_DOWN] = { "port.down", SUBJECT_PORT, .state = STATE_DOWN },
	[EVENT_PORT_UP] = { "port.up", SUBJECT_PORT, .state = STATE_UP },
	[EVENT_PORT_FORGOTTEN] = { "port.forgotten", SUBJECT_PORT, .flags = EVENT_FORGETS },
	[EVENT_HOST_DOWN] = { "host.down", SUBJECT_HOST, .state = STATE_DOWN },
	[EVENT_HOST_UP] = { "host.up", SUBJECT_HOST, .state = STATE_UP },
	[EVENT_LINK_DOWN] = { "link.down", SUBJECT_LINK, .state = STATE_DOWN },
	[EVENT_LINK_UP] = { "link.up", SUBJECT_LINK, .state = STATE_UP },
	[EVENT_LINK_FORGOTTEN] = { "link.forgotten", SUBJECT_LINK, .flags = EVENT_FORGETS },
	[EVENT_LINK_FLAPPING] = { "link.flapping", SUBJECT_LINK, EVENT_BEGINS_DEFECT,
				  .defect = DEFECT_FLAPPING },
	[EVENT_LINK_STABLE] = { "link.stable", SUBJECT_LINK, EVENT_ENDS_DEFECT,
				.defect = DEFECT_FLAPPING },
	[EVENT_LINK_DEGRADED] = { "link.degraded", SUBJECT_LINK, EVENT_BEGINS_DEFECT, DETAIL_RATES,
				  .defect = DEFECT_DEGRADED },
	[EVENT_LINK_RESTORED] = { "link.restored", SUBJECT_LINK, EVENT_ENDS_DEFECT, DETAIL_RATES,
				  .defect = DEFECT_DEGRADED },
	[EVENT_LINK_ERRORS] = { "link.errors", SUBJECT_LINK, EVENT_BEGINS_DEFECT, DETAIL_ERRORS,
				.defect = DEFECT_ERRORS },
	[EVENT_LINK_CLEAN] = { "link.clean", SUBJECT_LINK, EVENT_ENDS_DEFECT, DETAIL_ERRORS,
			       .defect = DEFECT_ERRORS },
	[EVENT_LINK_UNRELIABLE] = { "link.unreliable", SUBJECT_LINK, EVENT_BEGINS_DEFECT,
				    DETAIL_FAILURES, .defect = DEFECT_UNRELIABLE },
	[EVENT_LINK_RELIABLE] = { "link.reliable", SUBJECT_LINK, EVENT_ENDS_DEFECT, DETAIL_FAILURES,
				  .defect = DEFECT_UNRELIABLE },
	[EVENT_LINK_MOVED] = { "link.moved", SUBJECT_LINK, .detail = DETAIL_OLD_PEER },
	[EVENT_LINK_CLEARED] = { "link.cleared", SUBJECT_LINK, EVENT_OPT_IN,
				 .detail = DETAIL_REMOVED },
	[EVENT_SWITCH_DOWN] = { "switch.down", SUBJECT_SWITCH, .state = STATE_DOWN },
	[EVENT_SWITCH_UP] = { "switch.up", SUBJECT_SWITCH, .state = STATE_UP },
	[EVENT_SWITCH_FORGOTTEN] = { "switch.forgotten", SUBJECT_SWITCH, .flags = EVENT_FORGETS },
	[EVENT_SM_MASTER] = { "sm.master", SUBJECT_SM, EVENT_FOR_ALL, .role = ROLE_MASTER },
	[EVENT_SM_STANDBY] = { "sm.standby", SUBJECT_SM, EVENT_FOR_ALL, .role = ROLE_STANDBY },
	[EVENT_SM_OBSERVER] = { "sm.observer", SUBJECT_SM, EVENT_FOR_ALL, .role = ROLE_OBSERVER },
	[EVENT_SM_ISOLATED] = { "sm.isolated", SUBJECT_SM, EVENT_FOR_ALL, .role = ROLE_ISOLATED },
	[EVENT_SM_STOPPED] = { "sm.stopped", SUBJECT_SM, EVENT_FOR_ALL, .role = ROLE_STOPPED },
	[EVENT_SM_MISSING] = { "sm.missing", SUBJECT_MASTER, .flags = EVENT_FOR_ALL },
	[EVENT_SM_FOUND] = { "sm.found", SUBJECT_MASTER, .flags = EVENT_FOR_ALL },
	[EVENT_SM_CHANGED] = { "sm.changed", SUBJECT_MASTER, .flags = EVENT_FOR_ALL },
	[EVENT_VIEW_LOST] = { "view.lost", SUBJECT_VIEW, EVENT_FOR_ALL, .detail = DETAIL_HELD },
	[EVENT_VIEW_RESTORED] = { "view.restored", SUBJECT_VIEW, EVENT_FOR_ALL,
				  .detail = DETAIL_HELD },
	[EVENT_TRAP_NOTICE] = { "trap.notice", SUBJECT_NOTICE, EVENT_OPT_IN,
				.detail = DETAIL_TRAP },
	[EVENT_ADDRESS_CHANGED] = { "address.changed", SUBJECT_PORT, EVENT_OPT_IN,
				    .detail = DETAIL_BEFORE },
	[EVENT_SILENCE_ENDED] = { "silence.ended", .subject = SUBJECT_REMINDER },
	[EVENT_CHECK_MISSING_RAIL] = FINDING("missing_rail"),
	[EVENT_CHECK_MISSING_UPLINK] = FINDING("missing_uplink"),
	[EVENT_CHECK_NO_KERNEL] = FINDING("no_kernel"),
	[EVENT_CHECK_SLOW_LINK] = FINDING("slow_link"),
	[EVENT_CHECK_LIMITED_LINKS] = FINDING("limited_links"),
	[EVENT_CHECK_NOT_ACTIVATED] = FINDING("not_activated"),
	[EVENT_CHECK_DUPLICATE] = FINDING("duplicate"),
	[EVENT_CHECK_DEFAULT_NAME] = FINDING("default_name"),
	[EVENT_CHECK_WORN] = FINDING("worn"),
	[EVENT_CHECK_NEW_MASTER] = FINDING("new_master"),
	[EVENT_CHECK_NO_STANDBY] = FINDING("no_standby"),
	[EVENT_CHECK_SWEEPS] = FINDING("sweeps"),
	[EVENT_CHECK_ROUTING] = FINDING("routing"),
	[EVENT_CHECK_PLAN] = FINDING("plan"),
	[EVENT_CHECK_BLACK_HOLE] = FINDING("black_hole"),
	[EVENT_CHECK_ROUTE_LOOP] = FINDING("route_loop"),
	[EVENT_CHECK_CREDIT_LOOP] = FINDING("credit_loop"),
	[EVENT_CHECK_CREDITS_UNCHECKED] = FINDING("credits_unchecked"),
	[EVENT_CHECK_IMBALANCE] = FINDING("imbalance"),
	[EVENT_CHECK_PARTITION] = FINDING("partition"),
	[EVENT_CHECK_BROADCAST] = FINDING("broadcast"),
	[EVENT_CHECK_CONGESTION] = FINDING("congestion"),
	[EVENT_CHECK_LASTING_CONGESTION] = FINDING("lasting_congestion"),
	[EVENT_CHECK_DISCARDS] = FINDING("discards"),
	[EVENT_CHECK_TRAFFIC_UNCHECKED] = FINDING("traffic_unchecked"),
	[EVENT_CHECK_BIT_ERRORS] = FINDING("bit_errors"),
	[EVENT_CHECK_ACCEPTED] = FINDING("accepted"),
	[EVENT_CHECK_ENDED] = FINDING("ended"),
	[EVENT_UNKNOWN] = { .subject = SUBJECT_UNKNOWN },
};

enum event_type event_type_named(const char *name)
{
	for (int type = 0; type < EVENT_TYPES; type++) {
		if (event_types[type].name && !strcasecmp(name, event_types[type].name))
			return type;
	}
	return EVENT_UNKNOWN;
}

enum event_type event_type_of_role(enum role role)
{
	for (int type = 0; type < EVENT_TYPES; type++) {
		if (event_types[type].subject == SUBJECT_SM && event_types[type].role == role)
			return type;
	}
	return EVENT_UNKNOWN;
}

enum event_type event_type_of_defect(enum defect defect, bool begins)
{
	unsigned int flag = begins ? EVENT_BEGINS_DEFECT : EVENT_ENDS_DEFECT;

	for (int type = 0; type < EVENT_TYPES; type++) {
		if (event_types[type].flags & flag && event_types[type].defect == defect)
			return type;
	}
	return EVENT_UNKNOWN;
}

enum event_type event_type_that_begins(enum event_type type)
{
	const struct event_type_info *info = &event_types[type];

	if (info->flags & EVENT_ENDS_DEFECT)
		return event_type_of_defect(info->defect, true);
	if (type == EVENT_SM_FOUND || type == EVENT_VIEW_RESTORED)
		return type == EVENT_SM_FOUND ? EVENT_SM_MISSING : EVENT_VIEW_LOST;
	for (int down = 0;
	     (info->state == STATE_UP || info->flags & EVENT_FORGETS) && down < EVENT_TYPES;
	     down++) {
		if (event_types[down].subject == info->subject &&
		    event_types[down].state == STATE_DOWN)
			return down;
	}
	return EVENT_UNKNOWN;
}

enum event_type event_type_that_ends(enum event_type begun)
{
	if (event_types[begun].subject == SUBJECT_FINDING)
		return EVENT_CHECK_ENDED;
	for (int type = 0; type < EVENT_TYPES; type++) {
		if (event_type_that_begins(type) == begun &&
		    !(event_types[type].flags & EVENT_FORGETS))
			return type;
	}
	return EVENT_UNKNOWN;
}

bool event_begins_fault(const struct event *e)
{
	return event_state(e) == STATE_DOWN || event_begins_defect(e) ||
	       e->type == EVENT_SM_MISSING || e->type == EVENT_VIEW_LOST ||
	       (event_is_finding(e) && e->type != EVENT_CHECK_ENDED);
}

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
