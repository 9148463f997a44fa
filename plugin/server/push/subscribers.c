/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/proto/child.h"
#include "plugin/server/push/subscribers.h"

#define CURSORS_HEADER "cursors 1\n"

/* No history has this one, so a subscriber that resumes from it gets a gap. */
static const struct event_id lost_cursor = { 0, 0 };

/* Reads the line at *@text and moves past it. Returns false if it is damaged. */
static bool read_cursor(const char **text, char name[SUBSCRIBER_NAME_LEN], struct event_id *cursor)
{
	const char *line = *text, *end = strchrnul(line, '\n');
	const char *space = memchr(line, ' ', (size_t)(end - line));
	char id[ID_TEXT_LEN];

	if (!*end || !space)
		return false;
	text_copy(name, MIN(SUBSCRIBER_NAME_LEN, (size_t)(space - line) + 1), line);
	text_copy(id, MIN(sizeof(id), (size_t)(end - space)), space + 1);
	*text = end + 1;
	return id_parse(id, cursor);
}

enum lookup { CURSOR_FOUND, CURSOR_ABSENT, CURSORS_DAMAGED };

static enum lookup find_saved_cursor(const struct buffer *cursors, const char *name,
				     struct event_id *cursor)
{
	char found[SUBSCRIBER_NAME_LEN];

	if (!cursors->len)
		return CURSOR_ABSENT;
	if (strncmp(cursors->data, CURSORS_HEADER, strlen(CURSORS_HEADER)) != 0)
		return CURSORS_DAMAGED;
	const char *text = cursors->data + strlen(CURSORS_HEADER);

	while (text < cursors->data + cursors->len) {
		if (!read_cursor(&text, found, cursor))
			return CURSORS_DAMAGED;
		if (!strcasecmp(found, name))
			return CURSOR_FOUND;
	}
	return CURSOR_ABSENT;
}

static struct event_id first_cursor(struct subscribers *set, const struct subscriber_config *config)
{
	bool added_while_running = set->pushes != NULL;
	struct event_id cursor;

	if (added_while_running)
		return set->history->latest;
	enum lookup lookup = find_saved_cursor(&set->cursors, config->name, &cursor);

	if (lookup == CURSOR_ABSENT)
		return set->start.origin;
	if (lookup == CURSORS_DAMAGED)
		cursor = lost_cursor;
	/* A datagram is for now, so none is sent for an earlier run. */
	if (config->scheme == SCHEME_UDP && cursor.run != set->start.run)
		return set->start.origin;
	if (lookup == CURSORS_DAMAGED) {
		say("the saved cursors are damaged or cannot be read, so subscriber %s gets a gap",
		    config->name);
		set->found_damaged_at = clock_mono();
	}
	return cursor;
}

/* Takes the subscriber of this name out of the set, or returns NULL. */
static struct push *take_running(struct subscribers *set, const char *name)
{
	struct push_report report;

	for (size_t i = 0; i < set->count; i++) {
		struct push *p = set->pushes[i];

		push_report(p, &report);
		if (!strcasecmp(report.name, name)) {
			set->pushes[i] = set->pushes[--set->count];
			return p;
		}
	}
	return NULL;
}

int subscribers_update(struct subscribers *set, struct settings *settings)
{
	size_t count = settings->config->subscriber_count;
	struct push **pushes = calloc(count + 1, sizeof(void *));

	if (!pushes)
		return -1;
	for (size_t i = 0; i < count; i++) {
		const struct destination *to = &settings->destinations[i];

		pushes[i] = take_running(set, to->config->name);
		if (pushes[i])
			push_reconfigure(pushes[i], settings, to);
		else
			pushes[i] = push_start(set->history, settings, to,
					       first_cursor(set, to->config));
		if (!pushes[i]) {
			free(pushes);
			return -1;
		}
	}
	while (set->count)
		push_remove(set->pushes[--set->count]);
	free(set->pushes);
	set->pushes = pushes;
	set->count = count;
	return 0;
}

bool subscribers_update_cursors(struct subscribers *set)
{
	struct buffer text = { 0 };
	struct push_report report;
	char id[ID_TEXT_LEN];

	/* A site that has never had a subscriber gets no file for them. */
	if (!set->pushes || (!set->count && !set->cursors.len))
		return false;
	buffer_printf(&text, CURSORS_HEADER);
	for (size_t i = 0; i < set->count; i++) {
		push_report(set->pushes[i], &report);
		buffer_printf(&text, "%s %s\n", report.name, id_format(id, report.cursor));
	}
	bool changed = !text.failed && !buffer_equal(&text, &set->cursors);

	if (changed)
		buffer_move(&set->cursors, &text);
	buffer_free(&text);
	return changed;
}

void subscribers_stop(struct subscribers *set, int64_t deadline)
{
	for (size_t i = 0; i < set->count; i++)
		push_finish(set->pushes[i]);
	history_notify(set->history, true);
	for (size_t i = 0; i < set->count; i++)
		push_join(set->pushes[i], deadline);
}
