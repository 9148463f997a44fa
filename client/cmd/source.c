/* SPDX-License-Identifier: BSD-2-Clause */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/connect.h"
#include "client/cmd/die.h"
#include "client/cmd/source.h"
#include "common/journal/watched.h"
#include "common/model/event_json.h"
#include "common/util/array.h"
#include "common/util/timestamp.h"

#define FOLLOW_PAUSE_MS 200
/* An engine that has noted the time so lately is taken to be running. */
#define RUNNING_TIME (3 * WATCHED_INTERVAL)

static void add_event(struct source *s, const struct event *event, const char *line, size_t len)
{
	struct sourced_event *added = &s->batch[s->count++];

	*added = (struct sourced_event){ *event, need(strndup(line, len)), s->has_gap };
	port_keep_aliases(&added->event.port);
	s->has_gap = false;
}

static bool collect(void *arg, const struct event *event, const char *line, size_t len)
{
	struct source *s = arg;

	if (s->count == SOURCE_BATCH)
		return false;
	/* A file may still stand beside the one that it has been merged into. */
	if (event->id.run == s->last.run && event->id.seq <= s->last.seq)
		return true;
	s->has_gap = s->last.seq && !event_follows(event, s->last.seq);
	s->last = event->id;
	add_event(s, event, line, len - 1);
	return true;
}

/* Returns NULL only once the server's replay is over, and nothing new has come. */
static struct ibherald_event *next_from_server(struct source *s)
{
	struct ibherald_event *event;
	int rc;

	do {
		rc = ibherald_next(s->client, s->synced ? 0 : -1, &event);
		if (rc < 0 && errno != EINTR)
			die(EXIT_NO, "%s", ibherald_error(s->client));
	} while (rc <= 0 && !s->synced);
	return rc > 0 ? event : NULL;
}

static void read_from_server(struct source *s)
{
	struct ibherald_event *event;
	struct alias_room room;
	struct event parsed;

	while (s->count < SOURCE_BATCH && (event = next_from_server(s))) {
		enum ibherald_kind kind = ibherald_event_kind(event);
		const char *line = ibherald_event_json(event);

		if (kind == IBHERALD_LOST && !s->synced)
			die_unreachable(ibherald_event_field(event, "text"));
		if (kind == IBHERALD_LOST)
			fprintf(stderr, "ibherald: %s; trying again\n",
				ibherald_event_field(event, "text"));
		if (kind == IBHERALD_GAP)
			s->has_gap = true;
		if (kind == IBHERALD_EVENT && event_parse(line, strlen(line), &parsed, &room))
			add_event(s, &parsed, line, strlen(line));
		if (kind == IBHERALD_SYNCED)
			s->synced = true;
		ibherald_event_free(event);
	}
}

const struct sourced_event *source_peek(struct source *s)
{
	if (s->next == s->count && !s->drained) {
		s->next = s->count = 0;
		if (s->client)
			read_from_server(s);
		else if (segments_read(s->folder, &s->at, collect, s) < 0)
			die(EXIT_UNREACHABLE, "cannot read the journal in %s: %s", s->path,
			    strerror(errno));
		s->drained = s->count < SOURCE_BATCH;
	}
	return s->next < s->count ? &s->batch[s->next] : NULL;
}

void source_advance(struct source *s)
{
	port_free_aliases(&s->batch[s->next].event.port);
	free(s->batch[s->next++].line);
}

int64_t source_ran_until(const struct source *s)
{
	if (s->client)
		return NEVER;
	int64_t watched = watched_read(s->folder);

	return clock_wall() - watched <= RUNNING_TIME ? NEVER : watched;
}

void sources_from_servers(struct sources *set, const struct options *o, int64_t since)
{
	char time[TIME_TEXT_LEN];
	struct reached reached;

	reach_servers(o, &reached);
	if (!reached.count)
		die_unreachable(reached.errors.data);
	for (size_t i = 0; i < reached.count; i++) {
		struct source *s = need(ARRAY_APPEND(set->all, set->count));

		s->folder = -1;
		s->client = reached.all[i].client;
		reached.all[i].client = NULL;
		client_set_filters(s->client, o);
		client_set(s->client, "since", time_format(time, since));
	}
	reached_free(&reached);
}

static bool open_folder(struct source *s, int parent, const char *name, int64_t since)
{
	static bool has_warned;
	struct segments list = { 0 };

	s->folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (s->folder >= 0)
		segments_list(s->folder, &list);
	free(list.all);
	if (list.foreign && !has_warned) {
		fprintf(stderr,
			"ibherald: %zu journal files are of a later format and are left out; use a newer ibherald\n",
			list.foreign);
		has_warned = true;
	}
	if (list.count)
		s->at = segments_since(s->folder, since);
	else
		close_fd(&s->folder);
	return list.count;
}

void sources_from_journals(struct sources *set, const char *where, int64_t since)
{
	struct dirent **names = NULL;
	int top = open(where, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int found = top < 0 ? 0 : scandirat(top, ".", &names, NULL, alphasort);

	/* "." is among them, for a journal's own folder given as --state-dir. */
	for (int i = 0; i < found; i++) {
		if (!strcmp(names[i]->d_name, ".") || !strncmp(names[i]->d_name, "0x", 2)) {
			struct source *s = need(ARRAY_APPEND(set->all, set->count));

			s->path = where;
			if (!open_folder(s, top, names[i]->d_name, since))
				set->count--;
		}
		free(names[i]);
	}
	free(names);
	close_fd(&top);
}

void sources_wait(struct sources *set)
{
	struct pollfd *fds = need(calloc(set->count, sizeof(*fds)));

	for (size_t i = 0; i < set->count; i++) {
		struct source *s = &set->all[i];

		fds[i] = (struct pollfd){ .fd = s->client ? ibherald_fd(s->client) : -1,
					  .events = POLLIN };
		s->drained = false;
	}
	poll(fds, set->count, FOLLOW_PAUSE_MS);
	free(fds);
}

void sources_free(struct sources *set)
{
	for (size_t i = 0; i < set->count; i++) {
		ibherald_free(set->all[i].client);
		close_fd(&set->all[i].folder);
	}
	free(set->all);
}
