/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/fault.h"
#include "common/model/host.h"
#include "common/model/links.h"

/* A link trains sooner than this, and a server takes longer to boot. */
#define REBOOT_TIME MINUTE

const char *const severity_names[SEVERITIES] = { "note", "warning", "critical" };
const char *const blame_names[BLAMES] = { NULL, "cable", "host", "switch" };

const struct fault_kind fault_kinds[EVENT_TYPES] = {
	[EVENT_PORT_DOWN] = { SEVERITY_WARNING, "InfinibandPortDown", "ports are down",
			      "ports are up", "port_down", "1 for each port that is down." },
	[EVENT_HOST_DOWN] = { SEVERITY_WARNING, "InfinibandHostCrashed", "hosts are down",
			      "hosts are up", "host_down",
			      "1 for each port whose host has stopped answering." },
	[EVENT_SWITCH_DOWN] = { SEVERITY_CRITICAL, "InfinibandSwitchDown", "switches are down",
				"switches are up", "switch_down",
				"1 for each switch that no path reaches." },
	[EVENT_LINK_DOWN] = { SEVERITY_WARNING, "InfinibandLinkDown", "links are down",
			      "links are up", "link_down",
			      "1 for each cable between switches that is down." },
	[EVENT_LINK_FLAPPING] = { SEVERITY_WARNING, "InfinibandLinkFlapping", "links are flapping",
				  "links have stopped flapping", "link_flapping",
				  "1 for each cable that is flapping." },
	[EVENT_LINK_ERRORS] = { SEVERITY_WARNING, "InfinibandLinkErrors", "links have errors",
				"links no longer have errors", "link_errors",
				"1 for each cable whose errors pass their limit." },
	[EVENT_LINK_UNRELIABLE] = { SEVERITY_WARNING, "InfinibandLinkUnreliable",
				    "links are unreliable", "links are no longer unreliable",
				    "link_unreliable", "1 for each cable that keeps failing." },
	[EVENT_LINK_DEGRADED] = { SEVERITY_WARNING, "InfinibandLinkDegraded", "links are degraded",
				  "links are no longer degraded", "link_degraded",
				  "1 for each cable that could be wider or faster." },
	[EVENT_SM_MISSING] = { .severity = SEVERITY_CRITICAL, .alert = "InfinibandNoMaster" },
	[EVENT_VIEW_LOST] = { .severity = SEVERITY_CRITICAL, .alert = "IbheraldViewLost" },
	/* These two are times at which an engine did not watch. */
	[EVENT_SM_STOPPED] = { .severity = SEVERITY_WARNING },
	[EVENT_SM_ISOLATED] = { .severity = SEVERITY_WARNING },
	/* A change of the master and a new LID take no time, and may end a connection. */
	[EVENT_SM_MASTER] = { .severity = SEVERITY_NOTE },
	[EVENT_SM_STANDBY] = { .severity = SEVERITY_NOTE },
	[EVENT_ADDRESS_CHANGED] = { .severity = SEVERITY_NOTE },
};

uint64_t port_topic(enum event_type type, const struct port *port)
{
	return hash_numbers((uint64_t[]){ type, port->guid, port->num }, 3);
}

uint64_t whole_host_topic(const struct port *first)
{
	return hash_mix(port_topic(EVENT_HOST_DOWN, first));
}

uint64_t switch_down_topic(uint64_t node_guid)
{
	return hash_numbers((uint64_t[]){ EVENT_SWITCH_DOWN, node_guid }, 2);
}

uint64_t engine_topic(enum subject subject, uint64_t sm)
{
	return hash_numbers((uint64_t[]){ EVENT_TYPES + subject, sm }, 2);
}

uint64_t fault_topic(const struct event *e)
{
	enum event_type ended = event_type_that_begins(e->type);

	if (event_types[e->type].flags & EVENT_FOR_ALL)
		return engine_topic(event_subject(e), e->sm);
	if (event_subject(e) == SUBJECT_SWITCH)
		return switch_down_topic(e->port.node_guid);
	return port_topic(ended == EVENT_UNKNOWN ? e->type : ended, &e->port);
}

bool fault_is_departure(const struct fault *f)
{
	return f->is_whole_host || (f->event.type == EVENT_PORT_DOWN && f->host_ports <= 1 &&
				    f->event.reason == REASON_LINK_DOWN && !f->cause);
}

bool fault_is_of_one_rail(const struct fault *f)
{
	return event_state(&f->event) == STATE_DOWN && !f->is_whole_host && f->host_ports > 1;
}

enum blame fault_blame(const struct fault *f, int64_t now)
{
	/* With one port, a host that is off looks like a cable that is out. */
	if (f->blame == BLAME_CABLE && fault_is_departure(f) &&
	    MIN(f->until, now) - f->from >= REBOOT_TIME)
		return BLAME_UNKNOWN;
	return f->blame;
}

static bool event_matches(const struct event *e, const struct filter *filter)
{
	struct event_keys *keys = event_keys_new(e);
	bool matches = !keys || filter_match_keys(filter, keys);

	free(keys);
	return matches;
}

static bool port_matches(const struct port_record *p, const struct filter *filter)
{
	struct port_status status = status_from(p);

	return filter_match_port(filter, &status.port, &status.peer);
}

bool fault_matches(const struct fault *f, const struct filter *filter, const struct store *store)
{
	const struct event *e = &f->event;
	bool has_lost_ports = f->is_whole_host && e->reason == REASON_LINK_DOWN;
	struct host_view host;

	if (event_types[e->type].flags & EVENT_FOR_ALL)
		return true;
	if (!filter_takes_type(filter, e->type) &&
	    !(has_lost_ports && filter_takes_type(filter, EVENT_PORT_DOWN)))
		return false;
	if (!filter->items || event_matches(e, filter))
		return true;
	if (!event_changes_port(e))
		return false;
	/* The store has a port's aliases too. */
	host_find(&host, &store->ports, &e->port);
	for (size_t i = 0; i < host.count; i++) {
		if ((f->is_whole_host || host.ports[i]->port.guid == e->port.guid) &&
		    port_matches(host.ports[i], filter))
			return true;
	}
	return false;
}
