/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/model/event_text.h"
#include "common/util/text.h"

#define LABEL_LEN (NAME_LEN + 16)

/* "NAME port NUM". A node without a name goes by its GUID, and port 0 is left out. */
static const char *label(char out[LABEL_LEN], const char *name, uint64_t guid, unsigned int num)
{
	char copy[NAME_LEN], text[GUID_TEXT_LEN];

	text_copy(copy, sizeof(copy), name);
	name = text_trim(copy);
	int len = snprintf(out, LABEL_LEN, "%s", *name ? name : guid_format(text, guid));

	if (num)
		snprintf(out + len, LABEL_LEN - (size_t)len, " port %u", (uint8_t)num);
	return out;
}

static void port_down_text(char *text, enum reason reason, const char *port, const char *peer)
{
	if (reason == REASON_UNREACHABLE)
		snprintf(text, EVENT_TEXT_LEN,
			 "%s is down: no path reaches its switch, where it is on %s", port, peer);
	else if (reason == REASON_NOT_RESPONDING)
		snprintf(text, EVENT_TEXT_LEN,
			 "%s is down: it has a link to %s, but does not answer the subnet manager",
			 port, peer);
	else
		snprintf(text, EVENT_TEXT_LEN, "%s is down: no link to %s", port, peer);
}

static void view_text(char *text, const struct event *e)
{
	static const char *const why[REASONS] = {
		[REASON_STANDBY] = "a standby does not see the fabric",
		[REASON_ISOLATED] = "this subnet manager's own link is down",
		[REASON_SWITCH_NOT_RESPONDING] = "a switch does not answer",
		[REASON_HOSTS_SILENT] = "hosts have fallen silent, and the fault may be ours",
		[REASON_NO_PROBER] = "the prober is not running",
		[REASON_STALLED] = "the engine has stood still",
	};

	snprintf(text, EVENT_TEXT_LEN,
		 "the view is lost: %s; %" PRIu32 " ports of %" PRIu32 " hosts are held as unknown",
		 why[e->reason] ? why[e->reason] : "no sweep has finished", e->held.ports,
		 e->held.hosts);
}

static void address_text(char *text, const struct event *e, const char *port)
{
	char old[LABEL_LEN];

	if (e->before.lid != e->port.lid)
		snprintf(text, EVENT_TEXT_LEN, "%s now has LID %u, not %u", port, e->port.lid,
			 e->before.lid);
	else if (strcmp(e->before.name, e->port.name) != 0)
		snprintf(text, EVENT_TEXT_LEN, "%s is the new name of %s", port,
			 label(old, e->before.name, e->before.guid, e->before.num));
	else
		snprintf(text, EVENT_TEXT_LEN, "%s has a new LMC or subnet prefix", port);
}

static void trap_text(char *text, const struct event *e, const char *port)
{
	const struct notice *n = &e->trap.notice;
	int len = snprintf(text, EVENT_TEXT_LEN, "%strap %u (%s) from %s, LID %u",
			   n->generic ? "" : "vendor ", n->number, notice_name(n), port,
			   n->issuer_lid);

	if (e->trap.suppressed)
		snprintf(text + len, EVENT_TEXT_LEN - (size_t)len,
			 "; %" PRIu32 " earlier notices from it are left out", e->trap.suppressed);
}

static void link_text(char *text, const char *port, const char *peer, const char *ending)
{
	snprintf(text, EVENT_TEXT_LEN, "the link from %s to %s %s", port, peer, ending);
}

static void degraded_text(char *text, const struct event *e, const char *port, const char *peer)
{
	char ending[64];

	snprintf(ending, sizeof(ending), "is degraded: %ux %s, and was %ux %s",
		 e->rates.after.lanes, speed_names[e->rates.after.speed], e->rates.before.lanes,
		 speed_names[e->rates.before.speed]);
	link_text(text, port, peer, ending);
}

static void sm_text(char *text, const struct event *e, const char *ending)
{
	char guid[GUID_TEXT_LEN];

	snprintf(text, EVENT_TEXT_LEN, "the subnet manager on port %s %s", guid_format(guid, e->sm),
		 ending);
}

/* The switch has no default, so that the compiler asks for each new type's sentence. */
void event_text(const struct event *e, char text[EVENT_TEXT_LEN])
{
	unsigned int num = event_subject(e) == SUBJECT_SWITCH ? 0 : e->port.num;
	char port[LABEL_LEN], peer[LABEL_LEN], guid[GUID_TEXT_LEN];

	label(port, e->port.name, e->port.guid, num);
	label(peer, e->peer.name, e->peer.node_guid, e->peer.num);
	switch (e->type) {
	case EVENT_PORT_DOWN:
		port_down_text(text, e->reason, port, peer);
		break;
	case EVENT_PORT_UP:
		snprintf(text, EVENT_TEXT_LEN, "%s is up: LID %u, on %s", port, e->port.lid, peer);
		break;
	case EVENT_PORT_FORGOTTEN:
		snprintf(text, EVENT_TEXT_LEN, "%s has been down for 7 days, and is forgotten",
			 port);
		break;
	case EVENT_HOST_DOWN:
		snprintf(
			text, EVENT_TEXT_LEN,
			"the host behind %s is down: its link to %s is up, but its kernel does not answer",
			port, peer);
		break;
	case EVENT_HOST_UP:
		snprintf(text, EVENT_TEXT_LEN, "the host behind %s is up: its kernel answers again",
			 port);
		break;
	case EVENT_LINK_DOWN:
		link_text(text, port, peer, "is down");
		break;
	case EVENT_LINK_UP:
		link_text(text, port, peer, "is up");
		break;
	case EVENT_LINK_FORGOTTEN:
		link_text(text, port, peer,
			  e->reason == REASON_REPLACED ?
				  "is forgotten: another cable is in one of those ports" :
				  "has been down for 7 days, and is forgotten");
		break;
	case EVENT_LINK_FLAPPING:
		link_text(text, port, peer, "is flapping, and is held as down until it settles");
		break;
	case EVENT_LINK_STABLE:
		link_text(text, port, peer, "has stopped flapping");
		break;
	case EVENT_LINK_DEGRADED:
		degraded_text(text, e, port, peer);
		break;
	case EVENT_SWITCH_DOWN:
		snprintf(text, EVENT_TEXT_LEN, "switch %s is down: no path reaches it", port);
		break;
	case EVENT_SWITCH_UP:
		snprintf(text, EVENT_TEXT_LEN, "switch %s is up", port);
		break;
	case EVENT_SWITCH_FORGOTTEN:
		snprintf(text, EVENT_TEXT_LEN,
			 "switch %s has been down for 7 days, and is forgotten", port);
		break;
	case EVENT_SM_MASTER:
		sm_text(text, e, "is the master");
		break;
	case EVENT_SM_STANDBY:
		sm_text(text, e, "is a standby");
		break;
	case EVENT_SM_OBSERVER:
		snprintf(
			text, EVENT_TEXT_LEN,
			"port %s is an observer: it reads the fabric with no subnet manager of its own",
			guid_format(guid, e->sm));
		break;
	case EVENT_SM_MISSING:
		snprintf(text, EVENT_TEXT_LEN,
			 "no master subnet manager answers; the last was on port %s",
			 guid_format(guid, e->master));
		break;
	case EVENT_SM_FOUND:
		snprintf(text, EVENT_TEXT_LEN, "the master subnet manager on port %s answers",
			 guid_format(guid, e->master));
		break;
	case EVENT_SM_ISOLATED:
		sm_text(text, e, "is isolated: its own link is down");
		break;
	case EVENT_SM_STOPPED:
		sm_text(text, e, "has stopped");
		break;
	case EVENT_VIEW_LOST:
		view_text(text, e);
		break;
	case EVENT_VIEW_RESTORED:
		snprintf(text, EVENT_TEXT_LEN, "the view is restored: nothing is held as unknown");
		break;
	case EVENT_TRAP_NOTICE:
		trap_text(text, e, port);
		break;
	case EVENT_ADDRESS_CHANGED:
		address_text(text, e, port);
		break;
	case EVENT_UNKNOWN:
	case EVENT_TYPES:
		*text = '\0';
	}
}
