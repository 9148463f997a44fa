/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The clients' connections and the limits on them. Each has one request and one answer. Output goes
 * straight to the socket, and only what the socket does not take is buffered. Only the main thread
 * uses connections.
 */
#ifndef IBHERALD_PLUGIN_SERVER_HTTP_CONN_H
#define IBHERALD_PLUGIN_SERVER_HTTP_CONN_H

#include <event2/event.h>
#include <sys/queue.h>

#include "common/util/index.h"
#include "plugin/server/settings.h"

#define CONNS_TICK (50 * MSEC)

struct conn;

struct conns {
	struct event_base *base;
	/* Gets the head of each request, which it may change. */
	void (*serve)(void *arg, struct conn *c, char *head);
	/* Answers a connection that is turned away before it has made a request. */
	void (*refuse)(struct conn *c, int status, const char *why);
	void *arg;

	const struct settings *settings;
	size_t limit;
	int64_t now; /* as of the last tick */
	TAILQ_HEAD(, conn) all;
	struct index sources;
	size_t count, being_refused;
	size_t memory; /* bytes that all connections hold in requests, filters and output */
	uint64_t refusals, stalls;
};

/* What writes a long answer, a part at a time. */
struct responder {
	void (*on_drained)(void *arg); /* the connection can take more */
	void (*on_tick)(void *arg); /* this comes a few times a second, and may be NULL */
	void (*release)(void *arg); /* the answer has ended or the connection is being closed */
	bool endless;
};

void conns_init(struct conns *set);
/* Closes the connections that @settings no longer let in. The old settings must still exist. */
void conns_configure(struct conns *set, const struct settings *settings, size_t limit);
void conns_accept(struct conns *set, int fd, const union address *from);
void conns_tick(struct conns *set);

/* Whether the settings let the client in. @token is NULL if it gave none. */
bool conn_authorise(struct conn *c, const char *token);
const struct settings *conn_settings(const struct conn *c);
void conn_set_responder(struct conn *c, const struct responder *responder, void *arg);
/* Whether the budget for all connections has so many bytes left. */
bool conn_can_afford(const struct conn *c, size_t bytes);

/* These two return false if they have closed the connection. */
bool conn_write(struct conn *c, const char *data, size_t len);
/* Sets how many @bytes the connection's responder holds, which count against the budget. */
bool conn_charge(struct conn *c, size_t bytes);

bool conn_has_output(const struct conn *c);
/* The time since the socket last accepted output. */
int64_t conn_idle_time(const struct conn *c);
/* Has on_drained() called in a later turn of the loop. */
void conn_ask_for_turn(struct conn *c);

/* Closes the connection once its output has been sent. */
void conn_finish(struct conn *c);
void conn_close(struct conn *c);
void conn_count_refusal(struct conn *c);
void conn_count_stall(struct conn *c);

#endif
