/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/backoff.h"
#include "common/util/bucket.h"
#include "common/util/text.h"
#include "common/util/worker.h"
#include "plugin/server/feed/feed.h"
#include "plugin/server/push/relay.h"
#include "plugin/server/push/relay_lines.h"
#include "plugin/server/push/relay_store.h"
#include "plugin/server/push/sink.h"

#define BATCH_BYTES (128 * KIB)
#define CHECKPOINT_INTERVAL SEC
/* A skip in the log of this much is more than any client replays, so each takes a gap. */
#define GAP_BYTES (1024 * MIB)
/* An election takes less than this many heartbeats. */
#define RESENT_FOR_HEARTBEATS 8
#define BACKOFF_MIN (50 * MSEC)
#define BACKOFF_MAX SEC

/* NATS copies each byte for every client, so it is given 512 KiB at once, and 64 KiB a second. */
#define TOKEN_BYTES 256
static const struct bucket_limit budget = { SEC / (64 * KIB / TOKEN_BYTES),
					    512 * KIB / TOKEN_BYTES };

struct relay {
	struct worker worker;
	struct history *history;
	struct nats_link *link;
	struct relay_store *store; /* NULL until the engine has a role */
	const char *name;
	char engine[RELAY_SUBJECT_LEN / 2]; /* "FABRIC.ENGINE" */

	struct feed feed;
	uint64_t log, position;
	struct bucket bucket;

	/* The last snapshot that the store was given. */
	uint64_t snapshot_position;
	size_t snapshot_ports;
	int64_t snapshot_at;

	int connection; /* its number; -1 while there is none, or nothing to tell clients of yet */
	int64_t hello_at, heartbeat_at, connect_at;
	struct backoff backoff;
	struct server_view told_view;
	uint64_t heartbeats, heartbeat_positions[RESENT_FOR_HEARTBEATS];
};

/* The server at one place of its history. */
struct present {
	uint64_t place;
	struct event_id id;
	struct server_view view;
	bool is_closed;
	json_t *hello; /* NULL unless one is due */
	bool has_ports;
	struct port_list ports;
};

/* A client that misses a message notices the hole, and the store reports what is wrong. */
static void publish(struct relay *r, const char *kind, const char *data, size_t len)
{
	char subject[RELAY_SUBJECT_LEN], problem[SINK_PROBLEM_LEN];

	snprintf(subject, sizeof(subject), RELAY_LIVE ".%s.%s", r->engine, kind);
	if (r->connection >= 0 &&
	    nats_link_publish(r->link, &(struct nats_message){ subject, NULL, data, len }, problem))
		r->connection = -1;
}

static bool take_from_budget(struct relay *r, size_t bytes)
{
	int64_t now = clock_mono(), tokens = (int64_t)(bytes / TOKEN_BYTES) + 1;

	if (bucket_level(&r->bucket, budget, now) < tokens)
		return false;
	while (tokens--)
		bucket_take(&r->bucket, budget, now);
	return true;
}

/* Frees @lines. */
static void send_batch(struct relay *r, struct buffer *lines)
{
	uint64_t from = r->position;
	struct buffer batch = { 0 };

	if (!lines->len && !lines->failed)
		return;
	r->position += lines->len;
	buffer_printf(&batch, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", r->log, from, r->position);
	size_t head_len = batch.len;

	buffer_add(&batch, lines->data, lines->len);
	if (lines->failed || batch.failed) {
		r->position += GAP_BYTES;
		r->heartbeat_at = 0;
		buffer_free(&batch);
	} else {
		publish(r, "changes", batch.data,
			take_from_budget(r, batch.len) ? batch.len : head_len);
		relay_store_add_batch(r->store, from, &batch);
	}
	buffer_free(lines);
}

/* Returns false if the history has moved on too far, and the feed has skipped to its end. */
static bool send_changes(struct relay *r, uint64_t end)
{
	struct buffer lines = { 0 };
	struct item *item;

	while (r->feed.place < end && feed_next_in_ring(r->history, &r->feed, &item)) {
		relay_write_item(&lines, item);
		item_release(item);
		if (lines.len >= BATCH_BYTES)
			send_batch(r, &lines);
	}
	bool is_whole = r->feed.place == end;

	lines.failed |= !is_whole;
	send_batch(r, &lines);
	if (!is_whole) {
		monitor_lock(&r->history->monitor);
		feed_seek_end(r->history, &r->feed);
		monitor_unlock(&r->history->monitor);
	}
	return is_whole;
}

/*
 * While JetStream has no leader, a client that has missed a batch can get it in no other way. Half
 * of the budget is left for new changes.
 */
static void send_unstored_again(struct relay *r)
{
	uint64_t *oldest = &r->heartbeat_positions[r->heartbeats++ % RESENT_FOR_HEARTBEATS];
	struct buffer batch = { 0 };
	uint64_t from = *oldest;

	*oldest = r->position;
	while (bucket_level(&r->bucket, budget, clock_mono()) > budget.size / 2 &&
	       relay_store_copy_unstored(r->store, from, UINT64_MAX, &from, &batch) &&
	       !batch.failed && take_from_budget(r, batch.len)) {
		publish(r, "changes", batch.data, batch.len);
		from++;
	}
	buffer_free(&batch);
}

/* Takes over @frame. */
static void announce(struct relay *r, const char *kind, json_t *frame, const struct present *p)
{
	struct buffer text = { 0 };
	json_t *place = json_pack("{so si sI sI}", "id", json_id(p->id), "relay", RELAY_VERSION,
				  "log", (json_int_t)r->log, "position", (json_int_t)r->position);
	bool is_whole = !(json_merge(frame, json_server_view(p->view)) | json_merge(frame, place));

	if (json_append(&text, frame) == 0 && is_whole)
		publish(r, kind, text.data, text.len);
	buffer_free(&text);
}

static void send_hello(struct relay *r, const struct present *p)
{
	struct checkpoint checkpoint;
	struct buffer parts = { 0 };

	relay_store_checkpoint(r->store, &checkpoint);
	for (size_t i = 0; i < RELAY_PARTS; i++)
		buffer_printf(&parts, "%s%" PRIu64, i ? " " : "", checkpoint.sequences[i]);
	if (json_merge(p->hello, json_pack("{sI so}", "checkpoint", (json_int_t)checkpoint.position,
					   "parts", json_take_text(&parts))) == 0)
		announce(r, "hello", json_incref(p->hello), p);
}

/* A heartbeat is sent early if the view has changed, as clients may need another server. */
static void send_heartbeat_if_due(struct relay *r, const struct present *p)
{
	bool has_changed =
		p->view.role != r->told_view.role || p->view.lost_for != r->told_view.lost_for;

	if (clock_mono() < r->heartbeat_at && !has_changed)
		return;
	send_unstored_again(r);
	announce(r, "heartbeat", frame_new("heartbeat", p->id), p);
	r->told_view = p->view;
	r->heartbeat_at = clock_mono() + HEARTBEAT_INTERVAL;
}

/* Nothing is published until the state is stored, so a NATS that refuses it hears no more. */
static void keep_connected(struct relay *r)
{
	char problem[SINK_PROBLEM_LEN];
	struct checkpoint checkpoint;
	int before = r->connection;

	if (before < 0 &&
	    (clock_mono() < r->connect_at || !relay_store_checkpoint(r->store, &checkpoint)))
		return;
	r->connection = nats_link_connect(r->link, problem);
	if (r->connection < 0)
		r->connect_at = clock_mono() + backoff_next_jittered(&r->backoff);
	else
		backoff_reset(&r->backoff);
	if (r->connection != before)
		r->heartbeat_at = 0;
}

static struct present look_at_history(struct relay *r)
{
	struct history *h = r->history;
	int64_t now = clock_mono();

	monitor_lock(&h->monitor);
	struct present p = {
		.place = h->end, .id = h->latest, .view = h->view, .is_closed = h->closed
	};
	/* A port may be forgotten with no event. */
	bool has_changed = !r->snapshot_at || r->position != r->snapshot_position ||
			   h->store.ports.count != r->snapshot_ports;

	p.view.ports_up = h->store.ports.states[STATE_UP];
	if (now >= r->hello_at) {
		p.hello = hello_frame_new(h->engine_view.sm, &h->store);
		r->hello_at = now + RELAY_HELLO_INTERVAL;
	}
	if (has_changed && p.hello && now - r->snapshot_at >= CHECKPOINT_INTERVAL)
		p.has_ports =
			!ports_select(&h->store.ports, &(struct filter){ 0 }, PORTS_ALL, &p.ports);
	monitor_unlock(&h->monitor);
	return p;
}

static void tell(struct relay *r, struct present *p)
{
	if (p->has_ports) {
		r->snapshot_position = r->position;
		r->snapshot_ports = p->ports.count;
		r->snapshot_at = clock_mono();
		relay_store_add_ports(r->store, r->position, &p->ports);
	}
	if (!p->hello)
		return;
	send_hello(r, p);
	send_heartbeat_if_due(r, p);
}

static bool must_stop(struct relay *r)
{
	monitor_lock(&r->worker.monitor);
	bool stop = r->worker.stop;

	monitor_unlock(&r->worker.monitor);
	return stop;
}

/* Returns false once the stream has ended. */
static bool take_step(struct relay *r)
{
	bool is_last = must_stop(r);

	if (!is_last)
		keep_connected(r);
	struct present p = look_at_history(r);

	is_last |= p.is_closed;
	if (send_changes(r, p.place) && !is_last)
		tell(r, &p);
	if (is_last)
		announce(r, "heartbeat", json_pack("{ss sb}", "type", "heartbeat", "ended", 1), &p);
	json_decref(p.hello);
	port_list_free(&p.ports);
	return !is_last;
}

/* Two subscribers of one server may share a bus, so the name of each is part of its subjects. */
static bool begin(struct relay *r)
{
	struct history *h = r->history;
	char guid[GUID_TEXT_LEN];

	monitor_lock(&h->monitor);
	/* At the start every port is unknown, and none is down. */
	bool has_role = h->has_role;

	guid_format(guid, h->engine_view.sm);
	feed_seek_end(h, &r->feed);
	monitor_unlock(&h->monitor);
	snprintf(r->engine, sizeof(r->engine), "%s.%s-%08" PRIx32, nats_link_fabric(r->link), guid,
		 (uint32_t)text_hash(r->name, strlen(r->name)));
	r->store = has_role ? relay_store_start(r->link, r->name, r->engine, r->log) : NULL;
	return r->store;
}

static void *run(void *arg)
{
	struct relay *r = arg;

	while (!begin(r)) {
		monitor_lock(&r->worker.monitor);
		if (!r->worker.stop)
			monitor_wait(&r->worker.monitor, clock_mono() + RELAY_HELLO_INTERVAL);
		monitor_unlock(&r->worker.monitor);
		if (must_stop(r))
			return NULL;
	}
	while (take_step(r))
		feed_wait(r->history, &r->feed, r->hello_at);
	relay_store_stop(r->store);
	return NULL;
}

struct relay *relay_start(struct history *history, struct nats_link *link, const char *name)
{
	struct relay *r = malloc(sizeof(*r));

	if (!r)
		return NULL;
	*r = (struct relay){ .history = history,
			     .link = link,
			     .name = name,
			     .log = (uint64_t)clock_wall(),
			     .connection = -1,
			     .backoff = { .shortest = BACKOFF_MIN, .longest = BACKOFF_MAX } };
	history->relays++;
	if (worker_start(&r->worker, "relay", run, r) == 0)
		return r;
	history->relays--;
	free(r);
	return NULL;
}

void relay_stop(struct relay *r)
{
	if (!r)
		return;
	worker_ask_stop(&r->worker);
	pthread_join(r->worker.thread, NULL);
	r->history->relays--;
	free(r);
}
