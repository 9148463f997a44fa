/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/store/open_faults.h"

#include "common/model/store/links.h"
#include "common/util/array.h"

struct finder {
	struct open_faults *faults;
	fault_chooser *is_wanted;
	void *arg;
	bool has_failed;
};

static void add(struct finder *f, struct event event, enum event_type type, int64_t since)
{
	event.type = type;
	event.time = since;
	if (!f->is_wanted(f->arg, &event))
		return;
	struct event *added = ARRAY_APPEND(f->faults->all, f->faults->count);

	event.port.aliases = NULL;
	f->has_failed |= !added;
	if (added)
		*added = event;
}

static void add_port(struct finder *f, const struct port_record *p)
{
	struct port_status status = status_from(p);
	struct event e = port_as_event(&status);

	e.reason = REASON_NO_ANSWER;
	if (p->host_state == STATE_DOWN)
		add(f, e, EVENT_HOST_DOWN, p->crashed_at ? p->crashed_at : p->since);
	e.reason = p->reason;
	e.cause = p->cause;
	if (p->state == STATE_DOWN)
		add(f, e, EVENT_PORT_DOWN, p->since);
}

static void add_link(struct finder *f, const struct store *store, const struct link_status *link)
{
	bool is_troubled = link->state == STATE_DOWN;
	struct link_view view;

	for (int defect = 0; defect < DEFECTS; defect++)
		is_troubled |= link->has[defect];
	if (!is_troubled || link->forgotten || !link_view_of(store, link, &view))
		return;
	if (link->state == STATE_DOWN)
		add(f, link_as_event(&view), EVENT_LINK_DOWN, link->since);
	for (int defect = 0; defect < DEFECTS; defect++) {
		if (link->has[defect])
			add(f, link_defect_event(&view, defect), event_type_of_defect(defect, true),
			    link->defect_since[defect]);
	}
}

static bool has_troubled_link(const struct store *store)
{
	size_t count = store->link_states[STATE_DOWN];

	for (int defect = 0; defect < DEFECTS; defect++)
		count += store->link_defects[defect];
	return count;
}

int open_faults_find(struct open_faults *faults, const struct store *store,
		     fault_chooser *is_wanted, void *arg)
{
	struct finder f = { faults, is_wanted, arg, false };
	struct port_list ports = { 0 };

	*faults = (struct open_faults){ 0 };
	f.has_failed =
		ports_select(&store->ports, &(struct filter){ 0 }, PORTS_TROUBLED, &ports) < 0;
	foreach_stored_switch(sw, store) {
		if (sw->state == STATE_DOWN && !sw->forgotten)
			add(&f, switch_as_event(sw), EVENT_SWITCH_DOWN, sw->since);
	}
	for (size_t i = 0; i < ports.count; i++) {
		if (!ports.records[i]->forgotten)
			add_port(&f, ports.records[i]);
	}
	port_list_free(&ports);
	if (has_troubled_link(store)) {
		foreach_stored_link(link, store)
			add_link(&f, store, link);
	}
	map_foreach(struct stored_finding, finding, &store->findings)
		add(&f, finding->event, finding->event.type, finding->event.time);
	return f.has_failed ? -1 : 0;
}
