/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/labels.h"

#include <stdlib.h>
#include <string.h>

#include "common/model/json.h"

/* The alert for a host that has lost all its links, which is not known to be a crash. */
#define HOST_DOWN_ALERT "InfinibandHostDown"

/* A host's cable may come back in another switch port, so its alerts have no switch labels. */
static json_t *subject_labels(const struct event *e)
{
	switch (event_subject(e)) {
	case SUBJECT_PORT:
	case SUBJECT_HOST:
		return json_pack("{so ss*}", "guid", json_guid(e->port.guid), "host",
				 *e->port.host ? e->port.host : NULL);
	case SUBJECT_SWITCH:
		return json_pack("{ss so}", "switch", e->port.name, "switch_guid",
				 json_guid(e->port.node_guid));
	case SUBJECT_LINK:
		return json_pack("{ss so so}", "switch", e->peer.name, "switch_guid",
				 json_guid(e->peer.node_guid), "switch_port",
				 json_sprintf("%u", e->peer.num));
	case SUBJECT_FINDING:
		return json_pack("{so so ss*}", "guid", json_guid(e->port.guid), "port",
				 json_sprintf("%u", e->port.num), "host",
				 *e->port.host ? e->port.host : NULL);
	case SUBJECT_VIEW:
		return json_pack("{so}", "sm", json_guid(e->sm));
	default:
		return json_object();
	}
}

json_t *labels_of(const struct fault *f)
{
	const struct fault_kind *kind = &fault_kinds[f->event.type];
	bool has_no_link = f->is_whole_host && f->event.reason == REASON_LINK_DOWN;
	json_t *labels =
		json_pack("{ss ss ss}", "alertname", has_no_link ? HOST_DOWN_ALERT : kind->alert,
			  "severity", severity_names[kind->severity], "source", "ibherald");

	if (json_merge(labels, subject_labels(&f->event)) == 0)
		return labels;
	json_decref(labels);
	return NULL;
}

static enum event_type type_of_alert(const char *name)
{
	for (int type = 0; type < EVENT_TYPES; type++) {
		if (fault_kinds[type].alert && !strcmp(name, fault_kinds[type].alert))
			return type;
	}
	return strcmp(name, HOST_DOWN_ALERT) ? EVENT_UNKNOWN : EVENT_HOST_DOWN;
}

bool labels_to_fault(const json_t *labels, struct fault *f)
{
	const char *name = json_get_text(labels, "alertname");
	struct event *e = &f->event;

	*f = (struct fault){ .is_whole_host = !strcmp(name, HOST_DOWN_ALERT) };
	e->type = type_of_alert(name);
	e->reason = f->is_whole_host ? REASON_LINK_DOWN : REASON_NONE;
	e->sm = json_get_guid(labels, "sm");
	e->port.guid = json_get_guid(labels, "guid");
	if (event_subject(e) == SUBJECT_SWITCH)
		e->port.node_guid = json_get_guid(labels, "switch_guid");
	e->port.num = (uint8_t)strtoul(json_get_text(labels, "port"), NULL, 10);
	e->peer.node_guid = json_get_guid(labels, "switch_guid");
	e->peer.num = (uint8_t)strtoul(json_get_text(labels, "switch_port"), NULL, 10);
	return e->type != EVENT_UNKNOWN && !strcmp(json_get_text(labels, "source"), "ibherald");
}

uint64_t labels_key(const struct fault *f)
{
	const struct event *e = &f->event;
	uint64_t fields[] = { e->type, 0, 0 };

	if (event_is_finding(e)) {
		fields[1] = finding_key(e);
	} else if (event_changes_port(e)) {
		fields[1] = e->port.guid;
	} else if (event_subject(e) == SUBJECT_SWITCH) {
		fields[1] = e->port.node_guid;
	} else if (event_subject(e) == SUBJECT_LINK) {
		fields[1] = e->peer.node_guid;
		fields[2] = e->peer.num;
	} else if (event_subject(e) == SUBJECT_VIEW) {
		fields[1] = e->sm;
	}
	return hash_numbers(fields, ARRAY_LEN(fields));
}
