/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/die.h"
#include "client/cmd/gather.h"
#include "client/cmd/repeats.h"
#include "client/cmd/source.h"
#include "common/journal/excerpt.h"
#include "common/util/array.h"
#include "common/util/base.h"
#include "common/util/map.h"
#include "common/util/query.h"
#include "common/util/timestamp.h"
#include "common/model/event_json.h"

/* A longer list does not fit in a request, and then every port's history is asked for. */
#define ITEMS_MAX (24 * KIB)

struct sourced {
	struct record record;
	size_t source, place;
	bool is_bound; /* it only shows who was watching */
};

struct gathering {
	struct story *story;
	struct buffer targets, near; /* as the items of a filter */
	struct sourced *all;
	size_t count;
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

/* A port's events need not have its present LID or alias, and what is gone may go by any guess. */
static void write_filters(struct gathering *g, const struct targets *t, const struct store *store)
{
	char guid[GUID_TEXT_LEN];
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
				buffer_printf(&g->targets, ",%s", guid_format(guid, p->port.guid));
			add_near(g, &seen, p->peer_node_guid);
		}
	}
	map_free(&seen, NULL);
	if (g->targets.len > ITEMS_MAX || t->count > FILTER_ITEMS_MAX / 2)
		buffer_free(&g->targets);
	if (g->near.len > ITEMS_MAX)
		buffer_free(&g->near);
}

/* Each event of an excerpt has a line of its own. */
static void take_excerpt(struct gathering *g, char *text, size_t source)
{
	bool is_bound = true;
	struct alias_room room;
	struct event event;

	for (char *line; (line = strsep(&text, "\n"));) {
		size_t len = strlen(line);

		if (*line == ']') {
			is_bound = false;
			g->story->has_gap |= strstr(line, "\"has_gap\":true") != NULL;
			g->story->is_abridged |=
				strstr(line, "\"omitted\":") && !strstr(line, "\"omitted\":0,");
		}
		len -= len && line[len - 1] == ',';
		if (*line != '{' || !event_parse(line, len, &event, &room))
			continue;
		struct sourced *added = need(ARRAY_APPEND(g->all, g->count));

		*added = (struct sourced){
			{ event, need(strndup(line, len)) }, source, g->count, is_bound
		};
		port_keep_aliases(&added->record.event.port);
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

static int compare_sourced(const void *x, const void *y)
{
	const struct sourced *a = x, *b = y;
	int order = compare_numbers((uint64_t)a->record.event.time, (uint64_t)b->record.event.time);

	if (!order)
		order = compare_numbers(a->source, b->source);
	if (!order)
		order = compare_numbers(a->record.event.id.seq, b->record.event.id.seq);
	return order ? order : compare_numbers(b->place, a->place);
}

/* @ran_until has a time for each source. */
static void merge(struct gathering *g, const int64_t *ran_until, size_t sources)
{
	struct watcher *watchers = need(calloc(2 * sources + 1, sizeof(*watchers)));
	struct story *s = g->story;
	struct repeats repeats = { 0 };

	s->whole_view.needs_whole_view = true;
	if (g->count)
		qsort(g->all, g->count, sizeof(*g->all), compare_sourced);
	for (struct sourced *e = g->all; e < g->all + g->count; e++) {
		coverage_take(&s->coverage, &watchers[2 * e->source], &e->record.event);
		coverage_take(&s->whole_view, &watchers[2 * e->source + 1], &e->record.event);
		if (e->is_bound ||
		    (sources > 1 && repeats_take(&repeats, &e->record.event, e->source)))
			record_free(&e->record);
		else
			*(struct record *)need(ARRAY_APPEND(s->records, s->count)) = e->record;
	}
	for (size_t i = 0; i < sources; i++) {
		coverage_end(&s->coverage, &watchers[2 * i], ran_until[i]);
		coverage_end(&s->whole_view, &watchers[2 * i + 1], ran_until[i]);
	}
	repeats_free(&repeats);
	free(watchers);
}

bool gather_story(struct story *s, const struct question *q, const struct atlas *atlas)
{
	struct gathering g = { .story = s };
	struct sources journals = { 0 };

	if (*atlas->state_dir)
		sources_from_journals(&journals, atlas->state_dir, 0);
	size_t sources = journals.count + atlas->reached.count;
	int64_t *ran_until = need(calloc(sources + 1, sizeof(*ran_until)));

	s->present = &atlas->store;
	s->present_is_live = atlas->reached.count > 0;
	write_filters(&g, &q->targets, &atlas->store);
	for (size_t i = 0; i < sources; i++) {
		ran_until[i] = journals.count ? source_ran_until(&journals.all[i]) : NEVER;
		if (journals.count)
			read_journal(&g, q, journals.all[i].folder, i);
		else
			ask_server(&g, q, atlas->reached.all[i].client, i);
	}
	merge(&g, ran_until, sources);
	sources_free(&journals);
	buffer_free(&g.targets);
	buffer_free(&g.near);
	free(g.all);
	free(ran_until);
	return sources > 0;
}
