/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "plugin/engine/saved_settings.h"
#include "plugin/engine/server.h"

void server_helper_init(struct server_helper *s, const char *folder, struct recorder *recorder,
			int saved_settings_fd)
{
	*s = (struct server_helper){ .recorder = recorder, .saved_settings_fd = saved_settings_fd };
	helper_init(&s->helper, folder, "server", recorder->logger);
}

void server_helper_want(struct server_helper *s, struct buffer *bundle, bool was_accepted)
{
	if (was_accepted)
		buffer_add(&s->accepted, bundle->data, bundle->len);
	buffer_move(&s->wanted, bundle);
	s->wanted_is_offered = false;
}

static void drop_oldest_offer(struct server_helper *s)
{
	buffer_move(&s->offers[0], &s->offers[1]);
	s->offer_count--;
}

static void send_events(struct server_helper *s, struct buffer *lines)
{
	while (lines->len) {
		size_t len = strcspn(lines->data, "\n") + 1;

		helper_send(&s->helper, MSG_EVENT, lines->data, len);
		buffer_consume(lines, len);
	}
}

bool server_helper_keep(struct server_helper *s, int64_t now)
{
	struct recorder *recorder = s->recorder;
	struct buffer unwritten = { 0 };

	if (!s->wanted.len || !helper_check(&s->helper, now))
		return false;
	if (!helper_start(&s->helper, recorder->sm, recorder_folder(recorder)))
		return false;
	struct history_start history = recorder_history(recorder, &unwritten);

	helper_send(&s->helper, MSG_HISTORY, &history, sizeof(history));
	helper_send(&s->helper, MSG_CURSORS, recorder->cursors.data, recorder->cursors.len);
	send_events(s, &unwritten);
	buffer_free(&unwritten);
	while (s->offer_count)
		drop_oldest_offer(s);
	s->wanted_is_offered = false;
	return true;
}

static void offer(struct server_helper *s, const struct buffer *bundle)
{
	buffer_add(&s->offers[s->offer_count++], bundle->data, bundle->len);
	helper_send(&s->helper, MSG_SETTINGS, bundle->data, bundle->len);
}

void server_helper_offer(struct server_helper *s)
{
	bool is_new = !s->helper.process.alive;

	if (s->wanted_is_offered || s->offer_count || !helper_is_connected(&s->helper))
		return;
	/* The newest bundle may be refused, which would leave a new server without settings. */
	if (is_new && s->accepted.len && !buffer_equal(&s->accepted, &s->wanted))
		offer(s, &s->accepted);
	offer(s, &s->wanted);
	s->wanted_is_offered = true;
}

static void take_verdict(struct server_helper *s, bool accepted)
{
	if (accepted) {
		buffer_move(&s->accepted, &s->offers[0]);
		saved_settings_store(s->saved_settings_fd, s->recorder->state_dir, &s->accepted);
	}
	drop_oldest_offer(s);
}

void server_helper_receive(struct server_helper *s)
{
	struct message m;
	uint8_t accepted;
	int64_t time;

	while (helper_next(&s->helper, &m)) {
		if (m.type == MSG_CURSORS)
			recorder_save_cursors(s->recorder, m.data, m.len);
		else if (m.type == MSG_STALLED && message_get(&m, &time, sizeof(time)))
			s->stalled_since = MIN(MAX(time, 1), clock_wall());
		else if (m.type == MSG_SETTINGS_RESULT && s->offer_count &&
			 message_get(&m, &accepted, 1))
			take_verdict(s, accepted);
		else
			helper_kill(&s->helper, "sent a malformed message");
	}
}
