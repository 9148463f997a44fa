/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>
#include <sys/epoll.h>

#include "client/lib/servers.h"
#include "common/util/query.h"
#include "common/util/text.h"

#define BACKOFF_MIN (50 * MSEC)
#define BACKOFF_MAX (2 * SEC)
#define HELLO_TIME (3 * SEC)
/* How long a standby's hello waits for a master's. */
#define CHOICE_TIME SEC
#define HEARTBEATS_MISSED 3
#define HEARTBEAT_USUAL (2 * SEC)
#define HEARTBEAT_MAX (3600 * SEC)
#define LINE_LEN_MAX (64 * KIB)

#define foreach_server(s, set) \
	for (struct server * (s) = (set)->all; (s) < (set)->all + (set)->options->server_count; \
	     (s)++)

void servers_init(struct servers *set, struct client_options *options, struct session *session,
		  int epoll_fd)
{
	*set = (struct servers){ .options = options, .session = session, .epoll_fd = epoll_fd };
	for (size_t i = 0; i < SERVERS_MAX; i++) {
		set->all[i].origin = &options->servers[i];
		set->all[i].exchange.fd = -1;
		set->all[i].backoff =
			(struct backoff){ .shortest = BACKOFF_MIN, .longest = BACKOFF_MAX };
	}
}

void servers_free(struct servers *set)
{
	foreach_server(s, set)
		exchange_close(&s->exchange);
}

static bool is_open(const struct server *s)
{
	return s->exchange.fd >= 0;
}

static bool has_said_hello(const struct server *s)
{
	return s->state.rank != RANK_NOT_KNOWN;
}

/* A server that has said hello is not read any further until it is chosen. */
static bool is_being_read(const struct servers *set, const struct server *s)
{
	return is_open(s) && (s == set->active || !has_said_hello(s));
}

static bool follows_master(const struct servers *set)
{
	return set->active && set->active->state.rank == RANK_MASTER;
}

static void poll_for(struct servers *set, struct server *s, uint32_t events)
{
	struct epoll_event event = { .events = events };
	int operation = EPOLL_CTL_MOD;

	if (events == s->polled)
		return;
	if (!events)
		operation = EPOLL_CTL_DEL;
	else if (!s->polled)
		operation = EPOLL_CTL_ADD;
	epoll_ctl(set->epoll_fd, operation, s->exchange.fd, &event);
	s->polled = events;
}

static void hang_up(struct servers *set, struct server *s)
{
	poll_for(set, s, 0);
	exchange_close(&s->exchange);
	s->state.rank = RANK_NOT_KNOWN;
	if (set->active == s) {
		set->active = NULL;
		session_disconnect(set->session);
	}
}

/* With jitter, so that a restarted server is not met by every client at once. */
static void retry_later(struct servers *set, struct server *s, int64_t now)
{
	if (s == set->active && now - s->opened_at > BACKOFF_MAX)
		backoff_reset(&s->backoff);
	hang_up(set, s);
	s->retry_at = now + backoff_next_jittered(&s->backoff);
}

static void give_up(struct servers *set, struct server *s, int64_t now, const char *why)
{
	bool was_active = s == set->active, said_hello = has_said_hello(s);
	struct origin *origin = s->origin;

	text_copy(s->error, sizeof(s->error), why);
	retry_later(set, s, now);
	/* A name may have several addresses, of which one listens. */
	if (!said_hello)
		origin->current = (origin->current + 1) % origin->count;
	if (!said_hello && origin->current != 0)
		s->retry_at = now;
	else
		s->failed = true;
	if (!was_active)
		return;
	/* Every server gets a new chance before all are called lost. */
	foreach_server(each, set) {
		each->failed = false;
		if (each != s)
			each->retry_at = now;
	}
}

static void write_target(const struct servers *set, const struct server *s, struct buffer *target)
{
	const struct client_options *options = set->options;

	buffer_printf(target, "/v1/events?state=live");
	buffer_add(target, options->filters.data, options->filters.len);
	/* The program's own "after" and "since" say only where to begin. */
	if (*s->state.cursor)
		query_add(target, "after", s->state.cursor);
	else if (*options->after && !set->last_active)
		query_add(target, "after", options->after);
	else if (*options->since && !set->session->ever_synced)
		query_add(target, "since", options->since);
	watchlist_add_to_query(&set->session->watchlist, target);
}

static void dial(struct servers *set, struct server *s, int64_t now)
{
	const struct client_options *options = set->options;
	struct buffer target = { 0 };

	write_target(set, s, &target);
	s->asked_revision = set->session->watchlist.revision;
	s->opened_at = now;
	s->deadline = now + HELLO_TIME;
	if (target.failed)
		give_up(set, s, now, "out of memory");
	else if (exchange_open(&s->exchange, s->origin, options->tls, target.data, options->token) <
		 0)
		give_up(set, s, now, s->exchange.error);
	buffer_free(&target);
}

/* Reads the hello, and leaves it there for when this server is chosen. */
static bool peek_at_hello(struct server *s, size_t len, int64_t now)
{
	json_t *hello = json_loadb(s->exchange.body.data, len, 0, NULL);
	int64_t heartbeat_ms = json_get_number(hello, "heartbeat_ms");
	bool plausible = heartbeat_ms > 0 && heartbeat_ms < HEARTBEAT_MAX / MSEC;

	if (!strcmp(json_get_text(hello, "type"), "hello"))
		s->state.rank = rank_of_server(hello);
	s->patience = HEARTBEATS_MISSED * (plausible ? heartbeat_ms * MSEC : HEARTBEAT_USUAL);
	s->deadline = now + CHOICE_TIME;
	json_decref(hello);
	return has_said_hello(s);
}

/* Takes the whole lines that have come. Returns what is wrong, or NULL. */
static const char *take_lines(struct servers *set, struct server *s, int64_t now)
{
	struct buffer *body = &s->exchange.body;
	char *end;

	while (s->exchange.status == 200 && body->len &&
	       (end = memchr(body->data, '\n', body->len))) {
		size_t len = (size_t)(end + 1 - body->data);

		if (!has_said_hello(s) && !peek_at_hello(s, len, now))
			return "it is not an ibherald server";
		if (s != set->active)
			return NULL;
		*end = '\0';
		if (!session_take_line(set->session, &s->state, body->data))
			return "it sent a line that is not JSON";
		buffer_consume(body, len);
	}
	if (body->len > LINE_LEN_MAX)
		return "it sent too long a line";
	return s->exchange.ended && s->exchange.status == 200 ? "it closed the connection" : NULL;
}

static void listen_to(struct servers *set, struct server *s, int64_t now)
{
	int rc = exchange_advance(&s->exchange);

	if (rc > 0 && s == set->active)
		s->deadline = now + s->patience;
	/* What came whole before a failure is still good. */
	const char *problem = take_lines(set, s, now);

	if (!problem && rc < 0)
		problem = s->exchange.error;
	if (!problem && now >= s->deadline)
		problem = s == set->active ? "its heartbeats have stopped" : "it does not answer";
	if (problem)
		give_up(set, s, now, problem);
}

static void adopt(struct servers *set, struct server *s, int64_t now)
{
	if (set->active)
		retry_later(set, set->active, now);
	session_connect(set->session, s->asked_revision, set->last_active && set->last_active != s);
	set->active = set->last_active = s;
	s->deadline = now + s->patience;
	const char *problem = take_lines(set, s, now);

	if (problem)
		give_up(set, s, now, problem);
}

static void choose(struct servers *set, int64_t now)
{
	struct server *best = NULL;
	bool hellos_to_come = false;

	foreach_server(s, set) {
		if (is_open(s) && !has_said_hello(s))
			hellos_to_come = true;
		if (!has_said_hello(s) || s == set->active)
			continue;
		if (!best || s->state.rank > best->state.rank)
			best = s;
	}
	if (!best)
		return;
	bool master_may_come =
		best->state.rank != RANK_MASTER && hellos_to_come && now < best->deadline;

	if (!set->active && master_may_come)
		return;
	if (!set->active || best->state.rank > set->active->state.rank)
		adopt(set, best, now);
	if (!set->active)
		return;
	foreach_server(s, set) {
		bool passed_over = has_said_hello(s) || follows_master(set);

		if (s != set->active && is_open(s) && passed_over)
			retry_later(set, s, now);
	}
}

static void report_if_all_are_lost(struct servers *set)
{
	struct buffer text = { 0 };

	foreach_server(s, set) {
		if (has_said_hello(s) || !s->failed)
			return;
	}
	buffer_printf(&text, "no server can be reached: ");
	foreach_server(s, set)
		buffer_printf(&text, "%s%s: %s", s == set->all ? "" : "; ", s->origin->label,
			      s->error);
	if (!text.failed)
		text_clean(text.data, text.len + 1, text.data, text.len);
	session_lose(set->session, text.data);
	buffer_free(&text);
}

/* The cursor covers the time between the two requests. */
static void renew_request(struct servers *set, int64_t now)
{
	struct server *active = set->active;

	foreach_server(s, set)
		s->failed = false;
	hang_up(set, active);
	active->retry_at = now;
}

/* Dials @s if that is due, has epoll watch it, and returns when it next needs us. */
static int64_t attend_to(struct servers *set, struct server *s, int64_t now)
{
	if (!is_open(s) && follows_master(set))
		return NEVER;
	if (!is_open(s) && now >= s->retry_at)
		dial(set, s, now);
	if (!is_open(s))
		return s->retry_at;
	uint32_t events = exchange_wants_to_write(&s->exchange) ? EPOLLIN | EPOLLOUT : EPOLLIN;

	poll_for(set, s, is_being_read(set, s) ? events : 0);
	return s->deadline;
}

int64_t servers_run(struct servers *set)
{
	int64_t now = clock_mono(), due = NEVER;

	foreach_server(s, set) {
		if (is_being_read(set, s))
			listen_to(set, s, now);
	}
	choose(set, now);
	if (set->active && session_needs_new_request(set->session))
		renew_request(set, now);
	foreach_server(s, set) {
		int64_t needs_us_at = attend_to(set, s, now);

		due = MIN(due, needs_us_at);
	}
	report_if_all_are_lost(set);
	return due;
}
