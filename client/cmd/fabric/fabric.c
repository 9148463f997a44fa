/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/fabric/event_source.h"
#include "client/cmd/fabric/fabric.h"
#include "client/cmd/fabric/merged_lists.h"
#include "common/ask/route_use.h"
#include "common/config/load.h"
#include "common/journal/state.h"
#include "common/model/event/event_json.h"
#include "common/model/json.h"
#include "common/model/store/server_view.h"
#include "common/util/query.h"
#include "common/util/text.h"

void find_state_dir(const struct options *o, char where[PATH_MAX])
{
	if (o->state_dir) {
		text_copy(where, PATH_MAX, o->state_dir);
		return;
	}
	struct config *c =
		need(config_load(o->conf_file ? o->conf_file : DEFAULT_CONF_FILE, !o->conf_file));

	/* Other errors in the file are ignored, such as a secret that this user cannot read. */
	if (!c->state_dir)
		die(EXIT_UNREACHABLE, "%s; name the journal with --state-dir DIR",
		    text_trim(c->errors.data));
	text_copy(where, PATH_MAX, c->state_dir);
	config_free(c);
}

static void add_switch(void *snapshot, json_t *entry)
{
	struct switch_status sw = json_to_switch(entry);

	need_success(store_set_switch(&((struct snapshot *)snapshot)->store, &sw));
}

static void add_port(void *snapshot, json_t *entry)
{
	struct port_status status;
	struct alias_room room;

	json_to_port_status(entry, &status);
	status.port.aliases = json_get_aliases(entry, &room);
	need_success(ports_set(&((struct snapshot *)snapshot)->store.ports, &status));
}

static void add_link(void *snapshot, json_t *entry)
{
	struct store *store = &((struct snapshot *)snapshot)->store;
	struct link_status link = json_to_link(store, entry);

	need_success(store_set_link(store, &link));
}

static void note_entry(void *snapshot, const json_t *entry, size_t server)
{
	uint64_t guid = json_get_guid(entry, json_object_get(entry, "guid") ? "guid" : "node_guid");

	if (guid)
		snapshot_note_listed(snapshot, guid, server);
}

static void load_ports(struct snapshot *s, const char *query)
{
	merged_lists_each(&((struct fabric *)s)->reached, "ports", query, add_port, note_entry, s);
}

static void load_links(struct snapshot *s, const char *query)
{
	merged_lists_each(&((struct fabric *)s)->reached, "links", query, add_link, note_entry, s);
}

/* Of the SMs whose last recorded role is master, returns the one that became master last, or 0. */
static uint64_t master_in_journals(const char *state_dir)
{
	struct event_sources journals = { 0 };
	uint64_t master = 0;
	int64_t latest = 0;

	sources_from_journals(&journals, state_dir, 0);
	for (struct event_source *s = journals.all; s < journals.all + journals.count; s++) {
		struct event role = { 0 };

		s->skips_fabric = true;
		for (const struct sourced_event *e; (e = source_peek(s)); source_advance(s)) {
			if (event_subject(&e->event) == SUBJECT_SM &&
			    e->event.type != EVENT_SM_STOPPED)
				role = e->event;
		}
		if (role.type == EVENT_SM_MASTER && role.time > latest) {
			master = role.sm;
			latest = role.time;
		}
	}
	sources_free(&journals);
	return master;
}

static uint64_t find_master(struct snapshot *s)
{
	const struct fabric *f = (struct fabric *)s;

	for (size_t i = 0; i < f->reached.count; i++) {
		const json_t *status = f->reached.all[i].status;

		if (json_to_server_view(status).role == ROLE_MASTER)
			return json_get_guid(status, "sm");
	}
	return *f->state_dir ? master_in_journals(f->state_dir) : 0;
}

static struct engine_history ask_server(const struct reached_server *server,
					const struct history_query *q)
{
	const json_t *status = server->status;
	struct buffer target = { 0 };
	char time[TIME_TEXT_LEN];

	buffer_printf(&target, "/v1/history?");
	if (!q->is_now) {
		query_add(&target, "since", time_format(time, q->from));
		query_add(&target, "until", time_format(time, q->until));
	}
	if (q->peer)
		query_add(&target, "peer", q->peer);
	if (q->near)
		query_add(&target, "near", q->near);
	char *text = client_fetch(server->client, need(target.data));
	struct engine_history answer = {
		.engine_view = { .sm = json_get_guid(status, "sm"),
				 .lost_for = json_to_server_view(status).lost_for,
				 .master_is_missing = json_get_flag(status, "master_missing"),
				 .lost_at = json_get_time(status, "view_lost_since") },
		.ran_until = server_ran_until(status),
	};

	buffer_printf(&answer.excerpt, "%s", text);
	free(text);
	buffer_free(&target);
	return answer;
}

static struct engine_history read_journal(const struct event_source *journal,
					  const struct history_query *q)
{
	struct filter targets, near;
	struct excerpt_query query = { q->from, q->until, &targets, &near };
	struct buffer text = { 0 };

	history_query_filters(q, &targets, &near);
	excerpt_finish(need(excerpt_read(&query, journal->folder)), &text);
	filter_free(&targets);
	filter_free(&near);
	return (struct engine_history){ text, { .sm = journal->sm }, journal->ran_until };
}

static size_t read_history(struct snapshot *s, const struct history_query *q,
			   struct engine_history answers[ENGINES_MAX])
{
	const struct fabric *f = (struct fabric *)s;
	struct event_sources journals = { 0 };
	size_t count = 0;

	if (*f->state_dir)
		sources_from_journals(&journals, f->state_dir, 0);
	for (size_t i = 0; i < journals.count && count < ENGINES_MAX; i++)
		answers[count++] = read_journal(&journals.all[i], q);
	for (size_t i = 0; i < f->reached.count && count < ENGINES_MAX; i++)
		answers[count++] = ask_server(&f->reached.all[i], q);
	sources_free(&journals);
	if (!count && f->reached.errors.len)
		die_unreachable(f->reached.errors.data);
	if (!count)
		die(EXIT_UNREACHABLE, "there is no journal in %s", f->state_dir);
	return count;
}

static struct engine_routes ask_for_routes(const struct reached_server *server,
					   const struct routes_query *q)
{
	char time[TIME_TEXT_LEN], guid[GUID_TEXT_LEN];
	struct buffer target = { 0 };

	buffer_printf(&target, "/v1/routes?");
	if (!q->has_no_ports)
		query_add(&target, "peer", q->peer);
	if (!q->is_now) {
		query_add(&target, "since", time_format(time, q->from));
		query_add(&target, "until", time_format(time, q->until));
	}
	for (size_t i = 0; i < q->through_count; i++)
		buffer_printf(&target, "%s%s",
			      i ? "," : "&through=", guid_format(guid, q->through[i]));
	struct engine_routes answer = { json_get_guid(server->status, "sm"),
					client_fetch_json(server->client, need(target.data)) };

	buffer_free(&target);
	return answer;
}

static size_t read_saved_routes(const struct fabric *f, const struct routes_query *q,
				struct engine_routes answers[ENGINES_MAX])
{
	struct filter filter = peer_filter(q->peer);
	struct event_sources journals = { 0 };
	struct port_list ports;
	size_t count = 0;

	need_success(ports_select(&f->snapshot.store.ports, &filter, PORTS_ALL, &ports));
	struct ways_query query = ways_query_of(q, &ports);

	sources_from_journals(&journals, f->state_dir, 0);
	for (; count < MIN(journals.count, ENGINES_MAX); count++)
		answers[count] = (struct engine_routes){
			journals.all[count].sm,
			need(ways_of_journal(&query, journals.all[count].folder))
		};
	sources_free(&journals);
	free((void *)query.ends);
	port_list_free(&ports);
	filter_free(&filter);
	return count;
}

static size_t read_routes(struct snapshot *s, const struct routes_query *q,
			  struct engine_routes answers[ENGINES_MAX])
{
	const struct fabric *f = (struct fabric *)s;
	size_t count = 0;

	if (*f->state_dir)
		return read_saved_routes(f, q, answers);
	for (; count < MIN(f->reached.count, ENGINES_MAX); count++)
		answers[count] = ask_for_routes(&f->reached.all[count], q);
	return count;
}

void fabric_init(struct fabric *f)
{
	static const struct snapshot_origin origin = { load_ports, load_links, find_master,
						       read_history, read_routes };

	*f = (struct fabric){ 0 };
	snapshot_init(&f->snapshot, &origin);
}

static void add_saved(struct fabric *f, const struct inventory *saved, uint64_t sm)
{
	struct snapshot *s = &f->snapshot;

	if (s->engines.count == ENGINES_MAX)
		die(EXIT_USAGE, "%s has the journals of over %d engines", f->state_dir,
		    ENGINES_MAX);
	need_success(store_load(&s->store, saved));
	for (size_t i = 0; i < saved->port_count; i++)
		snapshot_note_listed(s, saved->ports[i].port.guid, s->engines.count);
	for (size_t i = 0; i < saved->switch_count; i++)
		snapshot_note_listed(s, saved->switches[i].port.node_guid, s->engines.count);
	s->engines.sms[s->engines.count++] = sm;
}

static int compare_last_runs(const void *x, const void *y)
{
	const struct event_source *a = x, *b = y;

	return compare_numbers((uint64_t)a->ran_until, (uint64_t)b->ran_until);
}

/* Loads each journal's saved state. The engine that ran last is loaded last, so its state wins. */
static bool load_saved(struct fabric *f, const struct options *o)
{
	struct event_sources journals = { 0 };

	find_state_dir(o, f->state_dir);
	sources_from_journals(&journals, f->state_dir, 0);
	if (journals.count)
		qsort(journals.all, journals.count, sizeof(*journals.all), compare_last_runs);
	for (struct event_source *s = journals.all; s < journals.all + journals.count; s++) {
		struct inventory *saved = state_read(s->folder, STATE_FILE);

		if (saved)
			add_saved(f, saved, s->sm);
		inventory_free(saved);
	}
	sources_free(&journals);
	return f->snapshot.engines.count;
}

/* A finding may be older than the journal. */
static void load_findings(struct store *store, const struct reached_server *server)
{
	json_t *answer = client_fetch_json(server->client, "/v1/faults?type=check.*"), *fault;
	struct event event;
	size_t i;

	json_array_foreach(json_object_get(answer, "faults"), i, fault) {
		event_decode(fault, &event, NULL);
		event.time = json_get_time(fault, "from");
		event.sm = json_get_guid(server->status, "sm");
		if (event_is_finding(&event))
			need_success(store_take_finding(store, &event));
	}
	json_decref(answer);
}

static void load_live(struct fabric *f)
{
	struct snapshot *s = &f->snapshot;

	s->is_live = s->lacks_counters = true;
	s->absent = f->reached.errors.len ? f->reached.errors.data : NULL;
	for (size_t i = 0; i < MIN(f->reached.count, ENGINES_MAX); i++) {
		const json_t *status = f->reached.all[i].status;

		s->engines.sms[s->engines.count++] = json_get_guid(status, "sm");
		if (json_get_number(json_object_get(status, "counters"), "interval_ms") > 0)
			s->lacks_counters = false;
		if (!json_get_flag(status, "inspected"))
			sm_set_add(&s->uninspected, json_get_guid(status, "sm"));
		if (json_get_number(status, "findings"))
			load_findings(&s->store, &f->reached.all[i]);
	}
	merged_lists_each(&f->reached, "switches", "", add_switch, note_entry, s);
}

bool fabric_open(struct fabric *f, const struct options *o, enum fabric_source source)
{
	bool may_read_journal = source != FROM_SERVERS && !server_is_given(o);
	bool prefers_journal = source == FROM_JOURNAL || o->state_dir || o->conf_file;

	fabric_init(f);
	if (!may_read_journal || !prefers_journal)
		reach_servers(o, &f->reached);
	if (!f->reached.count)
		return may_read_journal && load_saved(f, o);
	load_live(f);
	return true;
}

void fabric_need_servers(struct fabric *f, const struct options *o)
{
	if (!fabric_open(f, o, FROM_SERVERS))
		die_unreachable(f->reached.errors.data);
}

void fabric_close(struct fabric *f)
{
	reached_free(&f->reached);
	snapshot_free(&f->snapshot);
}
