/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "plugin/server/api/listing.h"
#include "plugin/server/api/stream.h"

/* A slice also ends after this many items, as a filter may reject them all and add no bytes. */
#define SLICE_ITEMS 1024
#define REPLAYS_MAX 64
/* If loading from the journal takes longer than this, the disk is taken to be hanging. */
#define LOAD_TIME_MAX (5 * SEC)
/* A burst of events is taken to be over once the stream has been quiet for this long. */
#define BURST_PAUSE (100 * MSEC)

enum stream_phase {
	REPLAY, /* it gets the events from before it connected */
	STATE_FRAMES,
	BEHIND, /* it is live, but has yet to take some of the history */
	UP_TO_DATE, /* the dispatcher hands it each new item */
};

struct stream {
	struct streams *set;
	struct answer answer;
	struct recipient recipient;
	enum stream_phase phase;
	enum port_choice choice; /* the ports that get a state frame */
	unsigned int listed; /* whether links and switches get one too, as bits of enum listed */
	bool states_after_replay;
	struct asker asker;
	struct server_view told_view;

	struct feed feed;
	bool replaying; /* it counts among those that read the journal */
	struct journal_job *job; /* the feed is being loaded */
	int64_t job_at;
	struct port_list snapshot;
	size_t sent; /* of the snapshot */
	struct pending_list pending;
};

static void set_phase(struct stream *st, enum stream_phase phase)
{
	st->phase = phase;
	st->recipient.up_to_date = phase == UP_TO_DATE;
}

static void set_replaying(struct stream *st, bool replaying)
{
	if (replaying && !st->replaying)
		st->set->replaying++;
	else if (!replaying && st->replaying)
		st->set->replaying--;
	st->replaying = replaying;
}

static size_t bytes_held(const struct stream *st)
{
	const struct filter *f = &st->recipient.filter;

	return (f->items + f->expanded) * (sizeof(uint64_t) + INDEX_ENTRY_BYTES) +
	       f->pattern_count * FILTER_ITEM_LEN + port_list_bytes(&st->snapshot) +
	       pending_list_bytes(&st->pending);
}

/* This function, and those below that add to a slice, return false if the stream must be closed. */
static bool begin_states(struct stream *st)
{
	set_replaying(st, false);
	set_phase(st, STATE_FRAMES);
	st->sent = 0;
	if (pending_list_fill(&st->pending, &st->set->history->store, st->listed,
			      &st->recipient.filter) < 0)
		return false;
	return feed_snapshot(st->set->history, &st->feed, &st->recipient.filter, st->choice,
			     &st->snapshot) == 0;
}

static void add_state(struct stream *st, struct buffer *out)
{
	json_t *frame;

	if (st->sent < st->snapshot.count) {
		struct port_status status = status_from(st->snapshot.records[st->sent++]);

		json_append_line(out, json_port_status(&status, "state"));
		return;
	}
	if (pending_list_next(&st->pending, &st->set->history->store, true, &frame)) {
		json_append_line(out, frame);
		return;
	}
	json_append_line(out, frame_new("synced", st->feed.cursor));
	port_list_free(&st->snapshot);
	pending_list_free(&st->pending);
	set_phase(st, BEHIND);
}

static bool add_gap(struct stream *st, struct buffer *out)
{
	json_append_line(out, gap_frame_new());
	return st->feed.by_time || begin_states(st);
}

static bool catch_up(struct stream *st, struct buffer *out)
{
	if (st->phase == REPLAY && st->states_after_replay)
		return begin_states(st);
	if (st->phase == REPLAY)
		json_append_line(out, frame_new("synced", st->feed.cursor));
	set_replaying(st, false);
	set_phase(st, UP_TO_DATE);
	return true;
}

static bool is_wanted(const struct stream *st, const struct item *item)
{
	/* The state frames that follow a replay are newer than any note within it. */
	if (item->note && st->phase == REPLAY)
		return false;
	return item->time >= st->feed.since && recipient_wants(&st->recipient, item);
}

static void on_loaded(void *arg);

static bool add_next(struct stream *st, struct buffer *out)
{
	struct item *item;
	enum feed_result result = feed_next(st->set->history, &st->feed, &item);

	if (result == FEED_ITEM) {
		if (is_wanted(st, item))
			buffer_add(out, item->line, item->len);
		item_release(item);
		return true;
	}
	if (result == FEED_END)
		return catch_up(st, out);
	/* A live stream that falls out of the history is closed, and never skipped over. */
	if (st->phase != REPLAY) {
		conn_count_stall(st->answer.conn);
		return false;
	}
	if (result == FEED_GAP)
		return add_gap(st, out);
	set_replaying(st, true);
	st->job_at = clock_mono();
	st->job = replay_load(st->set->replays, st->set->history, &st->feed, on_loaded, st);
	return st->job != NULL;
}

static bool has_work(const struct stream *st)
{
	return st->phase != UP_TO_DATE && !st->job;
}

static bool fill_slice(struct stream *st, struct buffer *out)
{
	for (int n = 0; n < SLICE_ITEMS && out->len < SLICE_BYTES && has_work(st); n++) {
		if (st->phase == STATE_FRAMES)
			add_state(st, out);
		else if (!add_next(st, out))
			return false;
	}
	return !out->failed;
}

/* Adds a slice to what @out has, sends it all and frees it. The stream may be gone afterwards. */
static void send_slice(struct stream *st, struct buffer *out)
{
	struct conn *c = st->answer.conn;

	if (!fill_slice(st, out)) {
		conn_close(c);
	} else if (conn_charge(c, bytes_held(st)) &&
		   (!out->len || answer_send(&st->answer, out->data, out->len))) {
		if (st->phase == UP_TO_DATE && conn_has_output(c))
			set_phase(st, BEHIND);
		else if (has_work(st))
			conn_ask_for_turn(c);
	}
	buffer_free(out);
}

static void on_drained(void *arg)
{
	struct stream *st = arg;

	if (has_work(st) && !conn_has_output(st->answer.conn))
		send_slice(st, &(struct buffer){ 0 });
}

static void on_loaded(void *arg)
{
	struct stream *st = arg;

	st->job = NULL;
	on_drained(st);
}

static void on_delivery(void *arg, const char *lines, size_t len)
{
	struct stream *st = arg;

	if (!lines) {
		conn_close(st->answer.conn);
	} else if (answer_send(&st->answer, lines, len) && conn_has_output(st->answer.conn)) {
		/* From here on it reads the history at its own pace. */
		set_phase(st, BEHIND);
		feed_seek_end(st->set->history, &st->feed);
	}
}

static void give_up_on_journal(struct stream *st)
{
	struct buffer out = { 0 };

	journal_jobs_cancel(st->set->replays, st->job);
	st->job = NULL;
	if (!add_gap(st, &out))
		out.failed = true;
	send_slice(st, &out);
}

static void add_with_server_view(struct stream *st, struct buffer *out, json_t *frame)
{
	st->told_view = engine_input_server_view(st->set->engine, &st->asker);
	json_merge(frame, json_server_view(st->told_view));
	json_append_line(out, frame);
}

/* A heartbeat is sent early if the view has changed, as the client may need another server. */
static bool heartbeat_is_due(const struct stream *st)
{
	int64_t idle = conn_idle_time(st->answer.conn);

	if (idle >= HEARTBEAT_INTERVAL)
		return true;
	if (st->phase != UP_TO_DATE || idle < BURST_PAUSE)
		return false;
	struct server_view now = engine_input_server_view(st->set->engine, &st->asker);

	return now.asker != st->told_view.asker || now.lost_for != st->told_view.lost_for;
}

static void on_tick(void *arg)
{
	struct stream *st = arg;
	struct conn *c = st->answer.conn;
	struct buffer out = { 0 };

	if (st->job && clock_mono() - st->job_at > LOAD_TIME_MAX) {
		give_up_on_journal(st);
	} else if (!conn_has_output(c) && heartbeat_is_due(st)) {
		if (st->phase == UP_TO_DATE)
			feed_seek_end(st->set->history, &st->feed);
		add_with_server_view(st, &out, frame_new("heartbeat", st->feed.cursor));
		send_slice(st, &out);
	}
}

static void stream_free(struct stream *st)
{
	feed_free(&st->feed);
	port_list_free(&st->snapshot);
	pending_list_free(&st->pending);
	filter_free(&st->recipient.filter);
	free(st);
}

static void release(void *arg)
{
	struct stream *st = arg;

	if (st->job)
		journal_jobs_cancel(st->set->replays, st->job);
	set_replaying(st, false);
	dispatch_remove(st->set->dispatcher, &st->recipient);
	stream_free(st);
}

static const struct responder responder = { on_drained, on_tick, release, .endless = true };

/* Finds where the stream begins. Returns why it cannot, or NULL. */
static const char *find_start(struct stream *st, const struct parameters *p)
{
	if (!p->has_after && !p->has_since)
		return begin_states(st) ? NULL : SHORT_OF_MEMORY;
	st->states_after_replay =
		p->frames != FRAMES_TROUBLED || p->has_since || st->listed != LIST_PORTS;
	st->feed = (struct feed){ .cursor = p->after,
				  .since = p->since,
				  .by_time = p->has_since,
				  .takes_notices = filter_takes_type(&st->recipient.filter,
								     EVENT_TRAP_NOTICE) };
	if (!feed_is_behind(st->set->history, &st->feed))
		return NULL;
	if (st->set->replaying >= REPLAYS_MAX)
		return "64 replays from the journal are under way; try again";
	set_replaying(st, true);
	return NULL;
}

/* Returns NULL if there is no memory for it, in the process or in the budget. */
static struct stream *stream_new(struct streams *set, struct answer answer, struct parameters *p)
{
	struct stream *st = calloc(1, sizeof(*st));

	if (!st)
		return NULL;
	st->set = set;
	st->answer = answer;
	st->phase = REPLAY;
	st->asker = p->asker;
	st->choice = p->frames == FRAMES_TROUBLED ? PORTS_TROUBLED : PORTS_ALL;
	st->listed = LIST_PORTS | (p->with_links ? LIST_LINKS : 0) |
		     (p->with_switches ? LIST_SWITCHES : 0);
	st->recipient = (struct recipient){
		.filter = p->filter,
		.notes = p->frames == FRAMES_LIVE ? st->listed : 0,
		.deliver = on_delivery,
		.arg = st,
	};
	p->filter = (struct filter){ 0 };
	if (!conn_can_afford(answer.conn, bytes_held(st)) ||
	    dispatch_add(set->dispatcher, &st->recipient) < 0) {
		stream_free(st);
		return NULL;
	}
	conn_set_responder(answer.conn, &responder, st);
	return st;
}

void stream_open(struct streams *set, struct answer answer, struct parameters *parameters)
{
	struct stream *st = stream_new(set, answer, parameters);
	const char *problem = st ? find_start(st, parameters) : SHORT_OF_MEMORY;
	struct buffer out = { 0 };

	if (problem) {
		answer_refusal(answer.conn, 503, problem);
	} else if (answer_begin(&answer, "application/x-ndjson")) {
		add_with_server_view(st, &out,
				     hello_frame_new(set->engine->sm, &set->history->store));
		send_slice(st, &out);
	}
}

size_t streams_end(struct streams *set)
{
	for (struct recipient *r = TAILQ_FIRST(&set->dispatcher->all), *next; r; r = next) {
		struct stream *st = r->arg;

		next = TAILQ_NEXT(r, link);
		if (st->phase == UP_TO_DATE)
			answer_end(&st->answer);
	}
	return set->dispatcher->count;
}
