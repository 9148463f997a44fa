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
#define ROLE_PATIENCE (250 * MSEC)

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
	/* What the pager holds back is taken in again after a restart. */
	if (paging_due(&d->paging, true) != NEVER)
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
	d->making_up_until = (struct event_id){ 0 };
	settle(d);
}

void delivery_finish(struct delivery *d)
{
	delivery_disconnect(d, sink_state(d) == SINK_BROKEN);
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

void delivery_set_destination(struct delivery *d, const struct destination *destination)
{
	if (d->sink && !same_connection(d->destination->config, destination->config))
		delivery_disconnect(d, sink_state(d) != SINK_SETTLED);
	if (destination->config->format != d->paging.format) {
		d->passed = d->settled;
		feed_seek(&d->feed, d->passed);
		paging_reset(&d->paging, destination->config->format);
	}
	d->destination = destination;
	d->feed.takes_notices = filter_takes_type(&destination->config->filter, EVENT_TRAP_NOTICE);
	d->ops = sinks[destination->config->scheme];
}

int delivery_prepare(struct delivery *d)
{
	int64_t now = clock_mono();

	if (!d->sink) {
		d->sink = d->ops->open(d->destination, d->problem);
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

static enum delivery_result send_parcel(struct delivery *d, const struct parcel *parcel)
{
	if (d->ops->send(d->sink, d->destination->config, parcel, d->problem) < 0) {
		d->not_before = d->ops->pause ? clock_mono() + d->ops->pause(d->sink) : 0;
		return DELIVERY_FAILED;
	}
	d->sent_at = clock_mono();
	return DELIVERY_SENT;
}

static enum delivery_result lack_memory(struct delivery *d)
{
	text_copy(d->problem, sizeof(d->problem), "out of memory");
	return DELIVERY_FAILED;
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
		result = send_parcel(d, &(struct parcel){ name, "page", 0, body.data, body.len });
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
		result = send_parcel(d, &(struct parcel){ name, type, guid, line.data, line.len });
	}
	buffer_free(&line);
	return result;
}

/* A receiver that takes posts and answers no question is still of use. */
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

/* A pager goes by what is open, so it has missed nothing that it still has to tell. */
static enum delivery_result pass_gap(struct delivery *d)
{
	monitor_lock(&d->history->monitor);
	feed_seek_end(d->history, &d->feed);
	monitor_unlock(&d->history->monitor);
	d->making_up_until = (struct event_id){ 0 };
	d->passed = d->feed.cursor;
	return DELIVERY_MOVED_ON;
}

/* Sends a gap, the ports that are in trouble, and synced. */
static enum delivery_result send_gap(struct delivery *d)
{
	const struct filter *filter = &d->destination->config->filter;
	struct snapshot ports;

	/* The state at the start would call every port unknown, and name none that is down. */
	d->owes_gap = !history_await_role(d->history, clock_mono() + ROLE_PATIENCE);
	if (d->owes_gap)
		return DELIVERY_IDLE;
	if (d->paging.ops)
		return pass_gap(d);
	if (feed_snapshot(d->history, &d->feed, filter, PORTS_TROUBLED, &ports) < 0)
		return DELIVERY_FAILED;
	d->making_up_until = (struct event_id){ 0 };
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
	snapshot_free(&ports);
	return result;
}

static enum delivery_result send_if_wanted(struct delivery *d, const struct item *item)
{
	/* A type that this version does not know has no name to be sent under. */
	const char *type = event_types[item->keys->type].name;
	bool is_news = !item->note && !item->is_repeat;
	char id[ID_TEXT_LEN];

	const struct filter *filter = &d->destination->config->filter;

	if (!is_news || !type)
		return DELIVERY_MOVED_ON;
	if (d->paging.ops)
		return paging_take_item(&d->paging, filter, item) < 0 ? lack_memory(d) :
									DELIVERY_MOVED_ON;
	if (!filter_match(filter, item->keys))
		return DELIVERY_MOVED_ON;
	struct parcel parcel = { id_format(id, item->id), type, item->guid, item->line, item->len };

	if (send_parcel(d, &parcel) == DELIVERY_FAILED)
		return DELIVERY_FAILED;
	d->last_sent = item->id;
	d->sent++;
	return DELIVERY_SENT;
}

/*
 * A standby passes over what the master pushes too. When it learns that the
 * master was gone by then, it goes back and sends those events first. Its
 * cursor stays meanwhile, so that a failure makes it begin that again.
 */
static enum delivery_result send_item(struct delivery *d, const struct item *item)
{
	bool holds_back = !d->destination->config->from_always;
	enum delivery_result result = DELIVERY_MOVED_ON;

	if (d->making_up_until.run && !id_equal(item->id, d->making_up_until))
		return item->beside_master ? send_if_wanted(d, item) : DELIVERY_MOVED_ON;
	if (holds_back && item->held_after.run && !d->making_up_until.run) {
		d->making_up_until = item->id;
		feed_seek(&d->feed, item->held_after);
		return DELIVERY_MOVED_ON;
	}
	d->making_up_until = (struct event_id){ 0 };
	if (!holds_back || !item->beside_master)
		result = send_if_wanted(d, item);
	if (result != DELIVERY_FAILED)
		d->passed = item->id;
	return result;
}

/* It says what was sent, so that the receiver can tell what it has not got. */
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
