/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/bus.h"
#include "client/lib/relay_requests.h"
#include "common/util/text.h"

/* All engines say hello equally often, so by one's third each other has said one. */
#define ROLL_CALL_HELLOS 3

enum { HEARTBEATS = 1, ROLL_CALL, FIRST_OF_STREAMS };

static struct relay_stream *add_stream(struct bus *bus)
{
	struct relay_stream *s =
		bus->count < ARRAY_LEN(bus->streams) ? calloc(1, sizeof(*s)) : NULL;

	if (!s)
		return NULL;
	s->nats = &bus->nats;
	s->first_subscription = FIRST_OF_STREAMS + (unsigned int)bus->count * RELAY_SUBSCRIPTIONS;
	bus->streams[bus->count++] = s;
	return s;
}

/* Returns the index of the stream for the engine in @subject, which is new if need be; or -1. */
static int find_engine(struct bus *bus, const char *subject)
{
	const char *first = strchr(subject, '.'), *last = strrchr(subject, '.');
	char engine[RELAY_ENGINE_LEN];

	if (first == last || (size_t)(last - first) > sizeof(engine))
		return -1;
	text_copy(engine, (size_t)(last - first), first + 1);
	for (size_t i = 0; i < bus->count; i++) {
		if (!strcmp(bus->streams[i]->engine, engine))
			return (int)i;
	}
	/* The name goes into requests as it is. */
	if (engine[strspn(engine, NATS_WORD_LETTERS ".")])
		return -1;
	if (*bus->streams[0]->engine &&
	    bus->count + bus->nats.options->server_count >= SERVERS_MAX) {
		bus->is_crowded = true;
		return -1;
	}
	struct relay_stream *s = *bus->streams[0]->engine ? add_stream(bus) : bus->streams[0];

	if (!s)
		return -1;
	text_copy(s->engine, sizeof(s->engine), engine);
	s->reading.has_progressed = true;
	return (int)bus->count - 1;
}

static void take_frame(struct bus *bus, const struct nats_delivery *message)
{
	int index = find_engine(bus, message->subject);

	nats_connection_note_engine(&bus->nats, bus->now);
	if (index < 0)
		return;
	struct relay_stream *s = bus->streams[index];

	if (message->subscription == ROLL_CALL && ++bus->hellos[index] == ROLL_CALL_HELLOS) {
		nats_unsubscribe(&bus->nats, ROLL_CALL, 0);
		bus->is_calling_roll = false;
	}
	if (message->subscription == ROLL_CALL && bus->hellos[index] > 1)
		return;
	json_t *frame = json_loadb(message->data, message->len, 0, NULL);
	bool is_current = frame && relay_stream_note_engine(s, frame, bus->now);

	if (message->subscription == s->first_subscription + RELAY_HELLOS)
		relay_stream_take_hello(s, is_current ? frame : NULL);
	else if (message->subscription == HEARTBEATS && is_current)
		relay_stream_take_heartbeat(s, frame);
	json_decref(frame);
}

static void deliver(void *arg, const struct nats_delivery *message)
{
	struct bus *bus = arg;
	size_t number = (size_t)message->subscription - FIRST_OF_STREAMS;
	size_t index = number / RELAY_SUBSCRIPTIONS, which = number % RELAY_SUBSCRIPTIONS;
	struct relay_stream *s = index < bus->count ? bus->streams[index] : NULL;

	if (s && which == RELAY_ANSWERS) {
		relay_stream_take_answer(s, message, bus->now);
		return;
	}
	/*
	 * A client that may only read can still have JetStream's answer sent to any subject. Such
	 * an answer has headers, and what an engine publishes has none.
	 */
	if (message->headers)
		return;
	if (s && which == RELAY_CHANGES) {
		nats_connection_note_engine(&bus->nats, bus->now);
		relay_stream_take_changes(s, message);
	} else {
		take_frame(bus, message);
	}
}

struct bus *bus_new(struct client_options *options, int epoll_fd)
{
	struct bus *bus = calloc(1, sizeof(*bus));

	if (!bus || !add_stream(bus)) {
		free(bus);
		return NULL;
	}
	bus->nats = (struct nats_connection){
		.options = options, .epoll_fd = epoll_fd, .deliver = deliver, .arg = bus
	};
	nats_connection_init(&bus->nats);
	bus->is_calling_roll = true;
	return bus;
}

void bus_free(struct bus *bus)
{
	if (!bus)
		return;
	for (size_t i = 0; i < bus->count; i++) {
		relay_stream_close(bus->streams[i]);
		free(bus->streams[i]);
	}
	nats_connection_close(&bus->nats);
	free(bus);
}

bool bus_read(struct bus *bus, int64_t now)
{
	bus->now = now;
	bool has_progressed = nats_connection_read(&bus->nats, now);

	/* The time that a stream has for its hello runs from the login. */
	for (size_t i = 0; bus->login != bus->nats.logins && i < bus->count; i++) {
		struct relay_reading *r = &bus->streams[i]->reading;

		r->has_progressed |= r->phase != RELAY_IS_LIVE;
	}
	return has_progressed;
}

static void subscribe_to_all(struct bus *bus, const char *kind, unsigned int subscription)
{
	const char *fabric = bus->nats.options->nats.fabric;
	char subject[256];

	snprintf(subject, sizeof(subject), RELAY_LIVE ".%s.*.%s", *fabric ? fabric : "*", kind);
	nats_subscribe(&bus->nats, subject, subscription);
}

int64_t bus_flush(struct bus *bus, int64_t now)
{
	int64_t due = NEVER;

	if (bus->login != bus->nats.logins) {
		bus->login = bus->nats.logins;
		subscribe_to_all(bus, "heartbeat", HEARTBEATS);
		if (bus->is_calling_roll)
			subscribe_to_all(bus, "hello", ROLL_CALL);
		memset(bus->hellos, 0, sizeof(bus->hellos));
	}
	for (size_t i = 0; i < bus->count; i++) {
		int64_t stream_due = relay_requests_send(bus->streams[i], now);

		due = MIN(due, stream_due);
	}
	int64_t nats_due = nats_connection_flush(&bus->nats, now);

	return MIN(due, nats_due);
}

bool bus_may_find_more(const struct bus *bus)
{
	for (size_t i = 0; bus->is_calling_roll && i < bus->count; i++) {
		if (bus->hellos[i])
			return bus->nats.phase == NATS_READY;
	}
	return false;
}

const char *bus_problem(const struct bus *bus, const struct relay_stream *stream, int64_t now)
{
	/* A host would pass for dead if its working ports were in a subnet that was left out. */
	if (bus->is_crowded)
		return "more than 16 servers are heard on it; name one fabric, as in nats://HOST/FABRIC";
	return relay_stream_problem(stream, now);
}

int bus_errno(const struct bus *bus)
{
	if (bus->is_crowded)
		return EBUSY;
	return nats_connection_has_failed(&bus->nats) ? bus->nats.failure.error : EHOSTUNREACH;
}
