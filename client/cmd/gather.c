/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/die.h"
#include "client/cmd/gather.h"
#include "client/cmd/repeats.h"
#include "client/cmd/source.h"
#include "common/faults/standing.h"
#include "common/journal/excerpt.h"
#include "common/util/array.h"
#include "common/util/base.h"
#include "common/util/map.h"
#include "common/util/query.h"
#include "common/util/timestamp.h"
#include "common/model/event_json.h"
#include "common/model/host.h"
#include "common/model/json.h"
#include "common/model/sight.h"

/* A longer list does not fit in a request, and then every port's history is asked for. */
#define ITEMS_MAX (24 * KIB)

/* Some events of one engine, in the order of its journal. */
struct strand {
	struct record *all;
	size_t count, next;
	size_t source;
	bool are_bounds; /* they only show who was watching */
};

struct gathering {
	struct story *story;
	struct buffer targets, near; /* as the items of a filter */
	struct strand *strands;
	size_t count;
	struct ledger ledger;
};

static void add_near(struct gathering *g, struct map *seen, uint64_t node_guid)
{
	char guid[GUID_TEXT_LEN];

	if (!node_guid || map_get(seen, node_guid))
		return;
	need_success(map_put(seen, node_guid, g));
	buffer_printf(&g->near, "%sswitch:%s", g->near.len ? "," : "",
		      guid_format(guid, node_guid));
}

/* What has happened to the others says whether it was the port's fault or its host's. */
static void add_ports_of_host(struct gathering *g, const struct store *store,
			      const struct port_record *p)
{
	struct port port = port_from(&p->port);
	char guid[GUID_TEXT_LEN];
	struct host_view host;

	buffer_printf(&g->targets, ",%s", guid_format(guid, port.guid));
	host_find(&host, &store->ports, &port);
	if (host.count > 1 && *port.host)
		buffer_printf(&g->targets, ",host:%s", port.host);
}

/* A port's events need not have its present LID or alias, and what is gone may go by any guess. */
static void write_filters(struct gathering *g, const struct targets *t, const struct store *store)
{
	struct map seen = { 0 };

	targets_write(t, &g->targets);
	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		const struct index_entry *place = NULL;
		const struct port_record *p;

		for (size_t i = 1; !n->is_known && i < n->guesses.count; i++)
			buffer_printf(&g->targets, ",%s", n->guesses.all[i].text);
		while (n->port &&
		       (p = ports_next_with_key(&store->ports, n->port->target.key, &place))) {
			if (n->port->target.kind != TARGET_HOST)
				add_ports_of_host(g, store, p);
			add_near(g, &seen, p->peer_node_guid);
		}
	}
	map_free(&seen, NULL);
	if (g->targets.len > ITEMS_MAX || t->count > FILTER_ITEMS_MAX / 2)
		buffer_free(&g->targets);
	if (g->near.len > ITEMS_MAX)
		buffer_free(&g->near);
}

static struct strand *add_strand(struct gathering *g, size_t source, bool are_bounds)
{
	struct strand *added = need(ARRAY_APPEND(g->strands, g->count));

	*added = (struct strand){ .source = source, .are_bounds = are_bounds };
	return added;
}

/* Each event of an excerpt has a line of its own. */
static void take_excerpt(struct gathering *g, char *text, size_t source)
{
	struct strand *strand = add_strand(g, source, true);
	struct alias_room room;
	struct event event;

	for (char *line; (line = strsep(&text, "\n"));) {
		size_t len = strlen(line);

		if (*line == ']') {
			if (strand->are_bounds)
				strand = add_strand(g, source, false);
			g->story->has_gap |= strstr(line, "\"has_gap\":true") != NULL;
			g->story->is_abridged |=
				strstr(line, "\"omitted\":") && !strstr(line, "\"omitted\":0,");
		}
		len -= len && line[len - 1] == ',';
		if (*line != '{' || !event_parse(line, len, &event, &room))
			continue;
		struct record *added = need(ARRAY_APPEND(strand->all, strand->count));

		*added = (struct record){ event, need(strndup(line, len)) };
		port_keep_aliases(&added->event.port);
	}
}

static void ask_server(struct gathering *g, const struct question *q, struct ibherald *client,
		       size_t source)
{
	struct buffer target = { 0 };
	char time[TIME_TEXT_LEN];

	buffer_printf(&target, "/v1/history?");
	/* The server's own clock says when now is. */
	if (!q->is_now) {
		query_add(&target, "since", time_format(time, q->from));
		query_add(&target, "until", time_format(time, q->until));
	}
	if (g->targets.len)
		query_add(&target, "peer", g->targets.data);
	if (g->near.len)
		query_add(&target, "near", g->near.data);
	char *answer = client_fetch(client, need(target.data));

	take_excerpt(g, answer, source);
	free(answer);
	buffer_free(&target);
}

static void read_journal(struct gathering *g, const struct question *q, int folder, size_t source)
{
	struct filter targets = { 0 }, near = { 0 };
	struct excerpt_query query = { q->from, q->until, &targets, &near };
	struct buffer answer = { 0 };
	char error[256];

	if (g->targets.len &&
	    filter_add(&targets, FILTER_PEER, g->targets.data, error, sizeof(error)) < 0)
		filter_free(&targets);
	if (g->near.len)
		filter_add(&near, FILTER_PEER, g->near.data, error, sizeof(error));
	excerpt_finish(need(excerpt_read(&query, folder)), &answer);
	take_excerpt(g, need(answer.failed ? NULL : answer.data), source);
	buffer_free(&answer);
	filter_free(&targets);
	filter_free(&near);
}

/* The strand whose next event is the oldest, or NULL. A clock may step back within one. */
static struct strand *oldest_strand(const struct gathering *g)
{
	struct strand *oldest = NULL;

	for (struct strand *s = g->strands; s < g->strands + g->count; s++) {
		if (s->next < s->count &&
		    (!oldest || s->all[s->next].event.time < oldest->all[oldest->next].event.time))
			oldest = s;
	}
	return oldest;
}

static void keep_fault(void *story, const struct fault *f)
{
	struct story *s = story;

	coverage_take(&s->coverage, f);
	*(struct fault *)need(ARRAY_APPEND(s->faults, s->fault_count)) = *f;
}

/* A port that is forgotten is as gone as ever to whoever asks about it, unless it was replaced. */
static bool is_only_forgotten(const struct event *e)
{
	return e->type == EVENT_PORT_FORGOTTEN && e->reason != REASON_REPLACED;
}

static void merge(struct gathering *g, bool has_several_sources)
{
	struct repeats repeats = { 0 };
	struct story *s = g->story;

	for (struct strand *strand; (strand = oldest_strand(g));) {
		struct record *r = &strand->all[strand->next++];
		bool is_repeat =
			strand->are_bounds ||
			(has_several_sources && repeats_take(&repeats, &r->event, strand->source));

		/* A bound may stand among the events too. */
		if (strand->are_bounds || is_only_forgotten(&r->event))
			watchers_note_presence(&g->ledger.watchers, &r->event);
		else
			ledger_take_merged(&g->ledger, &r->event, is_repeat);
		if (is_repeat)
			record_free(r);
		else
			*(struct record *)need(ARRAY_APPEND(s->records, s->count)) = *r;
	}
	repeats_free(&repeats);
}

/* A server has the view as lost while its engine stands still, which is in no journal yet. */
static void take_status(struct ledger *ledger, const json_t *status)
{
	struct outlook outlook = { .sm = json_get_guid(status, "sm"),
				   .lost_for = json_to_sight(status).lost_for,
				   .master_is_missing = json_get_flag(status, "master_missing"),
				   .lost_at = json_get_time(status, "view_lost_since") };

	ledger_note_end(ledger, outlook.sm, server_ran_until(status));
	standing_take_outlook(ledger, &outlook, clock_wall());
}

struct gathering *gather_events(struct story *s, const struct question *q,
				const struct atlas *atlas)
{
	const struct reached *reached = &atlas->reached;
	struct sources journals = { 0 };

	if (*atlas->state_dir)
		sources_from_journals(&journals, atlas->state_dir, 0);
	if (!journals.count && !reached->count) {
		sources_free(&journals);
		return NULL;
	}
	struct gathering *g = need(calloc(1, sizeof(*g)));

	g->story = s;
	s->present = &atlas->store;
	s->present_is_live = reached->count > 0;
	write_filters(g, &q->targets, &atlas->store);
	for (size_t i = 0; i < journals.count; i++)
		read_journal(g, q, journals.all[i].folder, i);
	for (size_t i = 0; i < reached->count; i++)
		ask_server(g, q, reached->all[i].client, i);
	ledger_init(&g->ledger, &atlas->store);
	g->ledger.visit = keep_fault;
	g->ledger.arg = s;
	merge(g, journals.count + reached->count > 1);
	for (size_t i = 0; i < journals.count; i++)
		ledger_note_end(&g->ledger, journals.all[i].sm, journals.all[i].ran_until);
	for (size_t i = 0; i < reached->count; i++)
		take_status(&g->ledger, reached->all[i].status);
	sources_free(&journals);
	return g;
}

void gather_faults(struct gathering *g)
{
	standing_take_store(&g->ledger, g->story->present_is_live, clock_wall());
	ledger_settle(&g->ledger, clock_wall());
	ledger_finish(&g->ledger);
	if (g->ledger.set.has_failed || g->story->coverage.has_failed)
		need(NULL);
	ledger_free(&g->ledger);
	buffer_free(&g->targets);
	buffer_free(&g->near);
	while (g->count)
		free(g->strands[--g->count].all);
	free(g->strands);
	free(g);
}
