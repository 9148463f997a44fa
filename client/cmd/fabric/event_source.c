/* SPDX-License-Identifier: BSD-2-Clause */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/fabric/connect.h"
#include "client/cmd/fabric/event_source.h"
#include "common/journal/watched.h"
#include "common/model/event/event_json.h"
#include "common/model/json.h"
#include "common/model/store/server_view.h"
#include "common/util/array.h"
#include "common/util/timestamp.h"

#define FOLLOW_PAUSE_MS 200
/*
 * A running engine writes the time into its folder at intervals. If that time is this recent, the
 * engine is taken to be running.
 */
#define RUNNING_TIME (3 * WATCHED_INTERVAL)

/* Returns the slot into which to decode the next event. add_event() then adds it to the batch. */
static struct event *room_for_event(const struct event_source *s)
{
	return &s->coming.events[s->coming.count].event;
}

static void add_event(struct event_source *s, const char *line, size_t len)
{
	struct batch *b = &s->coming;
	struct sourced_event *added = &b->events[b->count++];

	added->line_at = b->lines.len;
	added->follows_gap = s->has_gap;
	port_keep_aliases(&added->event.port);
	if (s->keeps_lines)
		need_success(buffer_add(&b->lines, line, len) | buffer_add(&b->lines, "", 1));
	s->has_gap = false;
}

/*
 * Whether to leave a line undecoded. A line out of sequence is decoded, as it may explain the gap.
 */
static bool skips(const struct event_source *s, const struct line_layout *layout)
{
	if (layout->run != s->last.run || layout->seq != s->last.seq + 1)
		return false;
	if (line_layout_is_of_engine(layout))
		return false;
	return s->skips_fabric || (s->skips_notices && line_layout_is_notice(layout)) ||
	       memcmp(layout->time, s->skips_before, LINE_LAYOUT_TIME_LEN) < 0;
}

/* Returns and clears the time of the last skipped line, which shows that the engine still ran. */
static int64_t take_skipped_time(struct event_source *s)
{
	int64_t time = 0;

	if (*s->skipped_at)
		time_parse(s->skipped_at, &time);
	*s->skipped_at = '\0';
	return time;
}

static bool collect(void *arg, const char *line, size_t len)
{
	struct event_source *s = arg;
	struct line_layout layout;
	bool has_layout = line_layout_find(line, len, &layout);

	if (has_layout && skips(s, &layout)) {
		s->last.seq++;
		memcpy(s->skipped_at, layout.time, LINE_LAYOUT_TIME_LEN);
		return true;
	}
	if (s->coming.count == SOURCE_BATCH)
		return false;
	struct event *event = room_for_event(s);

	/* A journal file may still exist after it was merged into another, so drop repeats. */
	if (!decoder_read(&s->decoder, line, len, has_layout ? &layout : NULL, event) ||
	    (event->id.run == s->last.run && event->id.seq <= s->last.seq))
		return true;
	if (event->id.run != s->last.run) {
		int64_t skipped_at = take_skipped_time(s);

		event->unwatched_since = MAX(event->unwatched_since, skipped_at);
	}
	s->has_gap = s->last.seq && !event_follows(event, s->last.seq);
	s->last = event->id;
	add_event(s, line, len - 1);
	return true;
}

static void read_from_folder(struct event_source *s)
{
	if (segments_read_lines(s->folder, &s->at, collect, s) < 0)
		die(EXIT_UNREACHABLE, "cannot read the journal in %s: %s", s->path,
		    strerror(errno));
	if (s->coming.count == SOURCE_BATCH)
		return;
	int64_t skipped_at = take_skipped_time(s);

	s->ran_until = MAX(s->ran_until, skipped_at);
}

/* Returns NULL only once the server's replay is over, and nothing new has come. */
static struct ibherald_event *next_from_server(struct event_source *s)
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

static void read_from_server(struct event_source *s)
{
	struct ibherald_event *event;
	struct alias_room room;

	while (s->coming.count < SOURCE_BATCH && (event = next_from_server(s))) {
		enum ibherald_kind kind = ibherald_event_kind(event);
		const char *line = ibherald_event_json(event);

		if (kind == IBHERALD_LOST && !s->synced)
			die_unreachable(ibherald_event_field(event, "text"));
		if (kind == IBHERALD_LOST)
			fprintf(stderr, "ibherald: %s; trying again\n",
				ibherald_event_field(event, "text"));
		if (kind == IBHERALD_GAP)
			s->has_gap = true;
		if (kind == IBHERALD_EVENT &&
		    event_parse(line, strlen(line), room_for_event(s), &room))
			add_event(s, line, strlen(line));
		if (kind == IBHERALD_SYNCED)
			s->synced = true;
		ibherald_event_free(event);
	}
}

static void *read_batch(void *source)
{
	struct event_source *s = source;
	struct batch *b = &s->coming;

	b->count = 0;
	buffer_consume(&b->lines, b->lines.len);
	if (!b->events)
		b->events = need(malloc(SOURCE_BATCH * sizeof(*b->events)));
	if (s->client)
		read_from_server(s);
	else
		read_from_folder(s);
	return NULL;
}

static void take_batch(struct event_source *s)
{
	struct batch spent = s->taken;

	if (s->has_reader)
		pthread_join(s->reader, NULL);
	else
		read_batch(s);
	s->taken = s->coming;
	s->coming = spent;
	s->next = 0;
	s->drained = s->taken.count < SOURCE_BATCH;
	s->has_reader =
		!s->drained && !s->client && !pthread_create(&s->reader, NULL, read_batch, s);
}

const struct sourced_event *source_peek(struct event_source *s)
{
	if (s->next == s->taken.count && !s->drained)
		take_batch(s);
	return s->next < s->taken.count ? &s->taken.events[s->next] : NULL;
}

const char *source_line(const struct event_source *s)
{
	return s->keeps_lines ? s->taken.lines.data + s->taken.events[s->next].line_at : NULL;
}

void source_advance(struct event_source *s)
{
	port_free_aliases(&s->taken.events[s->next++].event.port);
}

int64_t server_ran_until(const json_t *status)
{
	/* Until the engine has a role, its events do not say when its previous run ended. */
	return json_to_server_view(status).role == ROLE_STARTING ? 0 : NEVER;
}

void sources_from_servers(struct event_sources *set, const struct options *o, int64_t since)
{
	char time[TIME_TEXT_LEN];
	struct reached reached;

	reach_servers(o, &reached);
	if (!reached.count)
		die_unreachable(reached.errors.data);
	for (size_t i = 0; i < reached.count; i++) {
		struct event_source *s = need(ARRAY_APPEND(set->all, set->count));

		s->folder = -1;
		s->sm = json_get_guid(reached.all[i].status, "sm");
		s->ran_until = server_ran_until(reached.all[i].status);
		s->client = reached.all[i].client;
		reached.all[i].client = NULL;
		client_set_filters(s->client, o);
		client_set(s->client, "since", time_format(time, since));
	}
	reached_free(&reached);
}

static bool note_sm(void *sm, const struct event *event, const char *line UNUSED, size_t len UNUSED)
{
	*(uint64_t *)sm = event->sm;
	return false;
}

static bool open_folder(struct event_source *s, int parent, const char *name, int64_t since)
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
	if (!list.count) {
		close_fd(&s->folder);
		return false;
	}
	int64_t watched = watched_read(s->folder);

	s->ran_until = llabs(clock_wall() - watched) <= RUNNING_TIME ? NEVER : watched;
	segments_read(s->folder, &(struct position){ 0 }, note_sm, &s->sm);
	s->at = segments_since(s->folder, since);
	return true;
}

void sources_from_journals(struct event_sources *set, const char *where, int64_t since)
{
	struct dirent **names = NULL;
	int top = open(where, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int found = top < 0 ? 0 : scandirat(top, ".", &names, NULL, alphasort);

	/* "." is tried too, in case --state-dir names a journal's own folder. */
	for (int i = 0; i < found; i++) {
		if (!strcmp(names[i]->d_name, ".") || !strncmp(names[i]->d_name, "0x", 2)) {
			struct event_source *s = need(ARRAY_APPEND(set->all, set->count));

			s->path = where;
			if (!open_folder(s, top, names[i]->d_name, since))
				set->count--;
		}
		free(names[i]);
	}
	free(names);
	close_fd(&top);
}

void sources_wait(struct event_sources *set)
{
	struct pollfd *fds = need(calloc(set->count, sizeof(*fds)));

	for (size_t i = 0; i < set->count; i++) {
		struct event_source *s = &set->all[i];

		fds[i] = (struct pollfd){ .fd = s->client ? ibherald_fd(s->client) : -1,
					  .events = POLLIN };
		s->drained = false;
	}
	poll(fds, set->count, FOLLOW_PAUSE_MS);
	free(fds);
}

static void batch_free(struct batch *b)
{
	buffer_free(&b->lines);
	free(b->events);
}

void sources_free(struct event_sources *set)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->all[i].has_reader)
			pthread_join(set->all[i].reader, NULL);
		ibherald_free(set->all[i].client);
		close_fd(&set->all[i].folder);
		decoder_free(&set->all[i].decoder);
		batch_free(&set->all[i].taken);
		batch_free(&set->all[i].coming);
	}
	free(set->all);
}
