/* SPDX-License-Identifier: BSD-2-Clause */
/* Brings one subscriber up to date, a slice at a time and no faster than it reads. */
#include <stdlib.h>
#include <string.h>

#include "plugin/server/replay.h"
#include "plugin/server/stream.h"

/* What one stream gets in one turn of the loop. */
#define SLICE_BYTES (16 * KIB)
#define SLICE_ITEMS 1024
/* A journal that takes longer is hanging. */
#define LOAD_TIME_MAX (5 * SEC)

bool stream_is_endless(const struct stream *st)
{
	return !st->listing;
}

bool stream_wants(const struct stream *st, const struct item *item)
{
	if (item->note)
		return st->states == STATES_LIVE && st->phase >= STREAM_BEHIND &&
		       filter_match_keys(&st->filter, item->subject);
	return filter_match(&st->filter, item->subject);
}

bool stream_send(struct stream *st, const char *data, size_t len)
{
	static struct buffer chunk;
	struct conn *c = st->conn;

	buffer_consume(&chunk, chunk.len);
	http_chunk_begin(c, &chunk, len);
	buffer_add(&chunk, data, len);
	http_chunk_end(c, &chunk);
	if (!chunk.failed)
		return conn_write(c, chunk.data, chunk.len);
	buffer_free(&chunk);
	conn_close(c);
	return false;
}

static void set_replaying(struct stream *st, bool replaying)
{
	st->conn->server->replaying += (size_t)replaying - st->replaying;
	st->replaying = replaying;
}

/* These return false if the stream cannot go on. */
static bool begin_states(struct stream *st)
{
	struct conn *c = st->conn;

	set_replaying(st, false);
	st->phase = STREAM_STATES;
	st->sent = 0;
	if (history_snapshot(&c->server->history, &st->filter, st->states != STATES_TROUBLED,
			     &st->snapshot, &st->feed) < 0)
		return false;
	c->extra += st->snapshot.count * sizeof(void *);
	return true;
}

static void add_states(struct stream *st, struct buffer *out)
{
	while (st->sent < st->snapshot.count && out->len < SLICE_BYTES) {
		const struct port_status *status = &st->snapshot.records[st->sent]->status;

		if (st->listing && st->sent)
			buffer_add(out, ",\n", 2);
		json_append(out, json_port_status(status, st->listing ? NULL : "state"));
		if (!st->listing)
			buffer_add(out, "\n", 1);
		st->sent++;
	}
	if (st->sent < st->snapshot.count)
		return;
	if (st->listing)
		buffer_add(out, "]}\n", 3);
	else
		json_append_line(out, frame_new("synced", st->feed.cursor));
	st->conn->extra -= st->snapshot.count * sizeof(void *);
	snapshot_free(&st->snapshot);
	st->phase = STREAM_BEHIND;
}

static void on_loaded(void *arg)
{
	struct stream *st = arg;

	st->job = NULL;
	stream_pump(st);
}

static bool add_gap(struct stream *st, struct buffer *out)
{
	json_append_line(out, json_pack("{ss}", "type", "gap"));
	return st->feed.by_time || begin_states(st);
}

static bool caught_up(struct stream *st, struct buffer *out)
{
	if (st->phase == STREAM_BEHIND) {
		st->phase = STREAM_IDLE;
		return true;
	}
	if (st->wants_states)
		return begin_states(st);
	set_replaying(st, false);
	json_append_line(out, frame_new("synced", st->feed.cursor));
	st->phase = STREAM_IDLE;
	return true;
}

static bool add_next(struct stream *st, struct buffer *out)
{
	struct server *s = st->conn->server;
	struct item *item;
	enum feed_result result = feed_next(&s->history, &st->feed, &item);

	if (result == FEED_ITEM) {
		if (item->time >= st->feed.since && stream_wants(st, item))
			buffer_add(out, item->line, item->len);
		item_put(item);
		return true;
	}
	if (result == FEED_END)
		return caught_up(st, out);
	/* A live stream that falls out of the history is closed, never skipped over. */
	if (st->phase != STREAM_REPLAY) {
		s->stalls++;
		return false;
	}
	if (result == FEED_GAP)
		return add_gap(st, out);
	set_replaying(st, true);
	st->job_at = s->now;
	st->job = replay_load(s->replays, &st->feed, on_loaded, st);
	return st->job;
}

static void end_answer(struct stream *st)
{
	struct conn *c = st->conn;

	if (stream_send(st, "", 0))
		conn_finish(c);
}

/* Fills @out and sends it. */
static void advance(struct stream *st, struct buffer *out, bool ok)
{
	struct conn *c = st->conn;

	for (int n = 0; ok && n < SLICE_ITEMS && out->len < SLICE_BYTES &&
			st->phase != STREAM_IDLE && !st->job;
	     n++) {
		if (st->phase == STREAM_STATES)
			add_states(st, out);
		else if (!st->listing)
			ok = add_next(st, out);
	}
	if (!ok || out->failed) {
		conn_close(c);
	} else if (conn_charge(c) && (!out->len || stream_send(st, out->data, out->len))) {
		if (st->listing && st->phase != STREAM_STATES)
			end_answer(st);
		else if (st->phase == STREAM_IDLE && c->out.len)
			st->phase = STREAM_BEHIND;
		else if (st->phase != STREAM_IDLE && !st->job)
			event_add(c->writable, NULL);
	}
	buffer_free(out);
}

void stream_pump(struct stream *st)
{
	if (st->phase != STREAM_IDLE && !st->job && !st->conn->out.len)
		advance(st, &(struct buffer){ 0 }, true);
}

void stream_tick(struct stream *st)
{
	struct conn *c = st->conn;
	struct server *s = c->server;
	struct buffer out = { 0 };

	if (st->job && s->now - st->job_at > LOAD_TIME_MAX) {
		replay_cancel(s->replays, st->job);
		st->job = NULL;
		advance(st, &out, add_gap(st, &out));
	} else if (!st->listing && !c->out.len && s->now - c->active_at >= HEARTBEAT_INTERVAL) {
		if (st->phase == STREAM_IDLE)
			feed_seek_end(&s->history, &st->feed);
		json_append_line(&out, frame_new("heartbeat", st->feed.cursor));
		advance(st, &out, true);
	}
}

static const char *prepare(struct stream *st, const struct request *r)
{
	struct server *s = st->conn->server;

	st->conn->extra = st->filter.items * (sizeof(uint64_t) + sizeof(struct index_entry)) +
			  st->filter.pattern_count * FILTER_ITEM_LEN;
	if (s->memory + st->conn->extra > MEMORY_BUDGET ||
	    (!st->listing && dispatch_add(s, st) < 0))
		return "the server is short of memory";
	if (!r->has_after && !r->has_since)
		return begin_states(st) ? NULL : "the server is short of memory";
	st->wants_states = r->states != STATES_TROUBLED || r->has_since;
	st->feed = (struct feed){ .cursor = r->after, .since = r->since, .by_time = r->has_since };
	if (!feed_is_behind(&s->history, &st->feed))
		return NULL;
	if (s->replaying >= REPLAYS_MAX)
		return "64 replays from the journal are under way; try again";
	set_replaying(st, true);
	return NULL;
}

void stream_open(struct conn *c, struct request *r)
{
	struct stream *st = calloc(1, sizeof(*st));
	struct buffer out = { 0 };
	char id[ID_TEXT_LEN];

	if (!st) {
		conn_close(c);
		return;
	}
	c->stream = st;
	st->conn = c;
	st->listing = r->route == ROUTE_PORTS;
	st->states = st->listing ? STATES_ALL : r->states;
	st->filter = r->filter;
	r->filter = (struct filter){ 0 };
	const char *problem = prepare(st, r);

	if (problem) {
		http_refuse(c, 503, problem);
		return;
	}
	http_begin(c, &out, st->listing ? "application/json" : "application/x-ndjson");
	if (!conn_write(c, out.data, out.len)) {
		buffer_free(&out);
		return;
	}
	buffer_consume(&out, out.len);
	if (st->listing)
		buffer_printf(&out, "{\"id\":\"%s\",\"ports\":[", id_format(id, st->feed.cursor));
	else
		json_append_line(&out, report_hello(c->server));
	advance(st, &out, true);
}

void stream_free(struct stream *st)
{
	if (!st)
		return;
	struct server *s = st->conn->server;

	if (st->job)
		replay_cancel(s->replays, st->job);
	set_replaying(st, false);
	dispatch_remove(s, st);
	feed_seek(&st->feed, st->feed.cursor);
	snapshot_free(&st->snapshot);
	filter_free(&st->filter);
	st->conn->stream = NULL;
	st->conn->extra = 0;
	free(st);
}

size_t streams_end(struct server *s)
{
	for (struct stream *st = TAILQ_FIRST(&s->streams), *next; st; st = next) {
		next = TAILQ_NEXT(st, link);
		if (st->phase == STREAM_IDLE)
			end_answer(st);
	}
	return s->stream_count;
}
