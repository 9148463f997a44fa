/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>
#include <sys/epoll.h>
#include <poll.h>
#include <errno.h>

#include "client/lib/servers.h"
#include "common/util/query.h"
#include "common/util/text.h"

#define BACKOFF_MIN (50 * MSEC)
#define BACKOFF_MAX (2 * SEC)
#define HELLO_TIME (3 * SEC)
/* How long a hello waits for a better one. */
#define CHOICE_TIME SEC
#define HEARTBEATS_MISSED 3
#define HEARTBEAT_USUAL (2 * SEC)
#define HEARTBEAT_MAX (3600 * SEC)
#define LINE_LEN_MAX (64 * KIB)
/* A program that has not called for this long is taken to be away at its own work. */
#define AWAY_TIME SEC
#define HURRY_TIME (250 * MSEC)
/* After so many new requests in a row, we ask for every port and need no more. */
#define RENEWALS_MAX 3

#define foreach_server(s, set) \
	for (struct server * (s) = (set)->all; (s) < (set)->all + (set)->options->server_count; \
	     (s)++)

#define foreach_member(s, set, g) \
	foreach_server(s, set) \
		if ((s)->group == (g))

void servers_init(struct servers *set, struct client_options *options, struct peers *peers,
		  int epoll_fd)
{
	*set = (struct servers){ .options = options, .peers = peers, .epoll_fd = epoll_fd };
	for (size_t i = 0; i < SERVERS_MAX; i++) {
		set->groups[i].session = (struct session){
			.options = options, .peers = peers, .subnet = &peers->grounds.subnets.all[i]
		};
		set->all[i].group = set->groups;
		set->all[i].origin = &options->servers[i];
		set->all[i].exchange.fd = -1;
		set->all[i].backoff =
			(struct backoff){ .shortest = BACKOFF_MIN, .longest = BACKOFF_MAX };
	}
	session_disconnect(&set->groups->session, false);
	peers->grounds.subnets.more_may_come = true;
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
	return s->state.has_said_hello;
}

static bool is_active(const struct server *s)
{
	return s == s->group->active;
}

/* A server that has said hello is not read any further until it is chosen. */
static bool is_being_read(const struct server *s)
{
	return is_open(s) && (is_active(s) || !has_said_hello(s));
}

static bool is_needless(const struct server *s)
{
	const struct server *active = s->group->active;

	return s->is_placed && active && sight_is_best(active->state.sight);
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
	s->state.has_said_hello = false;
	if (is_active(s)) {
		s->group->active = NULL;
		session_disconnect(&s->group->session, false);
	}
}

void servers_disown(struct servers *set)
{
	foreach_server(s, set) {
		s->polled = 0;
		hang_up(set, s);
	}
}

/* With jitter, so that a restarted server is not met by every client at once. */
static void retry_later(struct servers *set, struct server *s, int64_t now)
{
	if (is_active(s) && now - s->opened_at > BACKOFF_MAX)
		backoff_reset(&s->backoff);
	hang_up(set, s);
	s->retry_at = now + backoff_next_jittered(&s->backoff);
}

static void give_up(struct servers *set, struct server *s, int64_t now, const char *why)
{
	bool was_active = is_active(s), said_hello = has_said_hello(s);
	struct origin *origin = s->origin;

	/* It is no fault of a server's to hang up on a client that takes 5 s to ask. */
	s->is_hurried =
		s->was_kept_waiting && s->exchange.has_answered && !said_hello && !s->is_hurried;
	if (s->is_hurried || options_renew_token(set->options, &s->exchange)) {
		hang_up(set, s);
		s->retry_at = now;
		return;
	}
	text_copy(s->error, sizeof(s->error), why);
	s->failed_with = exchange_errno(&s->exchange);
	retry_later(set, s, now);
	/* A renewal that fails is an outage like any other. */
	if (s == s->group->last_active && !s->group->active)
		session_disconnect(&s->group->session, false);

	/* A name may have several addresses, of which one listens. */
	if (!said_hello && origin->count)
		origin->current = (origin->current + 1) % origin->count;
	if (!said_hello)
		origin_doubt(origin);
	if (!said_hello && origin->current != 0)
		s->retry_at = now;
	else
		s->failed = s->has_been_tried = true;
	if (!was_active)
		return;
	/* Every server gets a new chance before all are called lost. */
	foreach_member(each, set, s->group) {
		each->failed = false;
		if (each != s)
			each->retry_at = now;
	}
}

static void write_target(const struct servers *set, struct server *s, struct buffer *target)
{
	const struct client_options *options = set->options;
	const struct watchlist *watchlist = &set->peers->watchlist;
	const struct group *g = s->group;

	buffer_printf(target, "/v1/events?state=live");
	buffer_add(target, options->filters.data, options->filters.len);
	/* The program's own "after" and "since" say only where to begin. */
	if (*s->state.cursor)
		query_add(target, "after", s->state.cursor);
	else if (*options->after && !g->last_active)
		query_add(target, "after", options->after);
	else if (*options->since && !g->session.ever_synced)
		query_add(target, "since", options->since);
	if (g->renewals <= RENEWALS_MAX && watchlist_add_to_query(watchlist, &options->own, target))
		s->asked_revision = watchlist->revision;
	else
		s->asked_revision = EVERY_PEER;
}

/* Waits out the handshakes. A failure is left for the next read to find. */
static void hurry(struct exchange *x, int64_t deadline)
{
	while (!exchange_has_asked(x) && clock_mono() < deadline) {
		struct pollfd ready = { x->fd, exchange_wants_to_write(x) ? POLLOUT : POLLIN, 0 };

		poll(&ready, 1, poll_timeout(deadline));
		if (exchange_advance(x) < 0)
			return;
	}
}

static void dial(struct servers *set, struct server *s, int64_t now)
{
	struct buffer target = { 0 };

	origin_refresh(s->origin);
	write_target(set, s, &target);
	s->opened_at = now;
	s->deadline = now + HELLO_TIME;
	s->was_kept_waiting = false;
	set->has_progressed = true;
	if (target.failed)
		give_up(set, s, now, "out of memory");
	else if (options_open_exchange(set->options, &s->exchange, s->origin, target.data) < 0)
		give_up(set, s, now, s->exchange.error);
	else if (s->is_hurried)
		hurry(&s->exchange, now + HURRY_TIME);
	buffer_free(&target);
}

static size_t count_members(struct servers *set, const struct group *g)
{
	size_t count = 0;

	foreach_member(s, set, g)
		count++;
	return count;
}

/* There are as many groups as servers, so one is free if this server shares its own. */
static struct group *group_for(struct servers *set, const struct server *s,
			       const struct landmarks *marks)
{
	struct group *g;

	for (g = set->groups; g < set->groups + SERVERS_MAX; g++) {
		if (landmarks_meet(&g->landmarks, marks))
			return g;
	}
	if (!s->group->landmarks.count || count_members(set, s->group) == 1)
		return s->group;
	for (g = set->groups; count_members(set, g);)
		g++;
	session_disconnect(&g->session, false);
	return g;
}

/* A server too old to give landmarks stays where it is. */
static void place(struct servers *set, struct server *s, const json_t *list)
{
	struct landmarks marks = json_to_landmarks(list);
	struct group *before = s->group;

	s->is_placed |= !list || marks.count;
	if (!marks.count)
		return;
	s->group = group_for(set, s, &marks);
	s->group->landmarks = marks;
	if (count_members(set, before))
		return;
	session_abandon(&before->session);
	*before = (struct group){ .session = before->session };
}

/* Reads the hello, and leaves it there for when this server is chosen. */
static bool peek_at_hello(struct servers *set, struct server *s, size_t len, int64_t now)
{
	json_t *hello = json_loadb(s->exchange.body.data, len, 0, NULL);
	int64_t heartbeat_ms = json_get_number(hello, "heartbeat_ms");
	bool plausible = heartbeat_ms > 0 && heartbeat_ms < HEARTBEAT_MAX / MSEC;

	if (!strcmp(json_get_text(hello, "type"), "hello")) {
		s->state.has_said_hello = true;
		s->state.sight = json_to_sight(hello);
		s->has_been_tried = true;
		s->is_hurried = false;
		place(set, s, json_object_get(hello, "landmarks"));
	}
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

		if (!has_said_hello(s) && !peek_at_hello(set, s, len, now))
			return "it is not an ibherald server";
		if (!is_active(s))
			return NULL;
		*end = '\0';
		if (!session_take_line(&s->group->session, &s->state, body->data))
			return "it sent a line that is not JSON";
		buffer_consume(body, len);
	}
	if (body->len > LINE_LEN_MAX)
		return "it sent too long a line";
	return s->exchange.ended && s->exchange.status == 200 ? "it closed the connection" : NULL;
}

static void listen_to(struct servers *set, struct server *s, int64_t now)
{
	s->was_kept_waiting |= now - set->ran_at > AWAY_TIME && !exchange_has_asked(&s->exchange);
	int rc = exchange_advance(&s->exchange);

	/* Its time runs from our last move, however long the program was away before that. */
	if (rc > 0)
		s->deadline = now + (is_active(s) ? s->patience : HELLO_TIME);
	set->has_progressed |= rc != 0;
	/* What came whole before a failure is still good. */
	const char *problem = take_lines(set, s, now);

	if (!problem && rc < 0)
		problem = s->exchange.error;
	if (!problem && now >= s->deadline)
		problem = is_active(s) ? "its heartbeats have stopped" : "it does not answer";
	if (problem)
		give_up(set, s, now, problem);
}

static void adopt(struct servers *set, struct server *s, int64_t now)
{
	struct group *g = s->group;

	if (g->active)
		retry_later(set, g->active, now);
	session_connect(&g->session, s->asked_revision, g->last_active && g->last_active != s);
	g->active = g->last_active = s;
	s->deadline = now + s->patience;
	const char *problem = take_lines(set, s, now);

	if (problem)
		give_up(set, s, now, problem);
}

static void choose(struct servers *set, struct group *g, int64_t now)
{
	struct server *best = NULL;
	bool hellos_to_come = false;

	foreach_member(s, set, g) {
		if (is_open(s) && !has_said_hello(s))
			hellos_to_come = true;
		if (!has_said_hello(s) || is_active(s))
			continue;
		if (!best || sight_is_better(s->state.sight, best->state.sight))
			best = s;
	}
	if (!best)
		return;
	bool better_may_come =
		!sight_is_best(best->state.sight) && hellos_to_come && now < best->deadline;

	if (!g->active && better_may_come)
		return;
	if (!g->active || sight_is_better(best->state.sight, g->active->state.sight))
		adopt(set, best, now);
	if (!g->active)
		return;
	foreach_member(s, set, g) {
		if (!is_active(s) && is_open(s) && (has_said_hello(s) || is_needless(s)))
			retry_later(set, s, now);
	}
}

static void report_if_all_are_lost(struct servers *set, struct group *g)
{
	struct buffer text = { 0 };
	int error = EHOSTUNREACH;

	foreach_member(s, set, g) {
		if (has_said_hello(s) || !s->failed)
			return;
	}
	foreach_member(s, set, g) {
		buffer_printf(&text, "%s%s: %s",
			      text.len ? "; " : "no server can be reached: ", s->origin->label,
			      s->error);
		/* A refusal says more than an outage, as it will not mend by itself. */
		if (error != EACCES && s->failed_with != EHOSTUNREACH)
			error = s->failed_with;
	}
	if (text.data && !text.failed)
		text_clean(text.data, text.len + 1, text.data, text.len);
	session_lose(&g->session, error, text.data);
	buffer_free(&text);
}

/* Only a new hello can say which subnet a server has come to see. */
static bool needs_new_request(const struct servers *set, const struct group *g)
{
	bool may_be_elsewhere = set->options->server_count > 1 && !g->active->is_placed &&
				g->session.subnet->lists_all &&
				clock_mono() - g->active->opened_at > BACKOFF_MAX;

	return may_be_elsewhere || session_needs_new_request(&g->session);
}

/* The cursor covers the time between the two requests. */
static void renew_request(struct servers *set, struct group *g, int64_t now)
{
	struct server *active = g->active;

	g->renewals = now - g->renewed_at < MINUTE ? g->renewals + 1 : 1;
	g->renewed_at = now;
	foreach_member(s, set, g)
		s->failed = false;
	hang_up(set, active);
	session_disconnect(&g->session, true);
	active->retry_at = now;
}

/* Dials @s if that is due, has epoll watch it, and returns when it next needs us. */
static int64_t attend_to(struct servers *set, struct server *s, int64_t now)
{
	if (!is_open(s) && is_needless(s))
		return NEVER;
	if (!is_open(s) && now >= s->retry_at)
		dial(set, s, now);
	if (!is_open(s))
		return s->retry_at;
	uint32_t events = exchange_wants_to_write(&s->exchange) ? EPOLLIN | EPOLLOUT : EPOLLIN;

	poll_for(set, s, is_being_read(s) ? events : 0);
	return s->deadline;
}

static void note_who_is_to_come(struct servers *set)
{
	bool more_may_come = false;

	foreach_server(s, set)
		more_may_come |= !s->has_been_tried;
	if (set->peers->grounds.subnets.more_may_come && !more_may_come)
		watchlist_mark_all(&set->peers->watchlist);
	set->peers->grounds.subnets.more_may_come = more_may_come;
}

int64_t servers_run(struct servers *set)
{
	struct group *const end = set->groups + set->options->server_count;
	int64_t now = clock_mono(), due = NEVER;
	bool is_listing = false;

	set->has_progressed = false;
	foreach_server(s, set) {
		if (is_being_read(s))
			listen_to(set, s, now);
	}
	note_who_is_to_come(set);
	for (struct group *g = set->groups; g < end; g++) {
		choose(set, g, now);
		if (g->active && needs_new_request(set, g))
			renew_request(set, g, now);
		is_listing |= g->active && g->session.subnet->phase != SUBNET_LIVE;
	}
	foreach_server(s, set) {
		int64_t needs_us_at = attend_to(set, s, now);

		due = MIN(due, needs_us_at);
	}
	for (struct group *g = set->groups; g < end; g++) {
		if (count_members(set, g))
			report_if_all_are_lost(set, g);
	}
	note_who_is_to_come(set);
	if (!is_listing)
		peers_update(set->peers);
	set->ran_at = clock_mono();
	return due;
}
