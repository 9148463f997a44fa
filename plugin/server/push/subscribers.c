/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/proto/child.h"
#include "plugin/server/push/subscribers.h"

#define CURSORS_HEADER "cursors 1\n"
#define TOLD_HEADER "cursors 2\n"
/* The rest of the room is for the cursors themselves. */
#define TOLD_MAX (CURSORS_MAX * 3 / 4)

/* No event has this id, so a subscriber that resumes from it gets a gap. */
static const struct event_id lost_cursor = { 0, 0 };

enum lookup { CURSOR_FOUND, CURSOR_ABSENT, CURSORS_DAMAGED };

/* Finds a subscriber's saved cursor, and appends to @told its pager's lines, which come first. */
static enum lookup find_saved(const struct buffer *cursors, const char *name,
			      struct event_id *cursor, struct buffer *told)
{
	char line[SUBSCRIBER_NAME_LEN + 2 * ID_TEXT_LEN];

	if (!cursors->len)
		return CURSOR_ABSENT;
	if (strncmp(cursors->data, CURSORS_HEADER, strlen(CURSORS_HEADER)) != 0 &&
	    strncmp(cursors->data, TOLD_HEADER, strlen(TOLD_HEADER)) != 0)
		return CURSORS_DAMAGED;
	for (size_t at = strlen(CURSORS_HEADER), len; at < cursors->len; at += len) {
		char *rest = line;

		len = strcspn(cursors->data + at, "\n") + 1;
		text_copy(line, MIN(len, sizeof(line)), cursors->data + at);
		bool is_ours = !strcasecmp(strsep(&rest, " "), name);
		bool is_told = rest && strchr(rest, ' ');

		if (cursors->data[at + len - 1] != '\n' || (!is_told && !id_parse(rest, cursor)))
			return CURSORS_DAMAGED;
		if (is_ours && !is_told)
			return CURSOR_FOUND;
		if (is_ours)
			buffer_printf(told, "%s\n", rest);
	}
	return CURSOR_ABSENT;
}

static struct event_id first_cursor(struct subscribers *set, const struct subscriber_config *config,
				    struct buffer *told)
{
	bool added_while_running = set->pushes != NULL;
	struct event_id cursor;

	if (added_while_running)
		return set->history->latest;
	enum lookup lookup = find_saved(&set->cursors, config->name, &cursor, told);

	if (lookup == CURSOR_ABSENT)
		return set->start.origin;
	if (lookup == CURSORS_DAMAGED)
		cursor = lost_cursor;
	/* UDP is for live events only, so the events of an earlier run are not sent. */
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
		struct buffer told = { 0 };

		pushes[i] = take_running(set, to->config->name);
		if (pushes[i])
			push_reconfigure(pushes[i], settings, to);
		else
			pushes[i] = push_start(set->history, settings, to,
					       first_cursor(set, to->config, &told), &told);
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
	struct buffer text = { 0 }, told = { 0 };
	struct push_report report;
	char id[ID_TEXT_LEN];

	/* A site that has never had a subscriber gets no file for them. */
	if (!set->pushes || (!set->count && !set->cursors.len))
		return false;
	for (size_t i = 0; i < set->count; i++)
		push_write_told(set->pushes[i], &told);
	/* Lines beyond TOLD_MAX are dropped, and their incidents are told again after a restart. */
	size_t kept = told.len <= TOLD_MAX ? told.len :
					     strcspn(told.data + TOLD_MAX, "\n") + TOLD_MAX + 1;

	buffer_printf(&text, "%s", kept ? TOLD_HEADER : CURSORS_HEADER);
	buffer_add(&text, told.data, kept);
	buffer_free(&told);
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
