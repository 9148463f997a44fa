/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/timeline.h"
#include "common/model/store/apply.h"
#include "common/util/array.h"
#include "common/util/need.h"

void timeline_event_free(struct timeline_event *entry)
{
	port_free_aliases(&entry->event.port);
	free(entry->line);
}

void timeline_free(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->count; i++)
		timeline_event_free(&timeline->records[i]);
	free(timeline->records);
	coverage_free(&timeline->coverage);
	free(timeline->faults);
}

static void put_port(struct store *store, const struct port_status *port)
{
	need_success(ports_set(&store->ports, port));
}

/* Down and up alternate, so an event also says what came before it. */
static void undo(struct store *store, const struct event *e)
{
	const struct port_record *after = ports_find(&store->ports, e->port.guid);
	struct port_status before = { .port = e->port, .peer = e->peer };

	if (e->type == EVENT_ADDRESS_CHANGED) {
		if (after)
			before = status_from(after);
		before.port = e->before;
		before.port.aliases = e->port.aliases;
		before.peer = e->peer;
	} else if (e->is_new) {
		before.since = NEVER;
	} else if (event_forgets(e)) {
		before.state = STATE_DOWN;
	} else {
		before.state = e->type == EVENT_PORT_UP ? STATE_DOWN : STATE_UP;
		before.host_state = e->type == EVENT_HOST_UP ? STATE_DOWN : STATE_UNKNOWN;
	}
	put_port(store, &before);
}

/* Fills @store with the ports as they were before the first event. */
static void rewind_ports(const struct timeline *timeline, const struct port_list *now,
			 struct store *store)
{
	for (size_t i = 0; i < now->count; i++) {
		struct port_status port = status_from(now->records[i]);

		/* That its kernel answers now says nothing about the past. */
		if (port.host_state == STATE_UP)
			port.host_state = STATE_UNKNOWN;
		put_port(store, &port);
	}
	for (size_t i = timeline->count; i--;) {
		if (event_changes_port(&timeline->records[i].event))
			undo(store, &timeline->records[i].event);
	}
}

void timeline_replay(const struct timeline *timeline, int64_t at, struct store *store)
{
	struct port_list now;

	store_init(store);
	need_success(
		ports_select(&timeline->present->ports, &(struct filter){ 0 }, PORTS_ALL, &now));
	rewind_ports(timeline, &now, store);
	for (size_t i = 0; i < timeline->count && (!at || timeline->records[i].event.time <= at);
	     i++)
		need_success(store_apply(store, &timeline->records[i].event));
	/* For the present, a live server's entries say more than the events do. */
	for (size_t i = 0; !at && timeline->present_is_live && i < now.count; i++) {
		struct port_status port = status_from(now.records[i]);

		put_port(store, &port);
	}
	port_list_free(&now);
}

const struct timeline_event *timeline_lapse_at(const struct timeline *timeline, int64_t at)
{
	const struct timeline_event *last = NULL;

	for (const struct fault *f = timeline->faults; f < timeline->faults + timeline->fault_count;
	     f++) {
		const struct timeline_event *entry = timeline_find(timeline, f->event.id);

		if (entry && fault_is_unwatched_time(f) && fault_overlaps(f, at, at) &&
		    (!last || entry < last))
			last = entry;
	}
	return last;
}

const struct timeline_event *timeline_find(const struct timeline *timeline, struct event_id id)
{
	for (size_t i = 0; id.seq && i < timeline->count; i++) {
		if (id_equal(timeline->records[i].event.id, id))
			return &timeline->records[i];
	}
	return NULL;
}

const struct timeline_event *timeline_last_down(const struct timeline *timeline, uint64_t guid,
						int64_t at)
{
	for (size_t i = timeline->count; i--;) {
		const struct event *e = &timeline->records[i].event;

		if (e->time <= at && e->port.guid == guid && event_changes_port(e) &&
		    event_state(e) == STATE_DOWN)
			return &timeline->records[i];
	}
	return NULL;
}
