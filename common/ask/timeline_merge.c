/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/duplicates.h"
#include "common/ask/timeline_merge.h"
#include "common/faults/subject_state.h"
#include "common/model/event/event_json.h"
#include "common/model/store/host.h"
#include "common/util/array.h"
#include "common/util/map.h"
#include "common/util/need.h"

/* Some events of one engine, in the order of its journal. */
struct event_list {
	struct timeline_event *all;
	size_t count, next;
	size_t source;
	bool are_bounds; /* the events only show when the engine was running */
};

struct timeline_merge {
	struct timeline *timeline;
	struct buffer targets, near; /* as the items of a filter */
	struct event_list *lists;
	size_t count;
	struct fault_record record;
};

static void add_near(struct timeline_merge *m, struct map *seen, uint64_t node_guid)
{
	char guid[GUID_TEXT_LEN];

	if (!node_guid || map_get(seen, node_guid))
		return;
	need_success(map_put(seen, node_guid, m));
	buffer_printf(&m->near, "%sswitch:%s", m->near.len ? "," : "",
		      guid_format(guid, node_guid));
}

/* Adds a port and its whole host, as the other ports show whether the port or the host failed. */
static void add_ports_of_host(struct timeline_merge *m, const struct store *store,
			      const struct port_record *p)
{
	struct port port = port_from(&p->port);
	char guid[GUID_TEXT_LEN];
	struct host_view host;

	buffer_printf(&m->targets, ",%s", guid_format(guid, port.guid));
	host_find(&host, &store->ports, &port);
	if (host.count > 1 && *port.host)
		buffer_printf(&m->targets, ",host:%s", port.host);
}

/*
 * Writes the filters for the history. A port is also asked for by GUID, as its old events may lack
 * its present LID or alias. An unknown target is asked for by all its meanings.
 */
static void write_filters(struct timeline_merge *m, const struct question *q,
			  const struct store *store)
{
	const struct targets *t = &q->targets;
	struct map seen = { 0 };

	targets_write_wide(t, &m->targets);
	if (q->hosts_of_places.len)
		buffer_printf(&m->targets, ",%s", q->hosts_of_places.data);
	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		const struct index_entry *place = NULL;
		const struct port_record *p;

		for (size_t i = 1; !n->is_known && i < n->meanings.count; i++)
			buffer_printf(&m->targets, ",%s", n->meanings.all[i].text);
		while (n->port &&
		       (p = ports_next_with_key(&store->ports, n->port->target.key, &place))) {
			if (n->port->target.kind != TARGET_HOST)
				add_ports_of_host(m, store, p);
			add_near(m, &seen, p->peer_node_guid);
		}
	}
	map_free(&seen, NULL);
	/* A filter that is too long is dropped, which asks for the history of every port. */
	if (m->targets.len > FILTER_TEXT_MAX || t->count > FILTER_ITEMS_MAX / 2)
		buffer_free(&m->targets);
	if (m->near.len > FILTER_TEXT_MAX)
		buffer_free(&m->near);
}

static struct event_list *add_list(struct timeline_merge *m, size_t source, bool are_bounds)
{
	struct event_list *added = need(ARRAY_APPEND(m->lists, m->count));

	*added = (struct event_list){ .source = source, .are_bounds = are_bounds };
	return added;
}

/* @line closes the list of events, and has the fields that follow it. */
static void take_ending(struct timeline *s, const char *line, uint64_t sm)
{
	struct buffer text = { 0 };

	buffer_printf(&text, "{\"events\":[%s", line);
	json_t *ending = json_loads(need(text.failed ? NULL : text.data), 0, NULL);

	if (!ending || json_get_flag(ending, "has_gap")) {
		s->has_gap = true;
		sm_set_add(&s->with_gap, sm);
	}
	s->is_abridged |= json_get_number(ending, "omitted") > 0;
	json_decref(ending);
	buffer_free(&text);
}

/* Each event has a line of its own, so a long excerpt need not be held as one JSON value. */
static void take_excerpt(struct timeline_merge *m, char *text, size_t source)
{
	struct event_list *list = add_list(m, source, true);
	struct alias_room room;
	struct event event;
	uint64_t sm = 0;

	for (char *line; (line = strsep(&text, "\n"));) {
		size_t len = strlen(line);

		if (*line == ']' && list->are_bounds)
			list = add_list(m, source, false);
		else if (*line == ']')
			take_ending(m->timeline, line, sm);
		len -= len && line[len - 1] == ',';
		if (*line != '{' || !event_parse(line, len, &event, &room))
			continue;
		struct timeline_event *added = need(ARRAY_APPEND(list->all, list->count));

		*added = (struct timeline_event){ event, need(strndup(line, len)) };
		port_keep_aliases(&added->event.port);
		sm = event.sm;
	}
}

/*
 * The list whose next event is the oldest, or NULL. Each list keeps its journal's order, even where
 * the clock stepped back.
 */
static struct event_list *oldest_list(const struct timeline_merge *m)
{
	struct event_list *oldest = NULL;

	for (struct event_list *s = m->lists; s < m->lists + m->count; s++) {
		if (s->next < s->count &&
		    (!oldest || s->all[s->next].event.time < oldest->all[oldest->next].event.time))
			oldest = s;
	}
	return oldest;
}

static void keep_fault(void *timeline, const struct fault *f)
{
	struct timeline *s = timeline;

	coverage_take(&s->coverage, f);
	*(struct fault *)need(ARRAY_APPEND(s->faults, s->fault_count)) = *f;
}

/*
 * Whether @e forgets a port that is itself asked about. Its fault then stays open, as the port is
 * still gone. For a question about its switch, or about a host with other ports, the fault ends as
 * usual.
 */
static bool forgets_target(const struct targets *t, const struct event *e)
{
	if (e->type != EVENT_PORT_FORGOTTEN || e->reason == REASON_REPLACED)
		return false;
	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; !n->is_known && i < n->meanings.count; i++) {
			if (port_has_key(&e->port, n->meanings.all[i].target.key))
				return true;
		}
	}
	return false;
}

static void merge(struct timeline_merge *m, const struct targets *targets, bool has_several_sources)
{
	struct duplicates duplicates = { 0 };
	struct timeline *s = m->timeline;

	for (struct event_list *list; (list = oldest_list(m));) {
		struct timeline_event *entry = &list->all[list->next++];
		bool is_duplicate = list->are_bounds ||
				    (has_several_sources &&
				     duplicates_take(&duplicates, &entry->event, list->source));

		/* A bound may also be among the events, so it must not open or end a fault here. */
		if (list->are_bounds || forgets_target(targets, &entry->event))
			engine_runs_note_presence(&m->record.runs, &entry->event);
		else
			fault_record_take_merged(&m->record, &entry->event, is_duplicate);
		if (is_duplicate)
			timeline_event_free(entry);
		else
			*(struct timeline_event *)need(ARRAY_APPEND(s->records, s->count)) = *entry;
	}
	duplicates_free(&duplicates);
}

struct timeline_merge *timeline_read_events(struct timeline *s, const struct question *q,
					    struct snapshot *snapshot)
{
	struct timeline_merge *m = need(calloc(1, sizeof(*m)));
	struct engine_history answers[ENGINES_MAX];

	m->timeline = s;
	s->present = &snapshot->store;
	s->present_is_live = snapshot->is_live;
	write_filters(m, q, &snapshot->store);
	struct history_query query = { q->is_now, q->from, q->until,
				       m->targets.len ? m->targets.data : NULL,
				       m->near.len ? m->near.data : NULL };
	size_t count = snapshot->origin->read_history(snapshot, &query, answers);

	for (size_t i = 0; i < count; i++) {
		take_excerpt(m, need(answers[i].excerpt.failed ? NULL : answers[i].excerpt.data),
			     i);
		buffer_free(&answers[i].excerpt);
	}
	fault_record_init(&m->record, &snapshot->store);
	m->record.visit = keep_fault;
	m->record.arg = s;
	merge(m, &q->targets, count > 1);
	for (size_t i = 0; i < count; i++) {
		fault_record_note_end(&m->record, answers[i].engine_view.sm, answers[i].ran_until);
		/* A stalled engine has not written its lost view to the journal yet. */
		if (snapshot->is_live)
			fault_record_take_view(&m->record, &answers[i].engine_view, clock_wall());
	}
	return m;
}

void timeline_find_faults(struct timeline_merge *m)
{
	fault_record_take_store(&m->record, m->timeline->present_is_live, clock_wall());
	fault_record_settle(&m->record, clock_wall());
	fault_record_finish(&m->record);
	if (m->record.set.has_failed || m->timeline->coverage.has_failed)
		need(NULL);
	fault_record_free(&m->record);
	buffer_free(&m->targets);
	buffer_free(&m->near);
	while (m->count)
		free(m->lists[--m->count].all);
	free(m->lists);
	free(m);
}
