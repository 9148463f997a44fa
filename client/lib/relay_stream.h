/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes of one engine's messages on NATS the lines that its /v1/events would send: a hello, a
 * replay or a gap, the state, synced, and then changes and heartbeats. A batch that does not arrive
 * is fetched from JetStream, so the stream stays open while we move to another NATS node.
 */
#ifndef IBHERALD_CLIENT_LIB_RELAY_STREAM_H
#define IBHERALD_CLIENT_LIB_RELAY_STREAM_H

#include "client/lib/nats_connection.h"
#include "client/lib/relay_state.h"

#define RELAY_ENGINE_LEN 128
#define RELAY_INBOX_LEN 64

/* A stream's subscriptions have these numbers, after its first. */
enum relay_subscription { RELAY_HELLOS, RELAY_CHANGES, RELAY_ANSWERS, RELAY_SUBSCRIPTIONS };

enum relay_phase { RELAY_CLOSED, RELAY_AWAITS_HELLO, RELAY_CATCHES_UP, RELAY_IS_LIVE };

struct relay_place {
	uint64_t log, position;
};

/* What lasts from relay_stream_open() to relay_stream_close(). */
struct relay_reading {
	enum relay_phase phase;
	struct buffer lines; /* for the caller to consume */
	bool has_progressed; /* the caller clears it */
	const char *problem; /* why the stream cannot go on, or NULL */
	struct relay_choice choice;
	char after[CURSOR_LEN];

	struct relay_place at;
	uint64_t head; /* the latest position that the engine is known to have reached */
	struct buffer ahead; /* batches from beyond a hole, each followed by a NUL */
	struct port_table own_ports;
	struct server_view told; /* in the last hello or heartbeat that was passed on */

	unsigned int login; /* the one in which it has subscribed */
	int64_t subscribed_at;
	char inbox[RELAY_INBOX_LEN]; /* empty until it has had to ask JetStream */
	bool wants_hello, has_asked_for_hello;
	unsigned int hellos_passed; /* for a newer checkpoint */
	bool is_unsure; /* it has not heard the engine's position since it subscribed */
	int64_t ask_at; /* until then it waits for JetStream's answers, or pauses */
	bool has_asked_for_batch;
	int64_t patience; /* how long it may be without such an answer before it is live */
	bool has_missed; /* in this round of requests */
	int64_t answered_at; /* when its first hello came, or JetStream last got it further */
	unsigned int
		misses; /* rounds of requests in a row in which JetStream has lacked a message */

	/* While it catches up. */
	json_t *hello;
	struct relay_state *state;
	uint64_t checkpoint, replay_from;
	bool has_gap;
	struct buffer replay;
};

struct relay_stream {
	/* Its owner sets these. */
	struct nats_connection *nats;
	unsigned int first_subscription;
	char engine[RELAY_ENGINE_LEN]; /* "FABRIC.ENGINE", or empty until one is heard */

	int64_t heard_at;
	struct relay_place latest; /* in a hello or a heartbeat */
	bool has_ended; /* it has said so */
	struct server_view view; /* as it was last heard; its asker is as it was last found */
	bool knows_asker;
	unsigned int timeouts; /* of its requests, since the stream was last up to date */
	struct relay_place resume; /* up to here the session has had every event */
	struct relay_reading reading;
};

/* @after is the id of the last event that the session has had, or empty if it wants no replay. */
void relay_stream_open(struct relay_stream *s, const struct watchlist *watchlist,
		       const char *after);
void relay_stream_close(struct relay_stream *s);
/* Drops what a stream that is not live has fetched, and begins again with the next hello. */
void relay_stream_await_hello(struct relay_reading *r);
/* How long JetStream may take to answer. */
int64_t relay_stream_answer_time(const struct relay_stream *s);

/* Takes a hello or a heartbeat, also while the stream is closed. Returns false if it is old. */
bool relay_stream_note_engine(struct relay_stream *s, const json_t *frame, int64_t now);
void relay_stream_take_heartbeat(struct relay_stream *s, const json_t *frame);
/* With NULL for a hello that is of no use, it asks for another. */
void relay_stream_take_hello(struct relay_stream *s, json_t *frame);
void relay_stream_take_changes(struct relay_stream *s, const struct nats_delivery *message);
void relay_stream_take_answer(struct relay_stream *s, const struct nats_delivery *message,
			      int64_t now);

/* Returns why the open stream has failed, or NULL. */
const char *relay_stream_problem(const struct relay_stream *s, int64_t now);
/* Returns what has held up a stream that is past its deadline, or NULL if it is too soon to say. */
const char *relay_stream_delay(const struct relay_stream *s, int64_t now);
/* Whether changes are known to be on their way, or may have been missed. */
bool relay_stream_is_behind(const struct relay_stream *s);
/* The best view that the engine's hello could turn out to have. */
struct server_view relay_stream_best_view(const struct relay_stream *s);

#endif
