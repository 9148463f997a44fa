/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's dealings with the server, which it does not trust. */
#include <stdio.h>
#include <string.h>

#include "common/model/event_json.h"
#include "common/model/json.h"
#include "plugin/core/parts.h"

void core_send_health(struct core *c)
{
	struct health *h = &c->health;
	char problem[PROBLEM_LEN] = "it could not be started";

	if (c->journal)
		h->journal_lost = journal_health(c->journal, problem, sizeof(problem));
	if (c->config && strcmp(problem, h->journal_problem) != 0) {
		if (*problem)
			logger_add(
				c->logger,
				"the journal is not being written: %s; events are still delivered",
				problem);
		else
			logger_add(c->logger, "the journal is being written again");
		memcpy(h->journal_problem, problem, PROBLEM_LEN);
	}
	tracker_summarise(c->tracker, &h->tracker);
	h->prober = (struct helper_health){ c->prober.alive, c->prober.pid,
					    MAX(c->prober.starts, 1) - 1 };
	h->server = (struct helper_health){ true, c->server.pid, MAX(c->server.starts, 1) - 1 };
	h->longest_callback = tap_longest_callback(c->tap);
	channel_put(&c->server.channel, MSG_HEALTH, h, sizeof(*h));
}

/*
 * A new server reads old events from the journal, and gets those that have not
 * reached it from us. Sets @before to the last event ahead of them.
 */
static void take_unwritten(struct core *c, struct buffer *lines, struct event_id *before)
{
	struct event first;

	*before = c->latest;
	if (!c->journal || journal_unwritten(c->journal, lines) < 0 || !lines->len ||
	    !event_parse(lines->data, strcspn(lines->data, "\n"), &first))
		buffer_free(lines);
	else if (first.id.seq - 1 == c->origin.seq)
		*before = c->origin;
	else
		*before = (struct event_id){ first.id.run, first.id.seq - 1 };
}

void core_start_server(struct core *c)
{
	struct start start = { .sm = c->facts.guid, .run = c->run, .origin = c->origin };
	struct channel *channel = &c->server.channel;
	struct buffer lines = { 0 };

	core_flush(c);
	take_unwritten(c, &lines, &start.latest);
	if (helper_start(&c->server, &start, c->journal ? journal_folder(c->journal) : -1)) {
		channel_put(channel, MSG_CURSORS, c->cursors.data, c->cursors.len);
		while (lines.len) {
			size_t len = strcspn(lines.data, "\n") + 1;

			channel_put(channel, MSG_EVENT, lines.data, len);
			buffer_consume(&lines, len);
		}
		tracker_republish(c->tracker);
		core_send_health(c);
		while (c->offer_count)
			core_take_verdict(c, false);
		c->offer_due = true;
		core_offer_settings(c);
	}
	buffer_free(&lines);
}

void core_hear_server(struct core *c)
{
	struct message m;
	uint8_t accepted;

	while (helper_next(&c->server, &m)) {
		if (m.type == MSG_CURSORS) {
			buffer_free(&c->cursors);
			buffer_add(&c->cursors, m.data, m.len);
			if (c->journal)
				journal_save_cursors(c->journal, m.data, m.len);
		} else if (m.type == MSG_VERDICT && c->offer_count &&
			   message_get(&m, &accepted, 1)) {
			core_take_verdict(c, accepted);
		} else {
			helper_kill(&c->server, "sent a malformed message");
		}
	}
}
