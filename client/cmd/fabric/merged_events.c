/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/fabric/event_source.h"
#include "client/cmd/fabric/fabric.h"
#include "client/cmd/fabric/merged_events.h"
#include "common/ask/duplicates.h"
#include "common/config/config.h"
#include "common/util/text.h"

static bool is_chosen(const struct options *o, const struct event *event)
{
	if (event->time < o->since || (o->until && event->time > o->until) ||
	    !filter_takes_type(&o->filter, event->type))
		return false;
	if (!options_name_ports(o))
		return true;
	struct event_keys *keys = need(event_keys_new(event));
	bool matches = filter_match(&o->filter, keys);

	free(keys);
	return matches;
}

static bool keeps_following(const struct options *o)
{
	return o->follow && (!o->until || clock_wall() <= o->until);
}

/* Finds the @number of the source whose next event is the oldest. Returns NULL if none has one. */
static const struct sourced_event *next_event(struct event_sources *set, size_t *number)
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

static void report_gap(const struct merged_events_reader *reader)
{
	if (reader->gap)
		reader->gap(reader->arg);
}

struct merger {
	const struct options *options;
	const struct merged_events_reader *reader;
	struct event_sources *sources;
	struct duplicates duplicates;
};

static void merge_available(struct merger *m)
{
	const struct merged_events_reader *reader = m->reader;
	const struct sourced_event *head;
	size_t number = 0;

	while ((head = next_event(m->sources, &number))) {
		const struct event *e = &head->event;
		bool is_repeat =
			m->sources->count > 1 && duplicates_take(&m->duplicates, e, number);
		const struct fault *fault = fault_record_take_merged(reader->record, e, is_repeat);

		if (head->follows_gap && e->time >= m->options->since)
			report_gap(reader);
		if (reader->event && !is_repeat && is_chosen(m->options, e))
			reader->event(reader->arg, e, source_line(&m->sources->all[number]), fault);
		source_advance(&m->sources->all[number]);
	}
	for (size_t i = 0; i < m->sources->count; i++) {
		if (m->sources->all[i].has_gap)
			report_gap(reader);
		m->sources->all[i].has_gap = false;
	}
	if (reader->idle)
		reader->idle(reader->arg);
}

/* Takes over @set. */
static void merge(const struct options *o, const struct merged_events_reader *reader,
		  struct event_sources *set)
{
	struct merger m = { .options = o, .reader = reader, .sources = set };

	for (struct event_source *s = set->all; s < set->all + set->count; s++) {
		s->keeps_lines = reader->needs_lines;
		s->skips_fabric = reader->skips_fabric;
		s->skips_notices = !filter_takes_type(&o->filter, EVENT_TRAP_NOTICE);
		time_format(s->skips_before, MAX(o->since, 0));
	}
	merge_available(&m);
	while (keeps_following(o)) {
		sources_wait(set);
		merge_available(&m);
	}
	for (size_t i = 0; i < set->count; i++)
		fault_record_note_end(reader->record, set->all[i].sm, set->all[i].ran_until);
	duplicates_free(&m.duplicates);
	sources_free(set);
}

static void read_from_servers(const struct options *o, const struct merged_events_reader *reader)
{
	struct options asked = *o;
	struct event_sources set = { 0 };
	char every_type[] = "*",
	     all_but_notices[] = "port.*,host.*,link.*,switch.*,address.*,silence.*,check.*";

	/*
	 * Types that the filter rejects are fetched too. Only the up between two downs shows that
	 * they are two failures, and not one failure that two servers have reported.
	 */
	if (asked.lists[FILTER_TYPE].len)
		asked.lists[FILTER_TYPE].data = filter_takes_type(&o->filter, EVENT_TRAP_NOTICE) ?
							every_type :
							all_but_notices;
	sources_from_servers(&set, &asked, o->since);
	merge(o, reader, &set);
}

/* Returns false if there is no journal, with the folder in @where. */
static bool read_from_journals(const struct options *o, const struct merged_events_reader *reader,
			       char where[PATH_MAX])
{
	struct event_sources set = { 0 };

	find_state_dir(o, where);
	sources_from_journals(&set, where, o->since);
	if (!set.count) {
		sources_free(&set);
		return false;
	}
	merge(o, reader, &set);
	return true;
}

void merged_events_read(const struct options *o, const struct merged_events_reader *reader)
{
	char where[PATH_MAX];

	if (server_is_given(o))
		read_from_servers(o, reader);
	else if (!read_from_journals(o, reader, where))
		die(EXIT_UNREACHABLE,
		    "there is no journal in %s. Name its folder with --state-dir DIR, or the subnet manager's host with --server HOST:PORT",
		    where);
}

void merged_events_read_all(const struct options *o, const struct merged_events_reader *reader)
{
	struct options everything = *o;

	memset(everything.lists, 0, sizeof(everything.lists));
	everything.filter = (struct filter){ 0 };
	options_add_filter(&everything, FILTER_TYPE, "port.*,host.*,link.*,switch.*");
	everything.since = everything.until = everything.argument_count = 0;
	everything.follow = false;
	merged_events_read(&everything, reader);
	buffer_free(&everything.lists[FILTER_TYPE]);
	filter_free(&everything.filter);
}
