/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/model/event/event_text.h"
#include "common/util/text.h"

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

const char *peer_label(char out[LABEL_LEN], const struct peer *end)
{
	return label(out, end->name, end->node_guid, end->num);
}

const char *reason_word(enum reason reason, unsigned int caveats)
{
	return caveats & CAVEAT_NOT_ACTIVATED ? "link up, not activated" : reason_names[reason];
}

const char *port_down_clause(char out[EVENT_TEXT_LEN], const struct event *e)
{
	char peer[LABEL_LEN];

	peer_label(peer, &e->peer);
	if (e->type == EVENT_HOST_DOWN)
		snprintf(out, EVENT_TEXT_LEN,
			 "its link to %s is up, but its kernel does not answer", peer);
	else if (e->reason == REASON_UNREACHABLE)
		snprintf(out, EVENT_TEXT_LEN, "it is cabled to %s, which no path reaches", peer);
	else if (e->reason == REASON_NOT_RESPONDING)
		snprintf(out, EVENT_TEXT_LEN,
			 "it has a link to %s, but does not answer the subnet manager", peer);
	else if (e->caveats & CAVEAT_DISABLED)
		snprintf(out, EVENT_TEXT_LEN, "%s has been disabled", peer);
	else if (e->caveats & CAVEAT_NOT_ACTIVATED)
		snprintf(out, EVENT_TEXT_LEN,
			 "its link to %s is up, but not activated by the subnet manager", peer);
	else
		snprintf(out, EVENT_TEXT_LEN, "no link to %s", peer);
	return out;
}

static void port_down_text(char *text, const struct event *e, const char *port, const char *peer,
			   const char *is)
{
	char clause[EVENT_TEXT_LEN];

	if (e->reason == REASON_UNREACHABLE)
		snprintf(text, EVENT_TEXT_LEN, "%s %s down with its switch; it is cabled to %s",
			 port, is, peer);
	else if (e->reason == REASON_CUT_OFF)
		snprintf(text, EVENT_TEXT_LEN, "%s %s cut off from here; it is cabled to %s", port,
			 is, peer);
	else
		snprintf(text, EVENT_TEXT_LEN, "%s%s %s down: %.*s",
			 e->type == EVENT_HOST_DOWN ? "the host behind " : "", port, is,
			 2 * LABEL_LEN, port_down_clause(clause, e));
}

static void view_text(char *text, const struct event *e)
{
	static const char *const why[REASONS] = {
		[REASON_STANDBY] = "a standby does not see the fabric",
		[REASON_SWITCH_NOT_RESPONDING] = "a switch does not answer",
		[REASON_HOSTS_SILENT] = "hosts have fallen silent, and the fault may be ours",
		[REASON_NO_PROBER] = "the prober is not running",
		[REASON_STALLED] = "the engine has stood still",
		[REASON_CUT_OFF] = "no path leads from here to most of the fabric",
		[REASON_NO_ROUTE] = "a forwarding table has a broken route",
	};

	char cause[2 * LABEL_LEN], sw[LABEL_LEN], held[96] = "";

	text_copy(cause, sizeof(cause),
		  why[e->reason] ? why[e->reason] : "the fabric has not been read yet");
	if (e->reason == REASON_ISOLATED)
		snprintf(cause, sizeof(cause), "the server on port %s has lost its own link",
			 guid_format(sw, e->sm));
	if (e->reason == REASON_SWITCH_NOT_RESPONDING && e->peer.node_guid)
		snprintf(cause, sizeof(cause), "switch %s does not answer",
			 peer_label(sw, &e->peer));
	if (e->reason == REASON_NO_ROUTE && e->peer.node_guid)
		snprintf(cause, sizeof(cause),
			 "the forwarding table of switch %s has a broken route",
			 peer_label(sw, &e->peer));
	if (e->held.ports)
		snprintf(
			held, sizeof(held), "; %" PRIu32 " %s of %" PRIu32 " %s %s held as unknown",
			e->held.ports, plural(e->held.ports, "port", "ports"), e->held.hosts,
			plural(e->held.hosts, "host", "hosts"), plural(e->held.ports, "is", "are"));
	snprintf(text, EVENT_TEXT_LEN, "the view is lost: %s%s", cause, held);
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
			 "; %" PRIu32 " earlier %s left out", e->trap.suppressed,
			 plural(e->trap.suppressed, "notice from it is", "notices from it are"));
}

static void link_text(char *text, const char *port, const char *peer, const char *ending)
{
	snprintf(text, EVENT_TEXT_LEN, "the link from %s to %s %s", port, peer, ending);
}

/* An event that ends a defect has a reason only if the cable is gone rather than repaired. */
static void defect_text(char *text, const struct event *e, const char *port, const char *peer)
{
	char ending[2 * LABEL_LEN + 64], shortfall[SHORTFALL_LEN];

	if (e->reason)
		snprintf(ending, sizeof(ending), "is %s, which ends its alarm (%s)",
			 reason_names[e->reason], defect_names[event_types[e->type].defect]);
	else if (e->type == EVENT_LINK_FLAPPING)
		snprintf(ending, sizeof(ending),
			 "is flapping, and is held as down until it settles");
	else if (e->type == EVENT_LINK_STABLE)
		snprintf(ending, sizeof(ending), "has stopped flapping");
	else if (e->type == EVENT_LINK_DEGRADED)
		snprintf(ending, sizeof(ending), "is degraded: %s",
			 rate_shortfall(shortfall, e->rates.after, e->rates.before));
	else if (e->type == EVENT_LINK_RESTORED)
		snprintf(ending, sizeof(ending), "is no longer degraded: %ux %s",
			 e->rates.after.lanes, speed_names[e->rates.after.speed]);
	else if (e->type == EVENT_LINK_ERRORS)
		snprintf(ending, sizeof(ending),
			 "has errors: %s rose by %" PRIu64 " in %" PRIu32 " s, at %s",
			 counter_names[e->errors.counter], e->errors.count, e->errors.seconds,
			 e->errors.end ? peer : port);
	else if (e->type == EVENT_LINK_CLEAN)
		snprintf(ending, sizeof(ending),
			 "is clean again, after %s rose by %" PRIu64 " in all",
			 counter_names[e->errors.counter], e->errors.count);
	else if (e->type == EVENT_LINK_UNRELIABLE)
		snprintf(ending, sizeof(ending),
			 "is unreliable: it has failed %" PRIu32 " times in 12 hours", e->failures);
	else
		snprintf(ending, sizeof(ending),
			 "has held for 12 hours, after %" PRIu32 " failures", e->failures);
	link_text(text, port, peer, ending);
}

static void cleared_text(char *text, const struct event *e, const char *port, const char *peer)
{
	const char *serial = e->removed[!*e->removed[0].module.serial].module.serial;
	char ending[LABEL_LEN + MODULE_TEXT_LEN];

	snprintf(ending, sizeof(ending), "has another cable or module%s%s",
		 *serial ? ", in place of serial " : "", serial);
	link_text(text, port, peer,
		  e->reason == REASON_REPLACED ?
			  ending :
			  "has its record of failures cleared, as an administrator has asked");
}

static void sm_text(char *text, const struct event *e, const char *ending)
{
	char guid[GUID_TEXT_LEN];

	snprintf(text, EVENT_TEXT_LEN, "the subnet manager on port %s %s", guid_format(guid, e->sm),
		 ending);
}

static const char *forgotten_clause(const struct event *e)
{
	if (e->reason == REASON_REPLACED && e->type == EVENT_PORT_FORGOTTEN)
		return "is forgotten: a new adapter has taken its place";
	if (e->reason == REASON_REPLACED && e->type == EVENT_SWITCH_FORGOTTEN)
		return "is forgotten: a new switch has taken its place";
	if (e->reason == REASON_REPLACED)
		return "is forgotten: another cable is in one of those ports, or one of its ends is replaced";
	if (e->reason == REASON_RETIRED)
		return "is forgotten, as an administrator has asked";
	if (e->reason == REASON_TABLE_FULL)
		return "is still down, but is forgotten, as the table of ports and switches is full";
	/* Only earlier versions gave no reason. */
	return e->reason ? "is forgotten" : "has been down for 7 days, and is forgotten";
}

void event_text_in(enum tense tense, const struct event *e, char text[EVENT_TEXT_LEN])
{
	unsigned int num = event_subject(e) == SUBJECT_SWITCH ? 0 : e->port.num;
	char port[LABEL_LEN], peer[LABEL_LEN], old[LABEL_LEN], guid[GUID_TEXT_LEN];

	label(port, e->port.name, e->port.guid, num);
	label(peer, e->peer.name, e->peer.node_guid, e->peer.num);
	switch (e->type) {
	case EVENT_PORT_DOWN:
	case EVENT_HOST_DOWN:
		port_down_text(text, e, port, peer, verb_is(tense));
		break;
	case EVENT_PORT_UP:
		snprintf(text, EVENT_TEXT_LEN, "%s is up: LID %u, on %s", port, e->port.lid, peer);
		break;
	case EVENT_PORT_FORGOTTEN:
		snprintf(text, EVENT_TEXT_LEN, "%s %s", port, forgotten_clause(e));
		break;
	case EVENT_HOST_UP:
		snprintf(text, EVENT_TEXT_LEN, "the host behind %s is up: its kernel answers again",
			 port);
		break;
	case EVENT_LINK_DOWN:
		snprintf(text, EVENT_TEXT_LEN, "the link from %s to %s %s down%s", port, peer,
			 verb_is(tense),
			 e->caveats & CAVEAT_DISABLED ?
				 ": one of its ports has been disabled" :
			 e->caveats & CAVEAT_NOT_ACTIVATED ?
				 ": it has trained, but is not activated by the subnet manager" :
				 "");
		break;
	case EVENT_LINK_UP:
		link_text(text, port, peer, "is up");
		break;
	case EVENT_LINK_FORGOTTEN:
		link_text(text, port, peer, forgotten_clause(e));
		break;
	case EVENT_LINK_FLAPPING:
	case EVENT_LINK_STABLE:
	case EVENT_LINK_DEGRADED:
	case EVENT_LINK_RESTORED:
	case EVENT_LINK_ERRORS:
	case EVENT_LINK_CLEAN:
	case EVENT_LINK_UNRELIABLE:
	case EVENT_LINK_RELIABLE:
		defect_text(text, e, port, peer);
		break;
	case EVENT_LINK_MOVED:
		snprintf(text, EVENT_TEXT_LEN, "%s is now cabled to %s, and was to %s", port, peer,
			 label(old, e->old_peer.name, e->old_peer.node_guid, e->old_peer.num));
		break;
	case EVENT_LINK_CLEARED:
		cleared_text(text, e, port, peer);
		break;
	case EVENT_SWITCH_DOWN:
		snprintf(text, EVENT_TEXT_LEN, "switch %s %s down: no path reaches it", port,
			 verb_is(tense));
		break;
	case EVENT_SWITCH_UP:
		snprintf(text, EVENT_TEXT_LEN, "switch %s is up", port);
		break;
	case EVENT_SWITCH_FORGOTTEN:
		snprintf(text, EVENT_TEXT_LEN, "switch %s %s", port, forgotten_clause(e));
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
		snprintf(text, EVENT_TEXT_LEN, "no master subnet manager answers%s%s",
			 e->master ? "; the last was on port " : "",
			 e->master ? guid_format(guid, e->master) : "");
		break;
	case EVENT_SM_FOUND:
		snprintf(text, EVENT_TEXT_LEN, "the master subnet manager%s%s answers",
			 e->master ? " on port " : "",
			 e->master ? guid_format(guid, e->master) : "");
		break;
	case EVENT_SM_CHANGED:
		snprintf(text, EVENT_TEXT_LEN, "the subnet manager on port %s has taken over",
			 guid_format(guid, e->master));
		break;
	case EVENT_SM_ISOLATED:
		sm_text(text, e, "is isolated: its own link is down");
		break;
	case EVENT_SM_STOPPED:
		snprintf(text, EVENT_TEXT_LEN,
			 "the subnet manager or ibheraldd on port %s has stopped",
			 guid_format(guid, e->sm));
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
	case EVENT_CHECK_ENDED:
		if (*e->finding)
			snprintf(text, EVENT_TEXT_LEN, "%s: %s",
				 e->reason == REASON_ACCEPTED ? "accepted, and now a note" :
				 e->reason == REASON_REPLACED ? "has changed, and is told anew" :
								"no longer found",
				 e->finding);
		else
			snprintf(text, EVENT_TEXT_LEN, "what was found at %s has ended", port);
		break;
	default:
		text_copy(text, EVENT_TEXT_LEN, event_is_finding(e) ? e->finding : "");
	}
}

void event_text(const struct event *e, char text[EVENT_TEXT_LEN])
{
	struct event fault = event_unwrap(e);
	char plain[EVENT_TEXT_LEN];

	if (event_subject(e) != SUBJECT_REMINDER) {
		event_text_in(TENSE_PRESENT, e, text);
		return;
	}
	event_text_in(TENSE_PRESENT, &fault, plain);
	text_format(text, EVENT_TEXT_LEN, "its silence has ended, and %s", plain);
}
