/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "client/cmd/die.h"
#include "client/cmd/past.h"
#include "client/cmd/repeats.h"
#include "client/cmd/source.h"
#include "common/config/config.h"
#include "common/util/text.h"
#include "client/cmd/atlas.h"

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
	struct repeats repeats;
};

static void merge_what_has_come(struct merger *m)
{
	const struct past_reader *reader = m->reader;
	const struct sourced_event *head;
	size_t number = 0;

	while ((head = next_event(m->sources, &number))) {
		const struct event *e = &head->event;
		bool is_repeat = m->sources->count > 1 && repeats_take(&m->repeats, e, number);
		const struct fault *fault = ledger_take_merged(reader->ledger, e, is_repeat);

		if (head->follows_gap && e->time >= m->options->since)
			tell_gap(reader);
		if (reader->event && !is_repeat && is_chosen(m->options, e))
			reader->event(reader->arg, e, source_line(&m->sources->all[number]), fault);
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

	for (struct source *s = set->all; s < set->all + set->count; s++) {
		s->skips_fabric = reader->skips_fabric;
		s->skips_notices = !filter_takes_type(&o->filter, EVENT_TRAP_NOTICE);
		time_format(s->skips_before, MAX(o->since, 0));
	}
	merge_what_has_come(&m);
	while (goes_on(o)) {
		sources_wait(set);
		merge_what_has_come(&m);
	}
	for (size_t i = 0; i < set->count; i++)
		ledger_note_end(reader->ledger, set->all[i].sm, set->all[i].ran_until);
	repeats_free(&m.repeats);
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
