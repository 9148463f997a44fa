/* SPDX-License-Identifier: BSD-2-Clause */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cmd/connect.h"
#include "client/cmd/die.h"
#include "client/cmd/past.h"
#include "common/config/config.h"
#include "common/config/load.h"
#include "common/journal/segments.h"
#include "common/model/event_json.h"
#include "common/util/array.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

#define BATCH 256
#define FOLLOW_PAUSE_MS 200

static void pass_on(const struct options *o, const struct past_reader *reader,
		    const struct event *event, const char *line)
{
	struct event_keys *keys = need(event_keys_new(event));

	if (event->time >= o->since && (!o->until || event->time <= o->until) &&
	    filter_match(&o->filter, keys))
		reader->event(reader->arg, event, line);
	free(keys);
}

static bool goes_on(const struct options *o)
{
	return o->follow && (!o->until || clock_wall() <= o->until);
}

void past_from_server(const struct options *o, const struct past_reader *reader)
{
	struct ibherald *client = client_open(o);
	struct ibherald_event *event;
	char since[TIME_TEXT_LEN];
	bool synced = false;
	struct event parsed;

	client_set_filters(client, o);
	client_set(client, "since", time_format(since, o->since));
	while (!synced || goes_on(o)) {
		int rc = ibherald_next(client, FOLLOW_PAUSE_MS, &event);

		if (rc < 0 && errno != EINTR)
			die(EXIT_NO, "%s", ibherald_error(client));
		if (rc <= 0) {
			reader->idle(reader->arg);
			continue;
		}
		enum ibherald_kind kind = ibherald_event_kind(event);
		const char *line = ibherald_event_json(event);

		if (kind == IBHERALD_LOST && !synced)
			die_unreachable(ibherald_event_field(event, "text"));
		if (kind == IBHERALD_LOST)
			fprintf(stderr, "ibherald: %s; trying again\n",
				ibherald_event_field(event, "text"));
		if (kind == IBHERALD_GAP)
			reader->gap(reader->arg);
		if (kind == IBHERALD_EVENT && event_parse(line, strlen(line), &parsed))
			pass_on(o, reader, &parsed, line);
		if (kind == IBHERALD_SYNCED)
			synced = true;
		ibherald_event_free(event);
	}
	reader->idle(reader->arg);
	ibherald_free(client);
}

/* One subnet manager's journal; a host may have several. */
struct source {
	const char *path;
	int folder;
	struct position at;
	uint64_t seq;
	struct event events[BATCH];
	char *lines[BATCH];
	size_t count, next;
	bool drained;
};

static bool collect(void *arg, const struct event *event, const char *line, size_t len)
{
	struct source *s = arg;

	if (s->count == BATCH)
		return false;
	s->events[s->count] = *event;
	s->lines[s->count++] = need(strndup(line, len - 1));
	return true;
}

static const struct event *peek(struct source *s)
{
	if (s->next == s->count && !s->drained) {
		s->next = s->count = 0;
		if (segments_read(s->folder, &s->at, collect, s) < 0)
			die(EXIT_UNREACHABLE, "cannot read the journal in %s: %s", s->path,
			    strerror(errno));
		s->drained = s->count < BATCH;
	}
	return s->next < s->count ? &s->events[s->next] : NULL;
}

static void merge(const struct options *o, const struct past_reader *reader, struct source *sources,
		  size_t count)
{
	for (size_t i = 0; i < count; i++)
		sources[i].drained = false;
	for (;;) {
		const struct event *event = NULL;
		struct source *from = NULL;

		for (size_t i = 0; i < count; i++) {
			const struct event *head = peek(&sources[i]);

			if (head && (!event || head->time < event->time)) {
				event = head;
				from = &sources[i];
			}
		}
		if (!from)
			break;
		if (from->seq && event->id.seq != from->seq + 1 && event->time >= o->since)
			reader->gap(reader->arg);
		from->seq = event->id.seq;
		pass_on(o, reader, event, from->lines[from->next]);
		free(from->lines[from->next++]);
	}
	reader->idle(reader->arg);
}

static void find_state_dir(const struct options *o, char where[PATH_MAX])
{
	if (o->state_dir) {
		text_copy(where, PATH_MAX, o->state_dir);
		return;
	}
	struct config *c =
		need(config_load(o->conf_file ? o->conf_file : DEFAULT_CONF_FILE, !o->conf_file));

	/* Another line may be wrong, or name a secret that this user cannot read. */
	if (!c->state_dir)
		die(EXIT_UNREACHABLE, "%s; name the journal with --state-dir DIR",
		    text_trim(c->errors.data));
	text_copy(where, PATH_MAX, c->state_dir);
	config_free(c);
}

static bool open_source(struct source *s, int parent, const char *name, int64_t since)
{
	struct segments list = { 0 };

	s->folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (s->folder >= 0)
		segments_list(s->folder, &list);
	free(list.all);
	if (list.foreign)
		fprintf(stderr,
			"ibherald: %zu journal files are of a later format and are left out; use a newer ibherald\n",
			list.foreign);
	if (list.count)
		s->at = segments_since(s->folder, since);
	else
		close_fd(&s->folder);
	return list.count;
}

bool past_from_journal(const struct options *o, const struct past_reader *reader,
		       char where[PATH_MAX])
{
	struct dirent **names = NULL;
	size_t count = 0;

	find_state_dir(o, where);
	int top = open(where, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int found = top < 0 ? 0 : scandirat(top, ".", &names, NULL, alphasort);
	struct source *sources = NULL;

	/* "." is among them, for a journal's own folder given as --state-dir. */
	for (int i = 0; i < found; i++) {
		if (!strcmp(names[i]->d_name, ".") || !strncmp(names[i]->d_name, "0x", 2)) {
			struct source *source = need(ARRAY_APPEND(sources, count));

			source->path = where;
			if (!open_source(source, top, names[i]->d_name, o->since))
				count--;
		}
		free(names[i]);
	}
	free(names);
	if (count)
		merge(o, reader, sources, count);
	while (count && goes_on(o)) {
		poll(NULL, 0, FOLLOW_PAUSE_MS);
		merge(o, reader, sources, count);
	}
	for (size_t i = 0; i < count; i++)
		close(sources[i].folder);
	close_fd(&top);
	free(sources);
	return count;
}
