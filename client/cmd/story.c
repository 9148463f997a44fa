/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/die.h"
#include "client/cmd/story.h"
#include "common/model/apply.h"
#include "common/util/array.h"

void record_free(struct record *r)
{
	port_free_aliases(&r->event.port);
	free(r->line);
}

void story_free(struct story *s)
{
	for (size_t i = 0; i < s->count; i++)
		record_free(&s->records[i]);
	free(s->records);
	coverage_free(&s->coverage);
	free(s->faults);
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
static void rewind_ports(const struct story *s, const struct snapshot *now, struct store *store)
{
	for (size_t i = 0; i < now->count; i++) {
		struct port_status port = status_from(now->records[i]);

		/* That its kernel answers now says nothing about the past. */
		if (port.host_state == STATE_UP)
			port.host_state = STATE_UNKNOWN;
		put_port(store, &port);
	}
	for (size_t i = s->count; i--;) {
		if (event_changes_port(&s->records[i].event))
			undo(store, &s->records[i].event);
	}
}

void story_replay(const struct story *s, int64_t at, struct store *store)
{
	struct snapshot now;

	store_init(store);
	need_success(ports_snapshot(&s->present->ports, &(struct filter){ 0 }, PORTS_ALL, &now));
	rewind_ports(s, &now, store);
	for (size_t i = 0; i < s->count && (!at || s->records[i].event.time <= at); i++)
		need_success(store_apply(store, &s->records[i].event));
	/* Of the present, a server knows more than the events say. */
	for (size_t i = 0; !at && s->present_is_live && i < now.count; i++) {
		struct port_status port = status_from(now.records[i]);

		put_port(store, &port);
	}
	snapshot_free(&now);
}

const struct record *story_blindness(const struct story *s, int64_t at)
{
	const struct record *last = NULL;

	for (const struct fault *f = s->faults; f < s->faults + s->fault_count; f++) {
		const struct record *r = story_find(s, f->event.id);

		if (r && fault_is_lapse(f) && fault_overlaps(f, at, at) && (!last || r < last))
			last = r;
	}
	return last;
}

const struct record *story_find(const struct story *s, struct event_id id)
{
	for (size_t i = 0; id.seq && i < s->count; i++) {
		if (id_equal(s->records[i].event.id, id))
			return &s->records[i];
	}
	return NULL;
}

const struct record *story_last_down(const struct story *s, uint64_t guid, int64_t at)
{
	for (size_t i = s->count; i--;) {
		const struct event *e = &s->records[i].event;

		if (e->time <= at && e->port.guid == guid && event_changes_port(e) &&
		    event_state(e) == STATE_DOWN)
			return &s->records[i];
	}
	return NULL;
}
