/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/lib/relay_stream.h"
#include "common/model/json.h"
#include "common/util/text.h"

#define SEQUENCE_HEADER "\r\nNats-Sequence: "
/* A client that is further behind takes a gap. For one with peers, their state is far smaller. */
#define REPLAY_MAX_FOR_PEERS MIB
#define REPLAY_MAX (32 * MIB)
#define SHORT_LOG (16 * KIB)
#define HELLOS_PASSED_MAX 15
#define AHEAD_MAX (2 * MIB)
/*
 * If a crowd keeps JetStream busy, asking again only adds to its queue. So the time for an answer
 * doubles with each timeout, and a stream that is starting is given three such times.
 */
#define ANSWER_TIME SEC
#define ANSWER_TIME_DOUBLINGS 4
/* A message that JetStream lacks may be on its way to the replica that has answered. */
#define MISS_PAUSE (50 * MSEC)
#define MISSES_MAX 4
/* An engine that has missed two heartbeats is not waited for. */
#define SILENT_TIME (5 * SEC)
#define MOVING_TIME (2500 * MSEC)

struct batch {
	uint64_t log, from, to;
	const char *lines; /* NULL if they were left out */
};

/* Reads the @count numbers of a message's first line. Returns the rest of it, or NULL. */
static const char *read_head(const char *text, uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char *end;

		numbers[i] = strtoull(text, &end, 10);
		if (end == text || *end != (i + 1 < count ? ' ' : '\n'))
			return NULL;
		text = end + 1;
	}
	return text;
}

static bool read_batch(const char *text, struct batch *b)
{
	uint64_t head[3];
	const char *lines = read_head(text, head, ARRAY_LEN(head));

	if (!lines || head[2] <= head[1])
		return false;
	*b = (struct batch){ head[0], head[1], head[2],
			     strlen(lines) == head[2] - head[1] ? lines : NULL };
	return true;
}

static uint64_t number_in(const json_t *frame, const char *key)
{
	return (uint64_t)json_get_number(frame, key);
}

static bool is_too_far(const struct relay_reading *r, uint64_t from, uint64_t to)
{
	return to - from > (r->choice.keys.count ? REPLAY_MAX_FOR_PEERS : REPLAY_MAX);
}

int64_t relay_stream_answer_time(const struct relay_stream *s)
{
	return ANSWER_TIME << MIN(s->timeouts, ANSWER_TIME_DOUBLINGS);
}

void relay_stream_open(struct relay_stream *s, const struct watchlist *watchlist, const char *after)
{
	struct relay_reading *r = &s->reading;

	*r = (struct relay_reading){ .phase = RELAY_AWAITS_HELLO,
				     .patience = 3 * relay_stream_answer_time(s) };
	ports_init(&r->own_ports);
	text_copy(r->after, sizeof(r->after), after);
	if (relay_choice_init(&r->choice, s->nats->options, watchlist) < 0)
		r->problem = "out of memory";
}

static void end_catching_up(struct relay_reading *r)
{
	json_decref(r->hello);
	relay_state_free(r->state);
	buffer_free(&r->replay);
	r->hello = NULL;
	r->state = NULL;
}

void relay_stream_await_hello(struct relay_reading *r)
{
	end_catching_up(r);
	buffer_free(&r->ahead);
	r->phase = RELAY_AWAITS_HELLO;
	r->wants_hello = true;
	r->misses = 0;
}

void relay_stream_close(struct relay_stream *s)
{
	struct relay_reading *r = &s->reading;

	if (r->phase == RELAY_CLOSED)
		return;
	s->timeouts += r->phase != RELAY_IS_LIVE && r->subscribed_at &&
		       clock_mono() - r->subscribed_at >= r->patience;
	/* The lines of a server that was not chosen are left unread. */
	if (r->phase == RELAY_IS_LIVE && !r->lines.len && !r->lines.failed)
		s->resume = r->at;
	for (unsigned int i = 0; r->login == s->nats->logins && i < RELAY_SUBSCRIPTIONS; i++)
		nats_unsubscribe(s->nats, s->first_subscription + i, 0);
	end_catching_up(r);
	relay_choice_free(&r->choice);
	ports_free(&r->own_ports);
	buffer_free(&r->lines);
	buffer_free(&r->ahead);
	*r = (struct relay_reading){ .phase = RELAY_CLOSED };
}

/* A server works out "sees_asker" for each client. Here we do, from our own ports' entries. */
static enum asker_view asker_view(const struct relay_reading *r)
{
	return asker_view_in(&r->own_ports, &r->choice.options->own.asker);
}

static void note_own_port(struct relay_reading *r, const struct relayed_line *line)
{
	struct port_status status;
	struct alias_room room;

	if (line->kind == RELAY_FORGOTTEN)
		ports_forget(&r->own_ports, relayed_line_first_key(line));
	if (line->kind != RELAY_ENTRY || !relay_choice_is_ours(&r->choice, line))
		return;
	json_t *object = json_loadb(line->text, line->len, 0, NULL);

	json_to_port_status(object, &status);
	status.port.aliases = json_get_aliases(object, &room);
	if (!object || ports_set(&r->own_ports, &status) < 0)
		r->problem = "it sent an entry that cannot be read";
	json_decref(object);
}

/* Takes over @frame, and passes it on with the view that @source has. */
static void pass_on_with_view(struct relay_stream *s, json_t *frame, const json_t *source)
{
	struct relay_reading *r = &s->reading;
	struct server_view view = json_to_server_view(source);

	view.asker = s->view.asker = asker_view(r);
	r->told = view;
	s->knows_asker = true;
	r->lines.failed |= json_merge(frame, json_server_view(view)) < 0;
	json_append_line(&r->lines, frame);
	r->has_progressed = true;
}

static json_t *frame_as_of(const char *type, const json_t *source)
{
	return json_pack("{ss ss}", "type", type, "id", json_get_text(source, "id"));
}

static void pass_on(struct relay_reading *r, struct buffer *out, const struct relayed_line *line)
{
	if (relay_choice_takes(&r->choice, line))
		buffer_add(out, line->text, line->len);
}

static void go_live(struct relay_stream *s)
{
	static const char *const own_fields[] = { "id",	      "relay",	    "log",
						  "position", "checkpoint", "parts" };
	struct relay_reading *r = &s->reading;
	json_t *hello = json_copy(r->hello);
	const struct relay_entry *entry;

	for (size_t i = 0; i < ARRAY_LEN(own_fields); i++)
		json_object_del(hello, own_fields[i]);
	TAILQ_FOREACH(entry, &r->state->in_order, link)
		note_own_port(r, &entry->line);
	pass_on_with_view(s, hello, r->hello);
	if (r->has_gap)
		json_append_line(&r->lines, json_pack("{ss}", "type", "gap"));
	buffer_add(&r->lines, r->replay.data, r->replay.len);
	TAILQ_FOREACH(entry, &r->state->in_order, link)
		pass_on(r, &r->lines, &entry->line);
	json_append_line(&r->lines, frame_as_of("synced", r->hello));
	r->lines.failed |= r->replay.failed || r->state->has_failed;
	end_catching_up(r);
	r->phase = RELAY_IS_LIVE;
}

static bool can_apply(const struct relay_reading *r, const struct batch *b)
{
	return r->phase != RELAY_AWAITS_HELLO && !(r->state && r->state->unread) &&
	       b->log == r->at.log && b->from == r->at.position;
}

static void apply(struct relay_reading *r, const struct batch *b)
{
	struct relayed_line line;

	for (const char *rest = b->lines; relayed_line_next(&rest, &line);) {
		if (r->phase == RELAY_IS_LIVE) {
			note_own_port(r, &line);
			pass_on(r, &r->lines, &line);
			continue;
		}
		if (b->from >= r->checkpoint)
			relay_state_take_line(r->state, &line);
		if (b->from >= r->replay_from && line.kind != RELAY_ENTRY)
			pass_on(r, &r->replay, &line);
	}
	r->at.position = b->to;
	r->has_progressed = true;
	r->has_asked_for_batch = r->has_missed = false;
	r->ask_at = 0;
	r->misses = 0;
	/* The next hello passes as a heartbeat, as the client may now need another server. */
	r->wants_hello |= r->phase == RELAY_IS_LIVE && asker_view(r) != r->told.asker;
}

/* Goes on as far as the batches at hand allow. */
static void move_on(struct relay_stream *s)
{
	struct relay_reading *r = &s->reading;
	struct batch b;

	while (r->phase != RELAY_AWAITS_HELLO) {
		if (r->state && !r->state->unread &&
		    r->at.position >= number_in(r->hello, "position"))
			go_live(s);
		if (!r->ahead.len || !read_batch(r->ahead.data, &b))
			break;
		if (can_apply(r, &b))
			apply(r, &b);
		else if (b.log == r->at.log && b.from >= r->at.position)
			break;
		buffer_consume(&r->ahead, strlen(r->ahead.data) + 1);
	}
	if (!r->ahead.len)
		buffer_free(&r->ahead);
	if (r->phase == RELAY_IS_LIVE && r->head > r->at.position &&
	    is_too_far(r, r->at.position, r->head))
		r->problem = "too much has changed at once";
}

static void take_gap(struct relay_reading *r)
{
	r->has_gap = true;
	r->replay_from = UINT64_MAX;
	r->at.position = r->checkpoint;
	buffer_free(&r->replay);
}

static void begin_catching_up(struct relay_stream *s, json_t *hello)
{
	struct relay_reading *r = &s->reading;
	uint64_t position = number_in(hello, "position");

	r->checkpoint = number_in(hello, "checkpoint");
	/* The next checkpoint is due within a second, and spares a crowd the reading of the log. */
	r->wants_hello =
		is_too_far(r, r->checkpoint, position) ||
		(position - r->checkpoint > SHORT_LOG && ++r->hellos_passed < HELLOS_PASSED_MAX);
	if (r->wants_hello)
		return;
	r->state = relay_state_new(&r->choice, json_get_text(hello, "parts"));
	if (!r->state) {
		r->problem = "its hello cannot be read";
		return;
	}
	r->phase = RELAY_CATCHES_UP;
	r->hello = json_incref(hello);
	if (!r->answered_at) {
		r->has_progressed = true;
		r->answered_at = clock_mono();
	}
	r->at = (struct relay_place){ number_in(hello, "log"), r->checkpoint };
	r->head = r->replay_from = position;
	r->has_gap = false;
	r->ask_at = 0;
	if (!*r->after || !strcmp(r->after, json_get_text(hello, "id")))
		return;
	if (s->resume.log != r->at.log || is_too_far(r, s->resume.position, position)) {
		take_gap(r);
		return;
	}
	r->replay_from = s->resume.position;
	r->at.position = MIN(r->replay_from, r->checkpoint);
}

bool relay_stream_note_engine(struct relay_stream *s, const json_t *frame, int64_t now)
{
	struct relay_place place = { number_in(frame, "log"), number_in(frame, "position") };
	enum asker_view asker = s->view.asker;

	/* A node that has hung passes on what it was given long ago, when it runs again. */
	if (place.log == s->latest.log && place.position < s->latest.position)
		return false;
	s->latest = place;
	s->view = json_to_server_view(frame);
	s->view.asker = asker;
	s->heard_at = now;
	s->has_ended = json_get_flag(frame, "ended");
	return true;
}

/* Returns false if @frame is of no use to the stream. */
static bool check_frame(struct relay_reading *r, const json_t *frame)
{
	if (r->phase == RELAY_CLOSED)
		return false;
	if (json_get_number(frame, "relay") != RELAY_VERSION)
		r->problem = "its server is of another release; upgrade this client";
	else if (r->phase != RELAY_AWAITS_HELLO && number_in(frame, "log") != r->at.log)
		r->problem = "its server has started again";
	return !r->problem;
}

void relay_stream_take_heartbeat(struct relay_stream *s, const json_t *frame)
{
	struct relay_reading *r = &s->reading;

	if (!check_frame(r, frame) || r->phase == RELAY_AWAITS_HELLO || s->has_ended)
		return;
	r->head = MAX(r->head, number_in(frame, "position"));
	r->is_unsure = false;
	/* A heartbeat says that nothing has been missed, so it is passed on only if that is so. */
	bool is_up_to_date =
		r->phase == RELAY_IS_LIVE && r->at.position == number_in(frame, "position");

	if (is_up_to_date)
		pass_on_with_view(s, frame_as_of("heartbeat", frame), frame);
	r->wants_hello = s->view.role != r->told.role || s->view.lost_for != r->told.lost_for ||
			 asker_view(r) != r->told.asker;
	move_on(s);
}

void relay_stream_take_hello(struct relay_stream *s, json_t *frame)
{
	struct relay_reading *r = &s->reading;

	/* NATS ignores a subscription's limit for subjects that come from another account. */
	nats_unsubscribe(s->nats, s->first_subscription + RELAY_HELLOS, 0);
	r->has_asked_for_hello = false;
	if (!frame)
		return;
	if (r->phase != RELAY_AWAITS_HELLO) {
		relay_stream_take_heartbeat(s, frame);
	} else if (check_frame(r, frame)) {
		r->is_unsure = false;
		begin_catching_up(s, frame);
		move_on(s);
	}
}

void relay_stream_take_changes(struct relay_stream *s, const struct nats_delivery *message)
{
	struct relay_reading *r = &s->reading;
	struct batch b;

	/* What comes before the hello is older than its position. */
	if (r->phase == RELAY_CLOSED || r->phase == RELAY_AWAITS_HELLO ||
	    !read_batch(message->data, &b) || b.log != r->at.log)
		return;
	bool is_new = b.to > r->head;

	r->head = MAX(r->head, b.to);
	r->is_unsure &= !is_new;
	if (b.lines && can_apply(r, &b))
		apply(r, &b);
	else if (b.lines && is_new && r->ahead.len < AHEAD_MAX)
		buffer_add(&r->ahead, message->data, strlen(message->data) + 1);
	move_on(s);
}

/* Counts the first miss in each round of requests. */
static void take_miss(struct relay_reading *r, int64_t now)
{
	if (r->has_missed)
		return;
	r->has_missed = true;
	r->ask_at = now + (MISS_PAUSE << MIN(r->misses, MISSES_MAX));
	if (++r->misses < MISSES_MAX || r->phase != RELAY_CATCHES_UP)
		return;
	/* If NATS has lost its store, a later hello names the state that was written again. */
	if (r->state->unread)
		relay_stream_await_hello(r);
	/* The log before a checkpoint was stored before it, so this batch is not late but gone. */
	else if (r->at.position < r->checkpoint)
		take_gap(r);
}

/*
 * Another client can have JetStream send any stored message to our inbox, so each is taken for what
 * it says of itself, and not as the answer to a request.
 */
void relay_stream_take_answer(struct relay_stream *s, const struct nats_delivery *message,
			      int64_t now)
{
	struct relay_reading *r = &s->reading;
	const char *sequence = message->headers ? strstr(message->headers, SEQUENCE_HEADER) : NULL;
	uint64_t head[2];
	const char *lines = read_head(message->data, head, ARRAY_LEN(head));
	struct batch b;

	if (r->phase == RELAY_CLOSED || r->phase == RELAY_AWAITS_HELLO)
		return;
	if (!sequence) {
		take_miss(r, now);
	} else if (read_batch(message->data, &b)) {
		if (b.lines && can_apply(r, &b)) {
			apply(r, &b);
			r->answered_at = now;
		}
	} else if (lines && head[0] == r->at.log && r->state &&
		   relay_state_take_part(r->state, head[1],
					 strtoull(sequence + strlen(SEQUENCE_HEADER), NULL, 10),
					 lines)) {
		r->has_progressed = true;
		r->answered_at = now;
		if (!r->has_missed)
			r->ask_at = r->state->asked ? now + relay_stream_answer_time(s) : 0;
	}
	move_on(s);
}

const char *relay_stream_problem(const struct relay_stream *s, int64_t now)
{
	const struct relay_reading *r = &s->reading;
	bool is_silent = *s->engine && now - s->heard_at > SILENT_TIME;

	if (r->problem)
		return r->problem;
	if (r->lines.failed)
		return "out of memory";
	/* A live stream lasts until its heartbeats are missed, as a node may be back by then. */
	if (r->phase != RELAY_IS_LIVE && nats_connection_has_failed(s->nats))
		return s->nats->failure.text;
	if (s->has_ended)
		return "its server has stopped";
	/* One that has subscribed keeps its patience, as heartbeats are late on a busy NATS too. */
	if (!r->subscribed_at && is_silent && !nats_connection_has_unread(s->nats))
		return "its server's heartbeats have stopped";
	return NULL;
}

const char *relay_stream_delay(const struct relay_stream *s, int64_t now)
{
	const struct relay_reading *r = &s->reading;

	/* Logging in has time limits of its own. */
	if (s->nats->phase != NATS_READY)
		return r->phase == RELAY_IS_LIVE ? "it does not answer" : NULL;
	if (nats_connection_has_unread(s->nats))
		return NULL;
	if (!*s->engine)
		return NATS_HAS_NO_ENGINE;
	if (r->phase != RELAY_IS_LIVE && now < MAX(r->subscribed_at, r->answered_at) + r->patience)
		return NULL;
	/* A stream that has just moved from a node that hung gets one more heartbeat. */
	if (r->phase == RELAY_IS_LIVE && now < r->subscribed_at + MOVING_TIME &&
	    now < s->heard_at + SILENT_TIME + 2 * MOVING_TIME)
		return NULL;
	if (r->phase == RELAY_IS_LIVE ? r->at.position < r->head : r->answered_at != 0)
		return "JetStream does not give the state or the changes";
	return "its server's heartbeats have stopped";
}

bool relay_stream_is_behind(const struct relay_stream *s)
{
	const struct relay_reading *r = &s->reading;

	return r->phase == RELAY_IS_LIVE &&
	       (r->at.position < r->head || r->is_unsure || s->nats->phase != NATS_READY);
}

/* Our ports may have come into view since they were looked at, but are seldom newly listed. */
struct server_view relay_stream_best_view(const struct relay_stream *s)
{
	struct server_view view = s->view;

	if (!s->knows_asker || view.asker != ASKER_NOT_LISTED)
		view.asker = ASKER_SEEN;
	return view;
}
