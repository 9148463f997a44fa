/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/core/encode.h"

#define LABEL_LEN (NAME_LEN + 16)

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
		snprintf(text, TEXT_LEN,
			 "%s is down: no path reaches its switch, where it is on %s", port, peer);
	else if (reason == REASON_NOT_RESPONDING)
		snprintf(text, TEXT_LEN,
			 "%s is down: it has a link to %s, but does not answer the subnet manager",
			 port, peer);
	else
		snprintf(text, TEXT_LEN, "%s is down: no link to %s", port, peer);
}

static void view_text(char *text, const struct event *e)
{
	static const char *const why[REASONS] = {
		[REASON_STANDBY] = "a standby does not see the fabric",
		[REASON_ISOLATED] = "this subnet manager's own link is down",
		[REASON_SWITCH_SILENT] = "a switch does not answer",
		[REASON_HOSTS_SILENT] = "hosts have fallen silent, and the fault may be ours",
		[REASON_NO_PROBER] = "the prober is not running",
	};

	snprintf(text, TEXT_LEN,
		 "the view is lost: %s; %" PRIu32 " ports of %" PRIu32 " hosts are held as unknown",
		 why[e->reason] ? why[e->reason] : "no sweep has finished", e->held.ports,
		 e->held.hosts);
}

static void address_text(char *text, const struct event *e, const char *port)
{
	char old[LABEL_LEN];

	if (e->before.lid != e->port.lid)
		snprintf(text, TEXT_LEN, "%s now has LID %u, not %u", port, e->port.lid,
			 e->before.lid);
	else if (strcmp(e->before.name, e->port.name) != 0)
		snprintf(text, TEXT_LEN, "%s is the new name of %s", port,
			 label(old, e->before.name, e->before.guid, e->before.num));
	else
		snprintf(text, TEXT_LEN, "%s has a new LMC or subnet prefix", port);
}

static void trap_text(char *text, const struct event *e, const char *port)
{
	const struct notice *n = &e->trap.notice;
	int len = snprintf(text, TEXT_LEN, "%strap %u (%s) from %s, LID %u",
			   n->generic ? "" : "vendor ", n->number, notice_name(n), port,
			   n->issuer_lid);

	if (e->trap.suppressed)
		snprintf(text + len, TEXT_LEN - (size_t)len,
			 "; %" PRIu32 " earlier notices from it are left out", e->trap.suppressed);
}

void event_text(const struct event *e, char text[TEXT_LEN])
{
	/* The rest of a sentence whose subject is one cable, or this SM. */
	static const char *const endings[EVENT_TYPES] = {
		[EVENT_LINK_DOWN] = "is down",
		[EVENT_LINK_UP] = "is up",
		[EVENT_LINK_FLAPPING] = "is flapping, and is held as down until it settles",
		[EVENT_LINK_STABLE] = "has stopped flapping",
		[EVENT_SM_MASTER] = "is the master",
		[EVENT_SM_STANDBY] = "is a standby",
		[EVENT_SM_ISOLATED] = "is isolated: its own link is down",
		[EVENT_SM_STOPPED] = "has stopped",
	};
	bool whole_switch = e->type == EVENT_SWITCH_DOWN || e->type == EVENT_SWITCH_UP;
	char port[LABEL_LEN], peer[LABEL_LEN], sm[GUID_TEXT_LEN];

	label(port, e->port.name, e->port.guid, whole_switch ? 0 : e->port.num);
	label(peer, e->peer.name, e->peer.node_guid, e->peer.num);
	switch (e->type) {
	case EVENT_PORT_DOWN:
		port_down_text(text, e->reason, port, peer);
		break;
	case EVENT_PORT_UP:
		snprintf(text, TEXT_LEN, "%s is up: LID %u, on %s", port, e->port.lid, peer);
		break;
	case EVENT_HOST_DOWN:
		snprintf(
			text, TEXT_LEN,
			"the host behind %s is down: its link to %s is up, but its kernel does not answer",
			port, peer);
		break;
	case EVENT_HOST_UP:
		snprintf(text, TEXT_LEN, "the host behind %s is up: its kernel answers again",
			 port);
		break;
	case EVENT_LINK_DOWN ... EVENT_LINK_STABLE:
		snprintf(text, TEXT_LEN, "the link from %s to %s %s", port, peer, endings[e->type]);
		break;
	case EVENT_LINK_DEGRADED:
		snprintf(text, TEXT_LEN,
			 "the link from %s to %s is degraded: %ux %s, and was %ux %s", port, peer,
			 e->degraded.after.lanes, speed_names[e->degraded.after.speed],
			 e->degraded.before.lanes, speed_names[e->degraded.before.speed]);
		break;
	case EVENT_SWITCH_DOWN:
		snprintf(text, TEXT_LEN, "switch %s is down: no path reaches it", port);
		break;
	case EVENT_SWITCH_UP:
		snprintf(text, TEXT_LEN, "switch %s is up", port);
		break;
	case EVENT_SM_MASTER ... EVENT_SM_STOPPED:
		snprintf(text, TEXT_LEN, "the subnet manager on port %s %s", guid_format(sm, e->sm),
			 endings[e->type]);
		break;
	case EVENT_VIEW_LOST:
		view_text(text, e);
		break;
	case EVENT_VIEW_RESTORED:
		snprintf(text, TEXT_LEN, "the view is restored: nothing is held as unknown");
		break;
	case EVENT_TRAP_NOTICE:
		trap_text(text, e, port);
		break;
	default:
		address_text(text, e, port);
	}
}

static json_t *json_evidence(unsigned int evidence)
{
	json_t *list = json_array();

	for (int i = 0; i < EVIDENCES; i++) {
		if (evidence & 1U << i)
			json_array_append_new(list, json_string_nocheck(evidence_names[i]));
	}
	return list;
}

static json_t *json_rate(struct rate rate)
{
	return json_pack("{so ss}", "width", json_sprintf("%ux", rate.lanes), "speed",
			 speed_names[rate.speed]);
}

static json_t *json_trap(const struct event *e)
{
	const struct notice *n = &e->trap.notice;
	json_t *trap = json_pack("{si ss sb si so sI}", "number", n->number, "name", notice_name(n),
				 "generic", n->generic, "issuer_lid", n->issuer_lid, "issuer",
				 json_port(&e->port), "suppressed", (json_int_t)e->trap.suppressed);

	notice_decode(trap, n);
	return trap;
}

/* Returns nonzero if a part is missing. */
static int add_subject(json_t *object, const struct event *e)
{
	int rc = 0;

	if (e->type <= EVENT_LINK_DEGRADED || e->type == EVENT_ADDRESS_CHANGED) {
		rc |= json_object_set_new(object, "port", json_port(&e->port));
		rc |= json_object_set_new(object, "peer", json_peer(&e->peer));
	}
	switch (e->type) {
	case EVENT_LINK_DEGRADED:
		rc |= json_object_set_new(object, "before", json_rate(e->degraded.before));
		return rc | json_object_set_new(object, "after", json_rate(e->degraded.after));
	case EVENT_SWITCH_DOWN:
	case EVENT_SWITCH_UP:
		return json_object_set_new(object, "switch",
					   json_pack("{so si ss}", "node_guid",
						     json_guid(e->port.node_guid), "lid",
						     e->port.lid, "name", e->port.name));
	case EVENT_VIEW_LOST:
	case EVENT_VIEW_RESTORED:
		rc |= json_object_set_new(object, "ports", json_integer(e->held.ports));
		return rc | json_object_set_new(object, "hosts", json_integer(e->held.hosts));
	case EVENT_TRAP_NOTICE:
		return json_object_set_new(object, "trap", json_trap(e));
	case EVENT_ADDRESS_CHANGED:
		return rc | json_object_set_new(object, "before", json_port(&e->before));
	default:
		return rc;
	}
}

/* segments_find() relies on the id coming second. */
int event_encode(struct buffer *out, const struct event *e, const char *text)
{
	json_t *object = json_pack(
		"{si so so so ss ss* so* so}", "v", EVENT_VERSION, "id", json_id(e->id), "time",
		json_time(e->time), "sm", json_guid(e->sm), "type", event_names[e->type], "reason",
		reason_names[e->reason], "cause", e->cause.seq ? json_id(e->cause) : NULL,
		"evidence", json_evidence(e->evidence));

	if (add_subject(object, e) || json_object_set_new(object, "text", json_string(text))) {
		json_decref(object);
		object = NULL;
	}
	return json_append_line(out, object);
}
