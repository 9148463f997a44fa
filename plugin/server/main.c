/* SPDX-License-Identifier: BSD-2-Clause */
/* The server's loop: what the plugin sends goes into the history and out to subscribers. */
#include <curl/curl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/model/event_json.h"
#include "plugin/server/server.h"

/* The plugin waits half a second for us. */
#define FAREWELL_TIME (350 * MSEC)

/* Subscribers resume from their cursors with the next server. */
static void give_up(const char *why)
{
	say("%s", why);
	_exit(1);
}

static void publish(struct server *s, struct item *item)
{
	if (!item)
		give_up("out of memory");
	monitor_lock(&s->history.sync.monitor);
	history_add(&s->history, item);
	monitor_unlock(&s->history.sync.monitor);
	streams_offer(s, item);
}

/* Other threads see a port's new state and its event together, or neither. */
static void take_news(struct server *s, const struct port_status *status, const char *line,
		      size_t len)
{
	struct history *h = &s->history;
	const struct port_status *old = status ? ports_find(&h->ports, status->port.guid) : NULL;
	struct port before = old ? old->port : (struct port){ 0 };
	struct item *item = NULL;
	struct event event;

	if (len && (!event_parse(line, len, &event) || !(item = item_new(&event, line, len))))
		give_up("cannot read an event");
	monitor_lock(&h->sync.monitor);
	if (status && ports_set(&h->ports, status) < 0)
		give_up("out of memory");
	if (item)
		history_add(h, item);
	monitor_unlock(&h->sync.monitor);
	if (item) {
		s->events[event.type]++;
		streams_offer(s, item);
	}
	if (status && s->live_streams)
		publish(s, note_new(h->latest, status, &before));
}

static void take_message(struct server *s, const struct message *m)
{
	struct tracker_summary role;
	struct port_status status;
	uint64_t guid;

	if ((m->type == MSG_PORT || m->type == MSG_PORT_EVENT) && m->len >= sizeof(status)) {
		memcpy(&status, m->data, sizeof(status));
		take_news(s, &status, m->data + sizeof(status), m->len - sizeof(status));
	} else if (m->type == MSG_EVENT) {
		take_news(s, NULL, m->data, m->len);
	} else if (m->type == MSG_ROLE && message_get(m, &role, sizeof(role))) {
		s->health.tracker.role = role.role;
		s->health.tracker.view_reason = role.view_reason;
	} else if (m->type == MSG_HEALTH) {
		message_get(m, &s->health, sizeof(s->health));
	} else if (m->type == MSG_FORGET && message_get(m, &guid, sizeof(guid))) {
		monitor_lock(&s->history.sync.monitor);
		ports_forget(&s->history.ports, guid);
		monitor_unlock(&s->history.sync.monitor);
	} else if (m->type == MSG_CURSORS) {
		buffer_add(&s->cursors, m->data, m->len);
	} else if (m->type == MSG_SETTINGS) {
		streams_flush(s);
		uint8_t accepted = settings_apply(s, m->data, m->len);

		channel_put(&s->channel, MSG_VERDICT, &accepted, 1);
	}
}

static void on_channel(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
	struct server *s = arg;
	bool ended = channel_fill(&s->channel) < 0;
	uint64_t end = s->history.end;
	struct message m;

	while (channel_next(&s->channel, &m) > 0)
		take_message(s, &m);
	if (s->history.end != end) {
		monitor_lock(&s->history.sync.monitor);
		monitor_notify(&s->history.sync.monitor);
		monitor_unlock(&s->history.sync.monitor);
	}
	streams_flush(s);
	if (ended)
		event_base_loopbreak(s->base);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
	struct server *s = arg;

	s->now = clock_mono();
	conns_tick(s);
	if (s->now < s->alive_at)
		return;
	s->alive_at = s->now + ALIVE_INTERVAL;
	listeners_tick(s);
	subscribers_save(s);
	channel_put(&s->channel, MSG_ALIVE, NULL, 0);
	channel_flush(&s->channel);
}

static void say_farewell(struct server *s)
{
	int64_t deadline = clock_mono() + FAREWELL_TIME;

	listeners_close(s);
	while (streams_end(s) && clock_mono() < deadline - FAREWELL_TIME / 2) {
		event_base_loop(s->base, EVLOOP_NONBLOCK);
		poll(NULL, 0, 1);
	}
	subscribers_stop(s, deadline);
	subscribers_save(s);
	channel_flush(&s->channel);
}

int main(void)
{
	static struct server s;
	const struct timeval tick = { 0, TICK_INTERVAL };

	child_begin(&s.channel, &s.start);
	s.was_root = !geteuid();
	s.now = clock_mono();
	TAILQ_INIT(&s.conns);
	TAILQ_INIT(&s.streams);
	TAILQ_INIT(&s.wide_streams);
	json_object_seed(0);
	s.base = event_base_new();
	/* News from the plugin goes before anything that a client asks. */
	if (!s.base || event_base_priority_init(s.base, 2) < 0 ||
	    curl_global_init(CURL_GLOBAL_DEFAULT) ||
	    history_init(&s.history, s.start.latest, s.start.journal_fd ? JOURNAL_FD : -1) < 0)
		give_up("out of memory");
	struct event *news = event_new(s.base, CHANNEL_FD, EV_READ | EV_PERSIST, on_channel, &s);
	struct event *timer = event_new(s.base, -1, EV_PERSIST, on_tick, &s);

	if (!news || !timer || event_priority_set(news, 0) < 0 ||
	    event_priority_set(timer, 0) < 0 || event_add(news, NULL) < 0 ||
	    event_add(timer, &tick) < 0)
		give_up("out of memory");
	/* More than MSG_START may have been read with it. */
	event_active(news, EV_READ, 0);
	event_base_dispatch(s.base);
	event_del(news);
	say_farewell(&s);
	/* Threads may still be waiting on a disk or a name, so run no destructors. */
	_exit(0);
}
