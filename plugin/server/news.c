/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/model/event_json.h"
#include "common/model/event_text.h"
#include "common/model/host_set.h"
#include "plugin/proto/child.h"
#include "plugin/proto/entry.h"
#include "plugin/server/news.h"

static void need_memory(bool got_it)
{
	if (!got_it)
		child_give_up("out of memory");
}

/* Streams with state=live get a note whenever an entry changes. */
static void add_note(struct news *n, enum listed kind, struct event about, json_t *frame)
{
	struct history *h = n->history;

	about.id = h->latest;
	struct item *note = note_new(kind, &about, frame);

	need_memory(note);
	monitor_lock(&h->monitor);
	history_add(h, note);
	monitor_unlock(&h->monitor);
	dispatch_offer(n->dispatcher, note);
}

static void note_link(struct news *n, struct link_end end)
{
	const struct store *store = &n->history->store;
	const struct link_status *link =
		n->dispatcher->wanting_other_notes ? store_link(store, end) : NULL;
	struct link_view view;

	if (link && link_view_of(store, link, &view))
		add_note(n, LIST_LINKS, link_as_event(&view), json_link(&view, "link"));
}

/* The state of a link follows from that of its ends, so it gets a note with theirs. */
static void note_port(struct news *n, const struct port_status *status, const struct port *before)
{
	/* It has the keys that a change of address would have: the old and the new. */
	struct event about = { .type = EVENT_ADDRESS_CHANGED,
			       .port = status->port,
			       .peer = status->peer,
			       .before = *before };

	add_note(n, LIST_PORTS, about, json_port_status(status, "state"));
	note_link(n, (struct link_end){ status->port.guid, status->port.num });
}

/* The engine begins and ends a silence, so our own clock has no say. */
static uint32_t silence_of(const struct news *n, struct event about)
{
	const struct silence *s = silences_find(&n->silences, &about, 0);

	return s ? s->id : 0;
}

static uint32_t silence_of_link(const struct news *n, const struct link_status *link)
{
	struct link_view view;

	if (!n->silences.count || !link_view_of(&n->history->store, link, &view))
		return 0;
	return silence_of(n, link_as_event(&view));
}

static void take_switch(struct news *n, struct switch_status sw)
{
	sw.silence = silence_of(n, switch_as_event(&sw));
	monitor_lock(&n->history->monitor);
	need_memory(store_set_switch(&n->history->store, &sw) == 0);
	monitor_unlock(&n->history->monitor);
	if (!n->dispatcher->wanting_other_notes)
		return;
	add_note(n, LIST_SWITCHES, switch_as_event(&sw), json_switch(&sw, "switch"));
	for (unsigned int num = 1; num <= sw.port.num; num++)
		note_link(n, (struct link_end){ sw.port.guid, num });
}

static void take_link(struct news *n, struct link_status *link)
{
	link->silence = silence_of_link(n, link);
	monitor_lock(&n->history->monitor);
	need_memory(store_set_link(&n->history->store, link) == 0);
	monitor_unlock(&n->history->monitor);
	note_link(n, link->end[0]);
}

static struct item *item_of(struct news *n, const struct event *event, const char *line, size_t len)
{
	struct item *item = item_new(event, line, len);

	need_memory(item);
	item->is_repeat = n->told_view_lost && event->type == EVENT_VIEW_LOST;
	if (event_subject(event) == SUBJECT_VIEW)
		n->told_view_lost = false;
	if (!item->is_repeat)
		n->event_counts[event->type]++;
	return item;
}

/*
 * Either may be NULL, and @line is that of the event. Other threads see a port's new entry,
 * its event and its fault together, or none of them.
 */
static void take_port_and_event(struct news *n, struct port_status *status,
				const struct event *event, const char *line, size_t len)
{
	struct history *h = n->history;
	const struct port_record *old =
		status ? ports_find(&h->store.ports, status->port.guid) : NULL;
	struct port before = old ? port_from(&old->port) : (struct port){ 0 };
	struct item *item = event ? item_of(n, event, line, len) : NULL;
	/* The entry of a forgotten port is about to go, and a note would bring it back. */
	bool is_forgotten = event && event->type == EVENT_PORT_FORGOTTEN;

	need_memory(port_keep_aliases(&before));
	if (status)
		status->silence = n->silences.count ? silence_of(n, port_as_event(status)) : 0;
	monitor_lock(&h->monitor);
	if (status)
		need_memory(ports_set(&h->store.ports, status) == 0);
	if (event) {
		history_add(h, item);
		ledger_take(&h->ledger, event);
	}
	monitor_unlock(&h->monitor);
	if (event)
		dispatch_offer(n->dispatcher, item);
	if (status && !is_forgotten && n->dispatcher->wanting_port_notes)
		note_port(n, status, &before);
	port_free_aliases(&before);
}

static void take_port_alone(struct news *n, struct port_status *status)
{
	take_port_and_event(n, status, NULL, NULL, 0);
}

static void take_line(struct news *n, const char *line, size_t len)
{
	struct alias_room room;
	struct event event;

	if (!event_parse(line, len, &event, &room))
		child_give_up("cannot read an event");
	take_port_and_event(n, NULL, &event, line, len);
}

static void take_entry(struct news *n, const struct message *m)
{
	struct history *h = n->history;
	struct switch_status sw;
	struct link_status link;
	struct link_end end;
	uint64_t guid;

	if (m->type == MSG_LINK && message_get(m, &link, sizeof(link))) {
		take_link(n, &link);
	} else if (m->type == MSG_SWITCH && message_get(m, &sw, sizeof(sw))) {
		take_switch(n, sw);
	} else if (m->type == MSG_FORGET_LINK && message_get(m, &end, sizeof(end))) {
		monitor_lock(&h->monitor);
		store_forget_link(&h->store, end);
		monitor_unlock(&h->monitor);
	} else if (m->type == MSG_FORGET_NODE && message_get(m, &guid, sizeof(guid))) {
		monitor_lock(&h->monitor);
		ports_forget(&h->store.ports, guid);
		store_forget_switch(&h->store, guid);
		monitor_unlock(&h->monitor);
	}
}

/* Call it only between the engine's turns, when each entry has had its event. */
static void review_faults(struct news *n)
{
	const struct view *view = &n->health.tracker.view;
	struct history *h = n->history;
	int64_t now = clock_wall();

	monitor_lock(&h->monitor);
	h->outlook =
		(struct outlook){ n->sm, n->engine_is_stalled ? REASON_STALLED : view->lost_for,
				  view->master_is_missing, view->lost_at, view->master_missed_at };
	if (n->store_has_changed)
		standing_take_store(&h->ledger, true, now);
	standing_take_outlook(&h->ledger, &h->outlook, now);
	ledger_settle(&h->ledger, now);
	if (!h->has_role && view->role != ROLE_STARTING) {
		h->has_role = true;
		monitor_notify(&h->monitor);
	}
	monitor_unlock(&h->monitor);
	n->store_has_changed = false;
	need_memory(!h->ledger.set.has_failed);
}

static void take_port(struct news *n, const struct message *m)
{
	struct packed_entry entry;
	size_t size = entry_unpack(&entry, m->data, m->len), line_at = size + sizeof(struct event);
	struct event event;

	if (!size)
		return;
	if (m->type == MSG_PORT) {
		take_port_alone(n, &entry.status);
		return;
	}
	if (m->len < line_at)
		child_give_up("cannot read an event");
	memcpy(&event, m->data + size, sizeof(event));
	event.port.aliases = entry.status.port.aliases;
	take_port_and_event(n, &entry.status, &event, m->data + line_at, m->len - line_at);
}

static void mark_ports(struct news *n)
{
	struct snapshot all;

	need_memory(ports_snapshot(&n->history->store.ports, &(struct filter){ 0 }, PORTS_ALL,
				   &all) == 0);
	for (size_t i = 0; i < all.count; i++) {
		struct port_status status = status_from(all.records[i]);

		if (status.silence != silence_of(n, port_as_event(&status)))
			take_port_alone(n, &status);
	}
	snapshot_free(&all);
}

/* An entry that is set again is freed, so each loop finds the next one first. */
static void mark_switches_and_links(struct news *n)
{
	const struct store *store = &n->history->store;

	for (const struct switch_status *sw = store_next_switch(store, NULL), *next; sw;
	     sw = next) {
		next = store_next_switch(store, sw);
		if (sw->silence != silence_of(n, switch_as_event(sw)))
			take_switch(n, *sw);
	}
	for (const struct link_status *link = store_next_link(store, NULL), *next; link;
	     link = next) {
		struct link_status copy = *link;

		next = store_next_link(store, link);
		if (copy.silence != silence_of_link(n, &copy))
			take_link(n, &copy);
	}
}

static void take_silences(struct news *n, const struct message *m)
{
	silences_free(&n->silences);
	need_memory(silences_decode(&n->silences, m->data, m->len));
	mark_ports(n);
	mark_switches_and_links(n);
	n->store_has_changed = true;
	if (n->history->has_role)
		review_faults(n);
}

static void note_view(struct news *n)
{
	monitor_lock(&n->history->monitor);
	/* A standby that stops has not taken over. */
	if (n->health.tracker.view.role != ROLE_STOPPED)
		n->history->leaves_pushing = n->health.tracker.view.leaves_pushing;
	n->history->master_answers = n->health.tracker.view.master_answers;
	monitor_unlock(&n->history->monitor);
}

void news_take(struct news *n, const struct message *m)
{
	switch (m->type) {
	case MSG_SUMMARY:
		message_get(m, &n->health.tracker, sizeof(n->health.tracker));
		note_view(n);
		break;
	case MSG_HEALTH:
		message_get(m, &n->health, sizeof(n->health));
		note_view(n);
		review_faults(n);
		break;
	case MSG_SILENCES:
		take_silences(n, m);
		break;
	case MSG_RESUMED:
		n->engine_is_stalled = false;
		break;
	case MSG_EVENT:
		take_line(n, m->data, m->len);
		break;
	case MSG_PORT:
	case MSG_PORT_EVENT:
		take_port(n, m);
		n->store_has_changed = true;
		break;
	default:
		take_entry(n, m);
		n->store_has_changed = true;
	}
	if (n->engine_is_stalled)
		n->health.tracker.view.lost_for = REASON_STALLED;
}

/* A known failure stays as it is. Counts the ports and hosts in @lost. */
static void hold_ports(struct news *n, struct event *lost)
{
	struct host_set hosts;
	struct snapshot all;

	need_memory(ports_snapshot(&n->history->store.ports, &(struct filter){ 0 }, PORTS_ALL,
				   &all) == 0);
	host_set_init(&hosts, all.count);
	for (size_t i = 0; i < all.count; i++) {
		struct port_status status = status_from(all.records[i]);

		if (status.state != STATE_UP || status.host_state == STATE_DOWN)
			continue;
		status.state = status.host_state = STATE_UNKNOWN;
		status.reason = REASON_STALLED;
		take_port_alone(n, &status);
		if (status.port.guid == n->sm)
			continue;
		lost->held.ports++;
		host_set_add(&hosts, &all.records[i]->port);
	}
	lost->held.hosts = (uint32_t)hosts.count;
	host_set_free(&hosts);
	snapshot_free(&all);
}

static void hold_switches(struct news *n)
{
	const struct store *store = &n->history->store;

	for (const struct switch_status *sw = NULL; (sw = store_next_switch(store, sw));) {
		struct switch_status held = *sw;

		held.is_unseen = true;
		take_switch(n, held);
		sw = store_switch(store, held.port.guid);
	}
}

void news_lose_view(struct news *n, int64_t unwatched_since)
{
	const struct history *h = n->history;
	bool was_lost = n->health.tracker.view.lost_for != REASON_NONE;
	struct buffer line = { 0 };
	char text[EVENT_TEXT_LEN];
	/* It is in no journal, so its id is of no run. Its number keeps the ring in order. */
	struct event lost = {
		.type = EVENT_VIEW_LOST,
		.reason = REASON_STALLED,
		.evidence = BY_WATCHDOG,
		.id = { ~h->run, h->latest.seq },
		.time = clock_wall(),
		.unwatched_since = unwatched_since,
		.sm = n->sm,
	};

	n->engine_is_stalled = true;
	n->health.tracker.view.lost_for = REASON_STALLED;
	hold_ports(n, &lost);
	hold_switches(n);
	if (!was_lost) {
		event_text(&lost, text);
		need_memory(event_encode(&line, &lost, text) == 0);
		take_line(n, line.data, line.len);
		n->told_view_lost = true;
		buffer_free(&line);
	}
	/* The engine may have stopped within a turn. */
	n->store_has_changed = false;
	review_faults(n);
}

struct sight news_sight(const struct news *n, const struct asker *asker)
{
	const struct port_table *ports = &n->history->store.ports;

	return (struct sight){ .role = n->health.tracker.view.role,
			       .lost_for = n->health.tracker.view.lost_for,
			       .asker = asker_view_in(ports, asker),
			       .ports_up = ports->states[STATE_UP] };
}
