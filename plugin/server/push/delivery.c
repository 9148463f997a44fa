/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/proto/child.h"
#include "plugin/server/push/delivery.h"

/*
 * TCP tells what the receiver's kernel has, not what it has read. After a
 * reset, what was sent in the last one to two of these periods is sent again.
 */
#define READ_PERIOD (60 * SEC)
/* One step waits this long for the engine to take a role. */
#define ROLE_WAIT (250 * MSEC)

static const struct sink_ops *const sinks[SCHEMES] = {
	[SCHEME_UDP] = &udp_sink,      [SCHEME_TCP] = &tcp_sink,
	[SCHEME_HTTP] = &webhook_sink, [SCHEME_HTTPS] = &webhook_sink,
#ifndef WITHOUT_NATS
	[SCHEME_NATS] = &nats_sink,
#endif
};

void delivery_init(struct delivery *d, struct history *history, struct event_id cursor,
		   struct buffer *told)
{
	*d = (struct delivery){
		.history = history, .feed.cursor = cursor, .passed = cursor, .settled = cursor
	};
	buffer_move(&d->paging.told, told);
}

static void settle(struct delivery *d)
{
	/*
	 * While the pager has something to post, the cursor stays, so that a restart reads it
	 * again.
	 */
	if (!paging_is_settled(&d->paging))
		return;
	d->settled = d->passed;
	d->settled_count = d->sent;
}

static enum sink_state sink_state(const struct delivery *d)
{
	return d->sink && d->ops->check ? d->ops->check(d->sink) : SINK_SETTLED;
}

void delivery_disconnect(struct delivery *d, bool after_failure)
{
	if (!d->sink)
		return;
	if (after_failure && d->ops->check)
		d->passed = d->surely_read;
	d->ops->close(d->sink);
	d->sink = NULL;
	feed_seek(&d->feed, d->passed);
	d->resending_until = (struct event_id){ 0 };
	settle(d);
}

void delivery_finish(struct delivery *d)
{
	delivery_disconnect(d, sink_state(d) == SINK_BROKEN);
}

void delivery_stop_sink(struct delivery *d)
{
	if (d->lasting)
		d->ops->stop(d->lasting);
	d->lasting = NULL;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool same_connection(const struct subscriber_config *a, const struct subscriber_config *b)
{
	return same_text(a->url, b->url) && same_text(a->ca_file.text, b->ca_file.text) &&
	       same_text(a->credentials_file.text, b->credentials_file.text);
}

/* What start() makes depends on the fabric, and on whether there is a filter. */
static bool same_start(const struct subscriber_config *a, const struct subscriber_config *b)
{
	return same_text(a->fabric, b->fabric) && !a->filter.items == !b->filter.items;
}

void delivery_set_destination(struct delivery *d, struct settings *settings,
			      const struct destination *destination)
{
	const struct subscriber_config *old = d->destination ? d->destination->config : NULL;

	if (old && (!same_connection(old, destination->config) ||
		    (d->lasting && !same_start(old, destination->config)))) {
		delivery_disconnect(d, sink_state(d) != SINK_SETTLED);
		delivery_stop_sink(d);
	}
	if (destination->config->format != d->paging.format) {
		d->passed = d->settled;
		feed_seek(&d->feed, d->passed);
		paging_reset(&d->paging, destination->config->format);
	}
	d->settings = settings;
	d->destination = destination;
	d->feed.takes_notices = filter_takes_type(&destination->config->filter, EVENT_TRAP_NOTICE);
	d->ops = sinks[destination->config->scheme];
}

static enum delivery_result lack_memory(struct delivery *d)
{
	text_copy(d->problem, sizeof(d->problem), "out of memory");
	return DELIVERY_FAILED;
}

int delivery_prepare(struct delivery *d)
{
	int64_t now = clock_mono();

	if (d->ops->start && !d->lasting) {
		d->lasting = d->ops->start(d->history, d->settings, d->destination);
		if (!d->lasting) {
			lack_memory(d);
			return -1;
		}
	}
	if (!d->sink) {
		d->sink = d->ops->open(d->destination, d->lasting, d->problem);
		if (!d->sink)
			return -1;
		d->surely_read = d->nearly_read = d->passed;
		d->period_from = d->sent_at = now;
	}
	enum sink_state state = sink_state(d);

	if (state == SINK_CLOSED || state == SINK_BROKEN) {
		text_copy(d->problem, sizeof(d->problem), "it closed the connection");
		delivery_disconnect(d, state == SINK_BROKEN);
		return -1;
	}
	if (state == SINK_PENDING)
		return 0;
	settle(d);
	if (now - d->period_from > READ_PERIOD) {
		d->surely_read = d->nearly_read;
		d->nearly_read = d->passed;
		d->period_from = now;
	}
	return 0;
}

static enum delivery_result send_message(struct delivery *d, const struct push_message *message)
{
	if (d->ops->send(d->sink, d->destination->config, message, d->problem) < 0) {
		d->not_before = d->ops->pause ? clock_mono() + d->ops->pause(d->sink) : 0;
		return DELIVERY_FAILED;
	}
	d->sent_at = clock_mono();
	return DELIVERY_SENT;
}

static enum delivery_result send_page(struct delivery *d)
{
	struct paging *p = &d->paging;
	struct buffer body = { 0 };
	char id[ID_TEXT_LEN], name[128];
	enum delivery_result result;

	if (p->ops->write(p->pager, &body, clock_mono()) == 0) {
		snprintf(name, sizeof(name), "%s-page-%016" PRIx64, id_format(id, d->passed),
			 text_hash(body.data, body.len));
		result = send_message(
			d, &(struct push_message){ name, "page", 0, body.data, body.len });
	} else {
		result = lack_memory(d);
	}
	if (result == DELIVERY_SENT) {
		paging_note_posted(p);
		d->sent++;
	} else {
		d->not_before = MAX(d->not_before, paging_due(p, true));
	}
	buffer_free(&body);
	return result;
}

/* Takes over @frame, which is as of the event @id and about @guid, if that is not 0. */
static enum delivery_result send_frame(struct delivery *d, json_t *frame, struct event_id id,
				       uint64_t guid)
{
	enum delivery_result result = DELIVERY_FAILED;
	struct buffer line = { 0 };
	char type[16], cursor[ID_TEXT_LEN], name[128];

	text_copy(type, sizeof(type), json_get_text(frame, "type"));
	if (json_append_line(&line, frame) == 0) {
		/* A port's entry may change while the id does not, so its text counts too. */
		snprintf(name, sizeof(name), "%s-%s-%016" PRIx64, id_format(cursor, id), type,
			 text_hash(line.data, line.len));
		result = send_message(
			d, &(struct push_message){ name, type, guid, line.data, line.len });
	}
	buffer_free(&line);
	return result;
}

/* A failed query is only logged, as a receiver that accepts posts is still of use. */
static enum delivery_result ask_receiver(struct delivery *d, const char *query)
{
	const struct subscriber_config *config = d->destination->config;
	char problem[SINK_PROBLEM_LEN];
	struct buffer answer = { 0 };
	bool has_answered = d->ops->ask(d->sink, config, query, &answer, problem) == 0;
	int rc = has_answered ? paging_take_answer(&d->paging, config, d->history, &answer) : 0;

	if (!has_answered && !d->was_unanswered)
		say("subscriber %s does not list its alerts: %s; those of other engines cannot be resolved until it does",
		    config->name, problem);
	d->was_unanswered = !has_answered;
	buffer_free(&answer);
	return rc < 0 ? lack_memory(d) : DELIVERY_MOVED_ON;
}

/* A pager compares the open faults, so it can skip a gap in the events. */
static enum delivery_result pass_gap(struct delivery *d)
{
	monitor_lock(&d->history->monitor);
	feed_seek_end(d->history, &d->feed);
	monitor_unlock(&d->history->monitor);
	d->resending_until = (struct event_id){ 0 };
	d->passed = d->feed.cursor;
	return DELIVERY_MOVED_ON;
}

/* Sends a gap, the ports that are in trouble, and synced. */
static enum delivery_result send_gap(struct delivery *d)
{
	const struct filter *filter = &d->destination->config->filter;
	struct port_list ports;

	/* The state at the start would call every port unknown, and name none that is down. */
	d->owes_gap = !history_await_role(d->history, clock_mono() + ROLE_WAIT);
	if (d->owes_gap)
		return DELIVERY_IDLE;
	if (d->paging.ops)
		return pass_gap(d);
	if (feed_snapshot(d->history, &d->feed, filter, PORTS_TROUBLED, &ports) < 0)
		return DELIVERY_FAILED;
	d->resending_until = (struct event_id){ 0 };
	struct event_id id = d->feed.cursor;
	enum delivery_result result = send_frame(d, gap_frame_new(), id, 0);

	for (size_t i = 0; result == DELIVERY_SENT && i < ports.count; i++) {
		struct port_status status = status_from(ports.records[i]);

		result = send_frame(d, json_port_status(&status, "state"), id, status.port.guid);
	}
	if (result == DELIVERY_SENT)
		result = send_frame(d, frame_new("synced", id), id, 0);
	if (result == DELIVERY_SENT)
		d->passed = id;
	port_list_free(&ports);
	return result;
}

static enum delivery_result send_if_wanted(struct delivery *d, const struct item *item)
{
	/* A type that this version does not know has no name to be sent under. */
	const char *type = event_types[item->keys->type].name;
	bool is_new_event = !item->note && !item->is_repeat;
	const struct subscriber_config *config = d->destination->config;
	char id[ID_TEXT_LEN];

	if (!is_new_event || !type)
		return DELIVERY_MOVED_ON;
	if (d->paging.ops)
		return paging_take_item(&d->paging, config, d->history, item) < 0 ?
			       lack_memory(d) :
			       DELIVERY_MOVED_ON;
	if (!filter_match(&config->filter, item->keys))
		return DELIVERY_MOVED_ON;
	struct push_message message = { id_format(id, item->id), type, item->guid, item->line,
					item->len };

	if (send_message(d, &message) == DELIVERY_FAILED)
		return DELIVERY_FAILED;
	d->last_sent = item->id;
	d->sent++;
	return DELIVERY_SENT;
}

/*
 * A standby skips the events that the master pushes too. If it learns that the master was already
 * gone, it goes back and sends those events first. @d->passed does not move meanwhile, so that
 * after a failure it goes back again.
 */
static enum delivery_result send_item(struct delivery *d, const struct item *item)
{
	bool holds_back = !d->destination->config->from_always;
	bool is_held = holds_back && item->beside_master && !paging_judges(&d->paging, item);
	enum delivery_result result = DELIVERY_MOVED_ON;

	if (d->resending_until.run && !id_equal(item->id, d->resending_until))
		return is_held ? send_if_wanted(d, item) : DELIVERY_MOVED_ON;
	if (holds_back && item->held_after.run && !d->resending_until.run) {
		d->resending_until = item->id;
		feed_seek(&d->feed, item->held_after);
		return DELIVERY_MOVED_ON;
	}
	d->resending_until = (struct event_id){ 0 };
	if (!is_held)
		result = send_if_wanted(d, item);
	if (result != DELIVERY_FAILED)
		d->passed = item->id;
	return result;
}

/* A heartbeat has the count and the last id of what was sent, so the receiver can detect loss. */
static enum delivery_result send_heartbeat(struct delivery *d)
{
	json_t *frame = frame_new("heartbeat", d->passed);

	json_object_set_new(frame, "sent", json_integer((json_int_t)d->sent));
	json_object_set_new(frame, "last", d->sent ? json_id(d->last_sent) : json_null());
	return send_frame(d, frame, d->passed, 0);
}

enum delivery_result delivery_step(struct delivery *d)
{
	enum delivery_result result;
	struct item *item;

	if (d->owes_gap)
		return send_gap(d);
	/* At the start every port is unknown, and none is down. */
	if (d->paging.ops && !history_await_role(d->history, clock_mono() + ROLE_WAIT))
		return DELIVERY_IDLE;
	if (paging_compare(&d->paging, d->destination->config, d->history, d->is_ending) < 0)
		return lack_memory(d);
	if (clock_mono() >= paging_due(&d->paging, false))
		return send_page(d);
	switch (feed_next(d->history, &d->feed, &item)) {
	case FEED_ITEM:
		result = send_item(d, item);
		item_release(item);
		return result;
	case FEED_LOAD:
		feed_load(d->history, &d->feed);
		return DELIVERY_MOVED_ON;
	case FEED_GAP:
		return send_gap(d);
	case FEED_END:
		break;
	}
	const char *question = d->is_ending ? NULL : paging_question(&d->paging);

	if (question)
		return ask_receiver(d, question);
	if (d->is_ending && clock_mono() >= paging_due(&d->paging, true))
		return send_page(d);
	if (d->ops->best_effort && clock_mono() - d->sent_at >= HEARTBEAT_INTERVAL)
		return send_heartbeat(d);
	return DELIVERY_IDLE;
}
