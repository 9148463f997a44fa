/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The set of configured subscribers, and their cursors. The plugin stores those
 * for us as text: the line "cursors 1", then "NAME ID" for each.
 */
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/server/push.h"

#define CURSORS_HEADER "cursors 1\n"

static bool saved_cursor(const struct server *s, const char *name, struct event_id *cursor)
{
	char needle[SUBSCRIBER_NAME_LEN + 2], id[ID_TEXT_LEN];

	if (!s->cursors.len ||
	    strncmp(s->cursors.data, CURSORS_HEADER, strlen(CURSORS_HEADER)) != 0)
		return false;
	snprintf(needle, sizeof(needle), "\n%s ", name);
	const char *found = strcasestr(s->cursors.data, needle);

	if (!found)
		return false;
	found += strlen(needle);
	text_copy(id, MIN(sizeof(id), strcspn(found, "\n") + 1), found);
	return id_parse(id, cursor);
}

static struct event_id first_cursor(const struct server *s, const struct subscriber_config *config,
				    bool added)
{
	struct event_id cursor;

	if (added)
		return s->history.latest;
	/* A datagram is for now: it is not sent for an earlier run of OpenSM. */
	if (saved_cursor(s, config->name, &cursor) &&
	    (config->scheme != SCHEME_UDP || cursor.run == s->start.run))
		return cursor;
	return s->start.origin;
}

static struct push *take_running(struct server *s, const char *name)
{
	struct push_report report;

	for (size_t i = 0; i < s->push_count; i++) {
		struct push *p = s->pushes[i];

		push_report(p, &report);
		if (!strcasecmp(report.name, name)) {
			s->pushes[i] = s->pushes[--s->push_count];
			return p;
		}
	}
	return NULL;
}

void subscribers_update(struct server *s)
{
	const struct config *config = s->settings->config;
	struct push **pushes = calloc(config->subscriber_count + 1, sizeof(void *));

	for (size_t i = 0; pushes && i < config->subscriber_count; i++) {
		const struct subscriber_config *sub = &config->subscribers[i];

		pushes[i] = take_running(s, sub->name);
		if (pushes[i])
			push_reconfigure(pushes[i], s->settings, sub);
		else
			pushes[i] = push_start(&s->history, s->settings, sub,
					       first_cursor(s, sub, s->pushes));
		if (!pushes[i]) {
			free(pushes);
			pushes = NULL;
		}
	}
	if (!pushes) {
		say("cannot start a subscriber: out of memory or threads");
		_Exit(1);
	}
	while (s->push_count)
		push_remove(s->pushes[--s->push_count]);
	free(s->pushes);
	s->pushes = pushes;
	s->push_count = config->subscriber_count;
}

void subscribers_save(struct server *s)
{
	struct buffer text = { 0 };
	struct push_report report;
	char id[ID_TEXT_LEN];

	if (!s->settings || (!s->push_count && !s->cursors.len))
		return;
	buffer_printf(&text, CURSORS_HEADER);
	for (size_t i = 0; i < s->push_count; i++) {
		push_report(s->pushes[i], &report);
		buffer_printf(&text, "%s %s\n", report.name, id_format(id, report.cursor));
	}
	if (!text.failed && !buffer_equal(&text, &s->cursors)) {
		channel_put(&s->channel, MSG_CURSORS, text.data, text.len);
		buffer_move(&s->cursors, &text);
	}
	buffer_free(&text);
}

void subscribers_stop(struct server *s, int64_t deadline)
{
	for (size_t i = 0; i < s->push_count; i++)
		push_finish(s->pushes[i]);
	worker_ask_stop(&s->history.sync);
	for (size_t i = 0; i < s->push_count; i++)
		push_join(s->pushes[i], deadline);
}
