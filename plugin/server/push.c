/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/server/push.h"

#define BACKOFF_MIN (100 * MSEC)
#define BACKOFF_MAX (5 * SEC)
#define IDLE_CHECK (250 * MSEC)
/*
 * TCP tells what the receiver's kernel has, not what it has read. After a
 * reset, what was sent in the last one to two of these is sent again.
 */
#define UNREAD_TIME (60 * SEC)

struct push {
	struct worker worker;
	struct history *history;

	/* Under the lock. */
	struct push_report report;
	struct settings *next_settings;
	const struct subscriber_config *next_config;
	bool removed;

	/* The thread's. */
	struct settings *settings;
	const struct subscriber_config *config;
	const struct sink_ops *ops;
	void *sink;
	char problem[SINK_PROBLEM_LEN];
	struct feed feed;
	struct event_id passed; /* every event up to this was sent or filtered out */
	struct event_id read, nearly_read, last_sent;
	int64_t read_at, sent_at, backoff;
	uint64_t sent;
};

static const struct sink_ops *const sinks[SCHEMES] = {
	&udp_sink,  &tcp_sink, &webhook_sink, &webhook_sink,
#ifndef WITHOUT_NATS
	&nats_sink,
#endif
};

static void settle(struct push *p, struct event_id cursor)
{
	monitor_lock(&p->worker.monitor);
	p->report.cursor = cursor;
	p->report.delivered = p->sent;
	monitor_unlock(&p->worker.monitor);
}

static void set_problem(struct push *p, const char *problem)
{
	monitor_lock(&p->worker.monitor);
	if (*problem && !*p->report.problem)
		say("subscriber %s (%s) is not reached: %s; trying again until it is",
		    p->config->name, p->config->shown, problem);
	if (!*problem && *p->report.problem)
		say("subscriber %s is reached again", p->config->name);
	p->report.failures += *problem != '\0';
	text_clean(p->report.problem, SINK_PROBLEM_LEN, problem, SINK_PROBLEM_LEN);
	monitor_unlock(&p->worker.monitor);
}

/* With @doubt, whatever may not have been read will be sent again. */
static void disconnect(struct push *p, bool doubt)
{
	if (!p->sink)
		return;
	if (doubt && p->ops->check)
		p->passed = p->read;
	p->ops->close(p->sink);
	p->sink = NULL;
	feed_seek(&p->feed, p->passed);
	settle(p, p->passed);
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

/* With the lock held, which it drops meanwhile. */
static void adopt_settings(struct push *p)
{
	struct settings *settings = p->next_settings;
	const struct subscriber_config *new = p->next_config, *old = p->config;

	p->next_settings = NULL;
	monitor_unlock(&p->worker.monitor);
	if (p->sink &&
	    (!same_text(old->url, new->url) || !same_text(old->ca_file.text, new->ca_file.text) ||
	     !same_text(old->credentials_file.text, new->credentials_file.text)))
		disconnect(p, p->ops->check && p->ops->check(p->sink) != SINK_SETTLED);
	settings_put(p->settings);
	p->settings = settings;
	p->config = new;
	p->ops = sinks[new->scheme];
	monitor_lock(&p->worker.monitor);
}

static int send_parcel(struct push *p, const struct parcel *parcel)
{
	if (p->ops->send(p->sink, p->config, parcel, p->problem) < 0)
		return -1;
	p->sent_at = clock_mono();
	if (p->backoff)
		set_problem(p, "");
	p->backoff = 0;
	return 0;
}

static int send_frame(struct push *p, json_t *frame, struct event_id id, uint64_t guid)
{
	struct buffer line = { 0 };
	char type[16], cursor[ID_TEXT_LEN], name[128];

	text_copy(type, sizeof(type), json_get_text(frame, "type"));
	int rc = json_append_line(&line, frame);

	/* A port's entry may change while the id does not, so its text counts too. */
	snprintf(name, sizeof(name), "%s-%s-%016llx", id_format(cursor, id), type,
		 (unsigned long long)text_hash(line.data, line.len));
	if (!rc)
		rc = send_parcel(p, &(struct parcel){ name, type, guid, line.data, line.len });
	buffer_free(&line);
	return rc;
}

static int send_gap(struct push *p)
{
	struct snapshot s = { 0 };
	int rc = history_snapshot(p->history, &p->config->filter, false, &s, &p->feed);

	if (!rc)
		rc = send_frame(p, json_pack("{ss}", "type", "gap"), p->feed.cursor, 0);
	for (size_t i = 0; !rc && i < s.count; i++)
		rc = send_frame(p, json_port_status(&s.records[i]->status, "state"), p->feed.cursor,
				s.records[i]->status.port.guid);
	if (!rc)
		rc = send_frame(p, frame_new("synced", p->feed.cursor), p->feed.cursor, 0);
	if (!rc)
		p->passed = p->feed.cursor;
	snapshot_free(&s);
	return rc;
}

static int send_item(struct push *p, const struct item *item)
{
	char id[ID_TEXT_LEN];

	if (!item->note && item->subject->type != EVENT_UNKNOWN &&
	    filter_match(&p->config->filter, item->subject)) {
		struct parcel parcel = { id_format(id, item->id),
					 event_types[item->subject->type].name, item->guid,
					 item->line, item->len };

		if (send_parcel(p, &parcel) < 0)
			return -1;
		p->last_sent = item->id;
		p->sent++;
	}
	p->passed = item->id;
	return 0;
}

/* It says what was sent, so that the receiver can tell what it has not got. */
static int send_heartbeat(struct push *p)
{
	json_t *frame = frame_new("heartbeat", p->passed);

	json_object_set_new(frame, "sent", json_integer((json_int_t)p->sent));
	json_object_set_new(frame, "last", p->sent ? json_id(p->last_sent) : json_null());
	return send_frame(p, frame, p->passed, 0);
}

static int make_ready(struct push *p)
{
	int64_t now = clock_mono();

	if (!p->sink) {
		p->sink = p->ops->open(p->config, p->problem);
		if (!p->sink)
			return -1;
		p->read = p->nearly_read = p->passed;
		p->read_at = p->sent_at = now;
	}
	enum sink_state state = p->ops->check ? p->ops->check(p->sink) : SINK_SETTLED;

	if (state >= SINK_CLOSED) {
		snprintf(p->problem, sizeof(p->problem), "it closed the connection");
		disconnect(p, state == SINK_BROKEN);
		return -1;
	}
	if (state != SINK_SETTLED)
		return 0;
	settle(p, p->passed);
	if (now - p->read_at > UNREAD_TIME) {
		p->read = p->nearly_read;
		p->nearly_read = p->passed;
		p->read_at = now;
	}
	return 0;
}

/* Returns 1 after a step, 0 if there is nothing to deliver, or -1. */
static int deliver(struct push *p)
{
	struct item *item;
	int rc = make_ready(p);

	if (rc < 0)
		return rc;
	switch (feed_next(p->history, &p->feed, &item)) {
	case FEED_ITEM:
		rc = send_item(p, item);
		item_put(item);
		break;
	case FEED_LOAD:
		feed_load(p->history, &p->feed);
		break;
	case FEED_GAP:
		rc = send_gap(p);
		break;
	case FEED_END:
		if (p->ops->best_effort && clock_mono() - p->sent_at >= HEARTBEAT_INTERVAL)
			return send_heartbeat(p);
		/* It has stayed connected for a while, with nothing to prove it by. */
		if (p->backoff && clock_mono() - p->sent_at >= IDLE_CHECK) {
			set_problem(p, "");
			p->backoff = 0;
		}
		return 0;
	}
	return rc < 0 ? -1 : 1;
}

static void back_off(struct push *p)
{
	disconnect(p, true);
	set_problem(p, p->problem);
	p->backoff = MIN(MAX(2 * p->backoff, BACKOFF_MIN), BACKOFF_MAX);

	int64_t now = clock_mono(), half = p->backoff / 2;
	int64_t until = now + half + (int64_t)(hash_mix((uint64_t)now) % (uint64_t)half);

	monitor_lock(&p->worker.monitor);
	while (!p->worker.stop && !p->next_settings && monitor_wait(&p->worker.monitor, until))
		;
	monitor_unlock(&p->worker.monitor);
}

static void *run(void *arg)
{
	struct push *p = arg;
	bool removed;

	for (;;) {
		monitor_lock(&p->worker.monitor);
		if (p->next_settings)
			adopt_settings(p);
		bool last_chance = p->worker.stop;

		removed = p->removed;
		monitor_unlock(&p->worker.monitor);
		int rc = removed ? 0 : deliver(p);

		if (rc <= 0 && last_chance)
			break;
		if (rc < 0)
			back_off(p);
		else if (!rc)
			feed_wait(p->history, &p->feed, clock_mono() + IDLE_CHECK);
	}
	disconnect(p, p->sink && p->ops->check && p->ops->check(p->sink) == SINK_BROKEN);
	if (removed) {
		settings_put(p->settings);
		settings_put(p->next_settings);
		free(p);
	}
	return NULL;
}

static void describe(struct push *p, const struct subscriber_config *config)
{
	text_copy(p->report.name, sizeof(p->report.name), config->name);
	text_copy(p->report.url, sizeof(p->report.url), config->shown);
}

struct push *push_start(struct history *history, struct settings *settings,
			const struct subscriber_config *config, struct event_id cursor)
{
	struct push *p = calloc(1, sizeof(*p));

	if (!p)
		return NULL;
	p->history = history;
	p->next_settings = settings_get(settings);
	p->next_config = config;
	p->feed.cursor = p->passed = p->report.cursor = cursor;
	describe(p, config);
	if (!worker_start(&p->worker, "subscriber", run, p))
		return p;
	settings_put(settings);
	free(p);
	return NULL;
}

void push_reconfigure(struct push *p, struct settings *settings,
		      const struct subscriber_config *config)
{
	monitor_lock(&p->worker.monitor);
	settings_put(p->next_settings);
	p->next_settings = settings_get(settings);
	p->next_config = config;
	describe(p, config);
	monitor_notify(&p->worker.monitor);
	monitor_unlock(&p->worker.monitor);
}

void push_report(struct push *p, struct push_report *report)
{
	uint64_t latest = p->history->latest.seq;

	monitor_lock(&p->worker.monitor);
	*report = p->report;
	monitor_unlock(&p->worker.monitor);
	report->behind = latest - MIN(latest, report->cursor.seq);
}

void push_finish(struct push *p)
{
	worker_ask_stop(&p->worker);
}

void push_join(struct push *p, int64_t deadline)
{
	worker_stop(&p->worker, deadline);
}

void push_remove(struct push *p)
{
	pthread_detach(p->worker.thread);
	monitor_lock(&p->worker.monitor);
	p->removed = p->worker.stop = true;
	monitor_notify(&p->worker.monitor);
	monitor_unlock(&p->worker.monitor);
}
