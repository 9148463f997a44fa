/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "client/lib/relay_requests.h"

#define DIRECT_GET "$JS.API.DIRECT.GET." RELAY_STREAM
#define SUBJECT_LEN 256

static void subscribe(struct relay_stream *s, const char *kind, enum relay_subscription which)
{
	char subject[SUBJECT_LEN];

	snprintf(subject, sizeof(subject), RELAY_LIVE ".%s.%s", s->engine, kind);
	nats_subscribe(s->nats, subject, s->first_subscription + which);
}

/*
 * Subscriptions reach the engine's node in order. So all changes after the hello that we ask for
 * here will come. When a node dies all its clients come at once, so a stream that has begun asks
 * for as little as it can, and the next heartbeat shows whether it has missed any.
 */
static void keep_subscribed(struct relay_stream *s)
{
	struct relay_reading *r = &s->reading;

	if (r->login != s->nats->logins) {
		*r->inbox = '\0';
		r->login = s->nats->logins;
		r->subscribed_at = clock_mono();
		subscribe(s, "changes", RELAY_CHANGES);
		/* A hello from before the connection was lost may be long out of date. */
		if (r->phase != RELAY_IS_LIVE)
			relay_stream_await_hello(r);
		r->is_unsure = true;
		r->has_asked_for_hello = false;
		r->ask_at = 0;
	}
	bool is_of_use = r->phase == RELAY_AWAITS_HELLO ||
			 (r->phase == RELAY_IS_LIVE && r->at.position >= r->head);

	if (!r->wants_hello || r->has_asked_for_hello || !is_of_use)
		return;
	subscribe(s, "hello", RELAY_HELLOS);
	nats_unsubscribe(s->nats, s->first_subscription + RELAY_HELLOS, 1);
	r->has_asked_for_hello = true;
}

static void request(struct relay_stream *s, const char *text)
{
	struct relay_reading *r = &s->reading;

	if (!*r->inbox) {
		uint64_t random;

		/* Two clients that shared an inbox would only pass over each other's answers. */
		if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
			random = hash_mix((uint64_t)clock_wall());
		snprintf(r->inbox, sizeof(r->inbox), "_INBOX.%016" PRIx64, random);
		nats_subscribe(s->nats, r->inbox, s->first_subscription + RELAY_ANSWERS);
	}
	nats_request(s->nats, DIRECT_GET, r->inbox, text);
}

/* Returns whether it has asked for anything. */
static bool ask_jetstream(struct relay_stream *s)
{
	struct relay_reading *r = &s->reading;
	char text[2 * SUBJECT_LEN];
	bool has_asked = false;

	for (uint64_t sequence; r->state && (sequence = relay_state_next_part(r->state));) {
		snprintf(text, sizeof(text), "{\"seq\":%" PRIu64 "}", sequence);
		request(s, text);
		has_asked = true;
	}
	if ((r->state && r->state->unread) || r->has_asked_for_batch)
		return has_asked;
	snprintf(text, sizeof(text),
		 "{\"last_by_subj\":\"" RELAY_STREAM ".%s.log.%" PRIu64 ".%" PRIu64 "\"}",
		 s->engine, r->at.log, r->at.position);
	request(s, text);
	r->has_asked_for_batch = true;
	return true;
}

int64_t relay_requests_send(struct relay_stream *s, int64_t now)
{
	struct relay_reading *r = &s->reading;

	if (r->phase == RELAY_CLOSED || s->nats->phase != NATS_READY || !*s->engine ||
	    relay_stream_problem(s, now))
		return NEVER;
	keep_subscribed(s);
	if (r->phase == RELAY_AWAITS_HELLO ||
	    (r->phase == RELAY_IS_LIVE && r->at.position >= r->head)) {
		if (r->phase == RELAY_IS_LIVE)
			s->timeouts = 0;
		return NEVER;
	}
	if (now >= r->ask_at && !nats_connection_has_unread(s->nats)) {
		s->timeouts += r->ask_at && !r->has_missed;
		r->has_asked_for_batch = r->has_missed = false;
		if (r->state)
			relay_state_forget_requests(r->state);
	}
	if (ask_jetstream(s) && !r->has_missed)
		r->ask_at = now + relay_stream_answer_time(s);
	return r->ask_at;
}
