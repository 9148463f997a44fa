/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "client/cmd/die.h"
#include "client/cmd/past.h"
#include "client/cmd/repeats.h"
#include "client/cmd/source.h"
#include "common/config/config.h"
#include "common/util/text.h"
#include "client/cmd/atlas.h"

static void pass_on(const struct options *o, const struct past_reader *reader,
		    const struct event *event, const char *line)
{
	if (!reader->event)
		return;
	struct event_keys *keys = need(event_keys_new(event));

	if (event->time >= o->since && (!o->until || event->time <= o->until) &&
	    filter_match(&o->filter, keys) && filter_takes_type(&o->filter, event->type))
		reader->event(reader->arg, event, line);
	free(keys);
}

static bool goes_on(const struct options *o)
{
	return o->follow && (!o->until || clock_wall() <= o->until);
}

/* Finds the @number of the source whose next event is the oldest. Returns NULL if none has one. */
static const struct sourced_event *next_event(struct sources *set, size_t *number)
{
	const struct sourced_event *oldest = NULL;

	for (size_t i = 0; i < set->count; i++) {
		const struct sourced_event *head = source_peek(&set->all[i]);

		if (head && (!oldest || head->event.time < oldest->event.time)) {
			oldest = head;
			*number = i;
		}
	}
	return oldest;
}

static void tell_gap(const struct past_reader *reader)
{
	if (reader->gap)
		reader->gap(reader->arg);
}

struct merger {
	const struct options *options;
	const struct past_reader *reader;
	struct sources *sources;
	struct watcher *watchers; /* one for each source */
	struct repeats repeats;
};

static void merge_what_has_come(struct merger *m)
{
	const struct past_reader *reader = m->reader;
	const struct sourced_event *head;
	size_t number;

	while ((head = next_event(m->sources, &number))) {
		if (reader->coverage)
			coverage_take(reader->coverage, &m->watchers[number], &head->event);
		if (head->follows_gap && head->event.time >= m->options->since)
			tell_gap(reader);
		if (m->sources->count == 1 || !repeats_take(&m->repeats, &head->event, number))
			pass_on(m->options, reader, &head->event, head->line);
		source_advance(&m->sources->all[number]);
	}
	for (size_t i = 0; i < m->sources->count; i++) {
		if (m->sources->all[i].has_gap)
			tell_gap(reader);
		m->sources->all[i].has_gap = false;
	}
	if (reader->idle)
		reader->idle(reader->arg);
}

/* Takes over @set. */
static void merge(const struct options *o, const struct past_reader *reader, struct sources *set)
{
	struct merger m = { .options = o, .reader = reader, .sources = set };

	m.watchers = need(calloc(set->count, sizeof(*m.watchers)));
	merge_what_has_come(&m);
	while (goes_on(o)) {
		sources_wait(set);
		merge_what_has_come(&m);
	}
	for (size_t i = 0; reader->coverage && i < set->count; i++)
		coverage_end(reader->coverage, &m.watchers[i], source_ran_until(&set->all[i]));
	repeats_free(&m.repeats);
	free(m.watchers);
	sources_free(set);
}

static void past_from_servers(const struct options *o, const struct past_reader *reader)
{
	struct options asked = *o;
	struct sources set = { 0 };
	char every_type[] = "*", all_but_notices[] = "port.*,host.*,link.*,switch.*,address.*";

	/* It takes the ups between them to tell two downs from one that is told twice. */
	if (asked.lists[FILTER_TYPE].len)
		asked.lists[FILTER_TYPE].data = filter_takes_type(&o->filter, EVENT_TRAP_NOTICE) ?
							every_type :
							all_but_notices;
	sources_from_servers(&set, &asked, o->since);
	merge(o, reader, &set);
}

/* Returns false if there is no journal, with the folder in @where. */
static bool past_from_journals(const struct options *o, const struct past_reader *reader,
			       char where[PATH_MAX])
{
	struct sources set = { 0 };

	find_state_dir(o, where);
	sources_from_journals(&set, where, o->since);
	if (!set.count) {
		sources_free(&set);
		return false;
	}
	merge(o, reader, &set);
	return true;
}

void past_read(const struct options *o, const struct past_reader *reader)
{
	char where[PATH_MAX];

	if (server_is_given(o))
		past_from_servers(o, reader);
	else if (!past_from_journals(o, reader, where))
		die(EXIT_UNREACHABLE,
		    "there is no journal in %s. Name its folder with --state-dir DIR, or the subnet manager's host with --server HOST:PORT",
		    where);
}
