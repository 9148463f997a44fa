/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/model/event/event_json.h"
#include "common/model/event/event_text.h"
#include "common/model/store/host_set.h"
#include "plugin/proto/child.h"
#include "plugin/proto/entry.h"
#include "plugin/server/engine_input.h"

static void need_memory(bool got_it)
{
	if (!got_it)
		child_give_up("out of memory");
}

/* Only the engine decides when a silence begins and ends, so no time is passed here. */
static uint32_t silence_of(const struct engine_input *in, struct event about)
{
	const struct silence *s = silences_find(&in->silences, &about, 0);

	return s ? s->id : 0;
}

static uint32_t silence_of_link(const struct engine_input *in, const struct link_status *link)
{
	struct link_view view;

	if (!in->silences.count || !link_view_of(&in->history->store, link, &view))
		return 0;
	return silence_of(in, link_as_event(&view));
}

static void take_switch(struct engine_input *in, struct switch_status sw)
{
	sw.silence = silence_of(in, switch_as_event(&sw));
	monitor_lock(&in->history->monitor);
	need_memory(store_set_switch(&in->history->store, &sw) == 0);
	monitor_unlock(&in->history->monitor);
	notes_add_switch(in->notes, &sw);
}

static void take_link(struct engine_input *in, struct link_status *link)
{
	link->silence = silence_of_link(in, link);
	monitor_lock(&in->history->monitor);
	need_memory(store_set_link(&in->history->store, link) == 0);
	monitor_unlock(&in->history->monitor);
	notes_owe_link(in->notes, link->end[0]);
}

/* The caller holds the history's lock. */
static void take_finding(struct engine_input *in, const struct event *event)
{
	need_memory(store_take_finding(&in->history->store, event) == 0);
	struct stored_finding *open = store_finding(&in->history->store, event);

	if (open)
		open->silence = silence_of(in, *event);
	in->store_has_changed = true;
}

static struct item *item_of(struct engine_input *in, const struct event *event, const char *line,
			    size_t len)
{
	struct item *item = item_new(event, line, len);

	need_memory(item);
	item->is_repeat = in->told_view_lost && event->type == EVENT_VIEW_LOST;
	if (event_subject(event) == SUBJECT_VIEW)
		in->told_view_lost = false;
	if (!item->is_repeat)
		in->event_counts[event->type]++;
	return item;
}

/*
 * @status or @event may be NULL, and @line is the event's JSON. Other threads see a port's new
 * entry, its event and its fault together, or none of them.
 */
static void take_port_and_event(struct engine_input *in, struct port_status *status,
				const struct event *event, const char *line, size_t len)
{
	struct history *h = in->history;
	const struct port_record *old =
		status ? ports_find(&h->store.ports, status->port.guid) : NULL;
	struct port before = old ? port_from(&old->port) : (struct port){ 0 };
	struct item *item = event ? item_of(in, event, line, len) : NULL;
	/* The entry of what is forgotten is about to go, and a later note would bring it back. */
	bool is_forgotten = event && event->type == EVENT_PORT_FORGOTTEN;

	need_memory(port_keep_aliases(&before));
	if (event && event_forgets(event))
		notes_add_links(in->notes, SIZE_MAX);
	if (status)
		status->silence = in->silences.count ? silence_of(in, port_as_event(status)) : 0;
	monitor_lock(&h->monitor);
	if (status)
		need_memory(ports_set(&h->store.ports, status) == 0);
	if (event) {
		if (event_is_finding(event))
			take_finding(in, event);
		history_add(h, item);
		fault_record_take(&h->fault_record, event);
	}
	monitor_unlock(&h->monitor);
	if (event)
		dispatch_offer(in->dispatcher, item);
	if (status && !is_forgotten && (in->dispatcher->wanting_port_notes || h->relays))
		notes_add_port(in->notes, status, &before);
	port_free_aliases(&before);
}

static void take_port_alone(struct engine_input *in, struct port_status *status)
{
	take_port_and_event(in, status, NULL, NULL, 0);
}

static void take_line(struct engine_input *in, const char *line, size_t len)
{
	struct alias_room room;
	struct event event;

	if (!event_parse(line, len, &event, &room))
		child_give_up("cannot read an event");
	take_port_and_event(in, NULL, &event, line, len);
}

static void take_entry(struct engine_input *in, const struct message *m)
{
	struct history *h = in->history;
	struct switch_status sw;
	struct link_status link;
	struct event finding;
	struct link_end end;
	uint64_t guid;

	if (m->type == MSG_LINK && message_get(m, &link, sizeof(link))) {
		take_link(in, &link);
	} else if (m->type == MSG_SWITCH && message_get(m, &sw, sizeof(sw))) {
		take_switch(in, sw);
	} else if (m->type == MSG_FINDING && message_get(m, &finding, sizeof(finding))) {
		monitor_lock(&h->monitor);
		take_finding(in, &finding);
		monitor_unlock(&h->monitor);
	} else if (m->type == MSG_FORGET_LINK && message_get(m, &end, sizeof(end))) {
		monitor_lock(&h->monitor);
		store_forget_link(&h->store, end);
		monitor_unlock(&h->monitor);
	} else if (m->type == MSG_FORGET_NODE && message_get(m, &guid, sizeof(guid))) {
		monitor_lock(&h->monitor);
		ports_forget(&h->store.ports, guid);
		store_forget_switch(&h->store, guid);
		monitor_unlock(&h->monitor);
		traffic_table_forget(&h->traffic, guid);
	}
}

/* Call it only between the engine's turns, when each entry has had its event. */
static void review_faults(struct engine_input *in)
{
	const struct view *view = &in->health.tracker.view;
	struct history *h = in->history;
	int64_t now = clock_wall();

	monitor_lock(&h->monitor);
	h->engine_view = (struct engine_view){
		in->sm, in->engine_is_stalled ? REASON_STALLED : view->lost_for,
		view->master_is_missing, view->lost_at, view->master_missed_at
	};
	if (in->store_has_changed)
		fault_record_take_store(&h->fault_record, true, now);
	fault_record_take_view(&h->fault_record, &h->engine_view, now);
	fault_record_settle(&h->fault_record, now);
	if (!h->has_role && view->role != ROLE_STARTING) {
		h->has_role = true;
		monitor_notify(&h->monitor);
	}
	monitor_unlock(&h->monitor);
	in->store_has_changed = false;
	need_memory(!h->fault_record.set.has_failed);
}

static void take_port(struct engine_input *in, const struct message *m)
{
	struct packed_entry entry;
	size_t size = entry_unpack(&entry, m->data, m->len), line_at = size + sizeof(struct event);
	struct event event;

	if (!size)
		return;
	if (m->type == MSG_PORT) {
		take_port_alone(in, &entry.status);
		return;
	}
	if (m->len < line_at)
		child_give_up("cannot read an event");
	memcpy(&event, m->data + size, sizeof(event));
	event.port.aliases = entry.status.port.aliases;
	take_port_and_event(in, &entry.status, &event, m->data + line_at, m->len - line_at);
}

static void mark_ports(struct engine_input *in)
{
	struct port_list all;

	need_memory(ports_select(&in->history->store.ports, &(struct filter){ 0 }, PORTS_ALL,
				 &all) == 0);
	for (size_t i = 0; i < all.count; i++) {
		struct port_status status = status_from(all.records[i]);

		if (status.silence != silence_of(in, port_as_event(&status)))
			take_port_alone(in, &status);
	}
	port_list_free(&all);
}

/* An entry that is set again is freed, so each loop finds the next one first. */
static void mark_switches_and_links(struct engine_input *in)
{
	const struct store *store = &in->history->store;

	for (const struct switch_status *sw = store_next_switch(store, NULL), *next; sw;
	     sw = next) {
		next = store_next_switch(store, sw);
		if (sw->silence != silence_of(in, switch_as_event(sw)))
			take_switch(in, *sw);
	}
	for (const struct link_status *link = store_next_link(store, NULL), *next; link;
	     link = next) {
		struct link_status copy = *link;

		next = store_next_link(store, link);
		if (copy.silence != silence_of_link(in, &copy))
			take_link(in, &copy);
	}
}

static void take_silences(struct engine_input *in, const struct message *m)
{
	silences_free(&in->silences);
	need_memory(silences_decode(&in->silences, m->data, m->len));
	mark_ports(in);
	mark_switches_and_links(in);
	monitor_lock(&in->history->monitor);
	map_foreach(struct stored_finding, finding, &in->history->store.findings)
		finding->silence = silence_of(in, finding->event);
	monitor_unlock(&in->history->monitor);
	in->store_has_changed = true;
	if (in->history->has_role)
		review_faults(in);
}

static void note_view(struct engine_input *in)
{
	monitor_lock(&in->history->monitor);
	/* A standby that stops has not taken over. */
	if (in->health.tracker.view.role != ROLE_STOPPED)
		in->history->leaves_pushing = in->health.tracker.view.leaves_pushing;
	if (in->history->is_inspected != in->health.tracker.view.is_inspected)
		monitor_notify(&in->history->monitor);
	in->history->is_inspected = in->health.tracker.view.is_inspected;
	in->history->master_answers = in->health.tracker.view.master_answers;
	in->history->view.role = in->health.tracker.view.role;
	in->history->view.lost_for =
		in->engine_is_stalled ? REASON_STALLED : in->health.tracker.view.lost_for;
	monitor_unlock(&in->history->monitor);
}

void engine_input_take(struct engine_input *in, const struct message *m)
{
	struct traffic_reading reading;
	struct route_record record;

	switch (m->type) {
	case MSG_TRAFFIC:
		if (message_get(m, &reading, sizeof(reading)))
			need_memory(traffic_table_take(&in->history->traffic, &reading) == 0);
		break;
	case MSG_ROUTES:
		if (message_get(m, &record, sizeof(record)))
			held_routes_add(&in->history->routes, &record);
		break;
	case MSG_SUMMARY:
		message_get(m, &in->health.tracker, sizeof(in->health.tracker));
		note_view(in);
		break;
	case MSG_HEALTH:
		message_get(m, &in->health, sizeof(in->health));
		note_view(in);
		review_faults(in);
		break;
	case MSG_SILENCES:
		take_silences(in, m);
		break;
	case MSG_RESUMED:
		in->engine_is_stalled = false;
		break;
	case MSG_EVENT:
		take_line(in, m->data, m->len);
		break;
	case MSG_PORT:
	case MSG_PORT_EVENT:
		take_port(in, m);
		in->store_has_changed = true;
		break;
	default:
		take_entry(in, m);
		in->store_has_changed = true;
	}
	if (in->engine_is_stalled)
		in->health.tracker.view.lost_for = REASON_STALLED;
}

/*
 * Marks the ports that are up as unknown, except those of crashed hosts. Counts them, and their
 * hosts, in @lost.
 */
static void hold_ports(struct engine_input *in, struct event *lost)
{
	struct host_set hosts;
	struct port_list all;

	need_memory(ports_select(&in->history->store.ports, &(struct filter){ 0 }, PORTS_ALL,
				 &all) == 0);
	host_set_init(&hosts, all.count);
	for (size_t i = 0; i < all.count; i++) {
		struct port_status status = status_from(all.records[i]);

		if (status.state != STATE_UP || status.host_state == STATE_DOWN)
			continue;
		status.state = status.host_state = STATE_UNKNOWN;
		status.reason = REASON_STALLED;
		take_port_alone(in, &status);
		if (status.port.guid == in->sm)
			continue;
		lost->held.ports++;
		host_set_add(&hosts, &all.records[i]->port);
	}
	lost->held.hosts = (uint32_t)hosts.count;
	host_set_free(&hosts);
	port_list_free(&all);
}

static void hold_switches(struct engine_input *in)
{
	const struct store *store = &in->history->store;

	for (const struct switch_status *sw = NULL; (sw = store_next_switch(store, sw));) {
		struct switch_status held = *sw;

		held.is_unseen = true;
		take_switch(in, held);
		sw = store_switch(store, held.port.guid);
	}
}

void engine_input_lose_view(struct engine_input *in, int64_t unwatched_since)
{
	const struct history *h = in->history;
	bool was_lost = in->health.tracker.view.lost_for != REASON_NONE;
	struct buffer line = { 0 };
	char text[EVENT_TEXT_LEN];
	/*
	 * This event is in no journal, so its id has a made-up run. It repeats the latest number,
	 * which keeps the ring in order.
	 */
	struct event lost = {
		.type = EVENT_VIEW_LOST,
		.reason = REASON_STALLED,
		.evidence = BY_WATCHDOG,
		.id = { ~h->run, h->latest.seq },
		.time = clock_wall(),
		.unwatched_since = unwatched_since,
		.sm = in->sm,
	};

	in->engine_is_stalled = true;
	in->health.tracker.view.lost_for = REASON_STALLED;
	note_view(in);
	hold_ports(in, &lost);
	hold_switches(in);
	if (!was_lost) {
		event_text(&lost, text);
		need_memory(event_encode(&line, &lost, text) == 0);
		take_line(in, line.data, line.len);
		in->told_view_lost = true;
		buffer_free(&line);
	}
	/* The engine may have stalled in mid-turn, so do not check the faults against the store. */
	in->store_has_changed = false;
	review_faults(in);
}

struct server_view engine_input_server_view(const struct engine_input *in,
					    const struct asker *asker)
{
	const struct port_table *ports = &in->history->store.ports;

	return (struct server_view){ .role = in->health.tracker.view.role,
				     .lost_for = in->health.tracker.view.lost_for,
				     .asker = asker_view_in(ports, asker),
				     .ports_up = ports->states[STATE_UP] };
}
