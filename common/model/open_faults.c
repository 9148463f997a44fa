/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/open_faults.h"

#include "common/model/links.h"
#include "common/util/array.h"

static int add(struct open_faults *faults, struct event event, enum event_type type, int64_t since,
	       uint32_t silence)
{
	struct open_fault *added = ARRAY_APPEND(faults->all, faults->count);

	if (!added)
		return -1;
	event.type = type;
	event.time = since;
	event.port.aliases = NULL;
	*added = (struct open_fault){ event, silence };
	return 0;
}

static int add_port(struct open_faults *faults, const struct port_record *p)
{
	struct port_status status = status_from(p);
	struct event e = port_as_event(&status);

	e.reason = p->reason;
	e.cause = p->cause;
	if (p->state == STATE_DOWN)
		return add(faults, e, EVENT_PORT_DOWN, p->since, p->silence);
	if (p->host_state == STATE_DOWN)
		return add(faults, e, EVENT_HOST_DOWN, p->since, p->silence);
	return 0;
}

static int add_link(struct open_faults *faults, const struct store *store,
		    const struct link_status *link)
{
	struct link_view view;
	int rc = 0;

	if (link->forgotten || !link_view_of(store, link, &view))
		return 0;
	if (link->state == STATE_DOWN)
		rc |= add(faults, link_as_event(&view), EVENT_LINK_DOWN, link->since,
			  link->silence);
	for (int defect = 0; defect < DEFECTS; defect++) {
		if (link->has[defect])
			rc |= add(faults, link_defect_event(&view, defect),
				  event_type_of_defect(defect, true), 0, link->silence);
	}
	return rc;
}

int open_faults_find(struct open_faults *faults, const struct store *store)
{
	struct snapshot ports = { 0 };
	int rc = ports_snapshot(&store->ports, &(struct filter){ 0 }, PORTS_TROUBLED, &ports);

	*faults = (struct open_faults){ 0 };
	foreach_stored_switch(sw, store) {
		if (sw->state == STATE_DOWN && !sw->forgotten)
			rc |= add(faults, switch_as_event(sw), EVENT_SWITCH_DOWN, sw->since,
				  sw->silence);
	}
	for (size_t i = 0; i < ports.count; i++)
		rc |= add_port(faults, ports.records[i]);
	foreach_stored_link(link, store)
		rc |= add_link(faults, store, link);
	snapshot_free(&ports);
	return rc;
}
