/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows one server, the "active" one. While that is not a master, the others
 * are asked for their hello from time to time, and a better one takes over.
 */
#include <string.h>
#include <sys/epoll.h>

#include "client/lib/private.h"
#include "common/util/text.h"

#define RANK_MASTER 3
#define BACKOFF_MIN (50 * MSEC)
#define BACKOFF_MAX (2 * SEC)
#define HELLO_TIME (3 * SEC)
/* How long a standby's hello waits for a master's. */
#define CHOICE_TIME SEC
#define HEARTBEATS_MISSED 3
#define LINE_LEN_MAX (64 * KIB)

int role_rank(const char *role)
{
	return !strcmp(role, "master") ? RANK_MASTER : !strcmp(role, "standby") ? 2 : 1;
}

static void poll_for(struct ibherald *h, struct server *s, uint32_t events)
{
	struct epoll_event event = { .events = events };

	if (events != s->polled)
		epoll_ctl(h->fd,
			  !events   ? EPOLL_CTL_DEL :
			  s->polled ? EPOLL_CTL_MOD :
				      EPOLL_CTL_ADD,
			  s->link.fd, &event);
	s->polled = events;
}

static void hang_up(struct ibherald *h, struct server *s)
{
	poll_for(h, s, 0);
	link_close(&s->link);
	s->rank = 0;
	if (h->active == s) {
		h->active = NULL;
		h->synced = false;
	}
}

/* With jitter, so that a restarted server is not met by every client at once. */
static void retry_later(struct ibherald *h, struct server *s, int64_t now)
{
	if (s == h->active && now - s->opened_at > BACKOFF_MAX)
		s->backoff = 0;
	hang_up(h, s);
	s->backoff = MIN(MAX(2 * s->backoff, BACKOFF_MIN), BACKOFF_MAX);
	s->retry_at =
		now + s->backoff / 2 +
		(int64_t)(hash_mix((uint64_t)now ^ (uintptr_t)s) % (uint64_t)(s->backoff / 2));
}

static void give_up(struct ibherald *h, struct server *s, int64_t now, const char *why)
{
	bool was_active = s == h->active, greeted = s->rank;

	if (why)
		text_copy(s->link.error, sizeof(s->link.error), why);
	text_copy(s->error, sizeof(s->error), s->link.error);
	retry_later(h, s, now);
	/* A name may have several addresses, of which one listens. */
	if (!greeted && ++s->origin.current % s->origin.count)
		s->retry_at = now;
	else
		s->failed = true;
	/* Every server gets a new chance before all are called lost. */
	for (size_t i = 0; was_active && i < h->server_count; i++) {
		h->servers[i].failed = false;
		if (&h->servers[i] != s)
			h->servers[i].retry_at = now;
	}
}

static void dial(struct ibherald *h, struct server *s, int64_t now)
{
	const char *cursor = *s->cursor ? s->cursor : h->previous ? "" : h->after;
	struct buffer target = { 0 };

	buffer_printf(&target, "/v1/events?state=live%s", h->query.len ? h->query.data : "");
	if (*cursor)
		query_add(&target, "after", cursor);
	else if (*h->since)
		query_add(&target, "since", h->since);
	peers_add_to_query(h, &target);
	s->revision = h->revision;
	s->opened_at = now;
	s->deadline = now + HELLO_TIME;
	if (target.failed)
		give_up(h, s, now, "out of memory");
	else if (link_open(&s->link, &s->origin, h->tls, target.data, h->token) < 0)
		give_up(h, s, now, NULL);
	buffer_free(&target);
}

/* Reads the hello, and leaves it there for when this server is chosen. */
static bool read_hello(struct server *s, size_t len, int64_t now)
{
	json_t *hello = json_loadb(s->link.body.data, len, 0, NULL);
	int64_t heartbeat = json_get_number(hello, "heartbeat_ms");

	if (!strcmp(json_get_text(hello, "type"), "hello"))
		s->rank = role_rank(json_get_text(hello, "role"));
	s->patience = HEARTBEATS_MISSED *
		      (heartbeat > 0 && heartbeat < 3600000 ? heartbeat * MSEC : 2 * SEC);
	s->deadline = now + CHOICE_TIME;
	json_decref(hello);
	return s->rank;
}

static void take_lines(struct ibherald *h, struct server *s, int64_t now)
{
	struct buffer *body = &s->link.body;
	const char *problem = NULL;
	char *end;

	while (!problem && body->len && s->link.status == 200 &&
	       (end = memchr(body->data, '\n', body->len))) {
		size_t len = (size_t)(end + 1 - body->data);

		if (!s->rank && !read_hello(s, len, now))
			problem = "it is not an ibherald server";
		if (s != h->active)
			break;
		*end = '\0';
		if (!frame_take(h, body->data))
			problem = "it sent a line that is not JSON";
		buffer_consume(body, len);
	}
	if (!problem && (s == h->active || !s->rank))
		problem = body->len > LINE_LEN_MAX ? "it sent too long a line" :
			  s->link.ended		   ? "it closed the connection" :
						     NULL;
	if (problem)
		give_up(h, s, now, problem);
}

static void listen_to(struct ibherald *h, struct server *s, int64_t now)
{
	int rc = link_advance(&s->link);

	if (rc > 0 && s == h->active)
		s->deadline = now + s->patience;
	/* What came whole before a failure is still good. */
	take_lines(h, s, now);
	if (s->link.fd < 0)
		return;
	if (rc < 0)
		give_up(h, s, now, NULL);
	else if (now >= s->deadline)
		give_up(h, s, now,
			s == h->active ? "its heartbeats have stopped" : "it does not answer");
}

static void adopt(struct ibherald *h, struct server *s, int64_t now)
{
	if (h->active)
		retry_later(h, h->active, now);
	h->active = s;
	h->lost = h->gap_told = false;
	h->sync++;
	s->deadline = now + s->patience;
	take_lines(h, s, now);
}

static void choose(struct ibherald *h, int64_t now)
{
	struct server *best = NULL;
	bool undecided = false;

	for (size_t i = 0; i < h->server_count; i++) {
		struct server *s = &h->servers[i];

		undecided |= s->link.fd >= 0 && !s->rank;
		if (s->rank && s != h->active && (!best || s->rank > best->rank))
			best = s;
	}
	if (!best || (!h->active && best->rank < RANK_MASTER && undecided && now < best->deadline))
		return;
	if (!h->active || best->rank > h->active->rank)
		adopt(h, best, now);
	for (size_t i = 0; h->active && i < h->server_count; i++) {
		struct server *s = &h->servers[i];

		if (s != h->active && s->link.fd >= 0 &&
		    (s->rank || h->active->rank == RANK_MASTER))
			retry_later(h, s, now);
	}
}

static void report_loss(struct ibherald *h)
{
	struct buffer text = { 0 };

	for (size_t i = 0; i < h->server_count; i++) {
		if (h->active || h->servers[i].rank || !h->servers[i].failed)
			return;
	}
	if (!h->lost) {
		for (size_t i = 0; i < h->server_count; i++)
			buffer_printf(&text, "%s%s: %s",
				      i ? "; " : "no server can be reached: ", h->servers[i].label,
				      h->servers[i].error);
		if (!text.failed)
			text_clean(text.data, text.len + 1, text.data, text.len);
		client_queue(h, IBHERALD_LOST,
			     json_pack("{ss so ss}", "type", "servers.lost", "time",
				       json_time(clock_wall()), "text", text.data),
			     NULL);
		buffer_free(&text);
	}
	h->lost = true;
	peers_report(h);
}

static bool wanted(const struct ibherald *h, const struct server *s)
{
	return s->link.fd < 0 && (!h->active || h->active->rank < RANK_MASTER);
}

int64_t servers_run(struct ibherald *h)
{
	int64_t now = clock_mono(), due = NEVER;

	for (size_t i = 0; i < h->server_count; i++) {
		struct server *s = &h->servers[i];

		if (s->link.fd >= 0 && (s == h->active || !s->rank))
			listen_to(h, s, now);
	}
	choose(h, now);
	/* New peers need a new request. The cursor covers the time in between. */
	if (h->synced && h->active->revision != h->revision) {
		struct server *s = h->active;

		for (size_t i = 0; i < h->server_count; i++)
			h->servers[i].failed = false;
		hang_up(h, s);
		s->retry_at = now;
	}
	for (size_t i = 0; i < h->server_count; i++) {
		struct server *s = &h->servers[i];

		if (wanted(h, s) && now >= s->retry_at)
			dial(h, s, now);
		if (s->link.fd >= 0) {
			poll_for(h, s,
				 s->rank && s != h->active ?
					 0 :
					 EPOLLIN | (link_wants_to_write(&s->link) ? EPOLLOUT : 0));
			due = MIN(due, s->deadline);
		} else if (wanted(h, s)) {
			due = MIN(due, s->retry_at);
		}
	}
	report_loss(h);
	return due;
}
