/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <poll.h>
#include <string.h>

#include "client/lib/servers.h"
#include "common/util/query.h"
#include "common/util/text.h"

#define BACKOFF_MIN (50 * MSEC)
#define BACKOFF_MAX (2 * SEC)
#define HELLO_TIME (3 * SEC)
/* How long a server that has said hello waits for one with a better view before it is chosen. */
#define CHOICE_TIME SEC
#define RECHECK_TIME (100 * MSEC)
#define HEARTBEATS_MISSED 3
#define HEARTBEAT_DEFAULT (2 * SEC)
#define HEARTBEAT_MAX (3600 * SEC)
#define LINE_LEN_MAX (64 * KIB)
/* After this many renewals in a row, we ask for every port, so that new peers need no renewal. */
#define RENEWALS_MAX 3

#define foreach_server(s, set) \
	for (struct server * (s) = (set)->all; (s) < (set)->all + (set)->count; (s)++)

#define foreach_member(s, set, g) \
	foreach_server(s, set) \
		if ((s)->group == (g))

void servers_init(struct servers *set, struct client_options *options, struct peers *peers,
		  int epoll_fd)
{
	*set = (struct servers){ .options = options, .peers = peers, .epoll_fd = epoll_fd };
	for (size_t i = 0; i < SERVERS_MAX; i++) {
		set->groups[i].session =
			(struct session){ .options = options,
					  .peers = peers,
					  .subnet = &peers->evidence.subnets.all[i] };
		set->all[i].group = set->groups;
		set->all[i].exchange.connection.fd = -1;
		set->all[i].backoff =
			(struct backoff){ .shortest = BACKOFF_MIN, .longest = BACKOFF_MAX };
	}
	session_disconnect(&set->groups->session, false);
	peers->evidence.subnets.more_may_come = true;
}

void servers_free(struct servers *set)
{
	foreach_server(s, set)
		exchange_close(&s->exchange);
	bus_free(set->bus);
}

/* The program may add servers at any time, and the bus may hear of an engine. */
static void add_new_servers(struct servers *set)
{
	while (set->count < SERVERS_MAX &&
	       set->count - set->relayed_count < set->options->server_count) {
		set->all[set->count].address =
			&set->options->servers[set->count - set->relayed_count];
		set->count++;
	}
	while (set->count < SERVERS_MAX && set->bus && set->relayed_count < set->bus->count)
		set->all[set->count++].relayed = set->bus->streams[set->relayed_count++];
	if (set->bus && set->count < set->bus->count + set->options->server_count)
		set->bus->is_crowded = true;
}

static bool is_open(const struct server *s)
{
	return s->relayed ? s->relayed->reading.phase != RELAY_CLOSED :
			    s->exchange.connection.fd >= 0;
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

/* On the bus every engine's heartbeats are heard, so only one that may be better is asked. */
static bool is_needless(const struct server *s)
{
	const struct server *active = s->group->active;

	if (!s->has_subnet || !active)
		return false;
	return server_view_is_best(active->state.view) ||
	       (s->relayed &&
		!server_view_is_better(relay_stream_best_view(s->relayed), active->state.view));
}

static void disconnect(struct servers *set, struct server *s)
{
	connection_poll(&s->exchange.connection, set->epoll_fd, 0);
	exchange_close(&s->exchange);
	if (s->relayed)
		relay_stream_close(s->relayed);
	s->state.has_said_hello = false;
	if (is_active(s)) {
		s->group->active = NULL;
		session_disconnect(&s->group->session, false);
	}
}

void servers_disown(struct servers *set)
{
	if (set->bus)
		nats_connection_close(&set->bus->nats);
	foreach_server(s, set) {
		s->exchange.connection.polled = 0;
		disconnect(set, s);
	}
}

/* The pause has jitter, so that not all clients reconnect to a restarted server at once. */
static void retry_later(struct servers *set, struct server *s, int64_t now)
{
	if (is_active(s) && now - s->opened_at > BACKOFF_MAX)
		backoff_reset(&s->backoff);
	disconnect(set, s);
	s->retry_at = now + backoff_next_jittered(&s->backoff);
}

/* A name may have several addresses, and the server may listen on only one of them. */
static bool move_to_untried_address(struct server_address *address)
{
	if (address->count)
		address->current = (address->current + 1) % address->count;
	server_address_start_lookup(address);
	return address->current != 0;
}

static void handle_failure(struct servers *set, struct server *s, int64_t now, const char *why)
{
	bool was_active = is_active(s), said_hello = has_said_hello(s);

	/*
	 * A server closes a connection that brings no request within 5 s. If the program's own
	 * delay caused that, the server has not failed, and we try again at once.
	 */
	s->sends_at_once = s->was_delayed && s->exchange.connection.has_answered && !said_hello &&
			   !s->sends_at_once;
	if (s->sends_at_once || (s->exchange.status == 401 && options_renew_token(set->options))) {
		disconnect(set, s);
		s->retry_at = now;
		return;
	}
	text_copy(s->error, sizeof(s->error), why);
	s->failed_with = s->relayed ? bus_errno(set->bus) : exchange_errno(&s->exchange);
	retry_later(set, s, now);
	/* If a renewed request fails, the subnet is without a server as after any other failure. */
	if (s == s->group->last_active && !s->group->active)
		session_disconnect(&s->group->session, false);

	if (!said_hello && s->address && move_to_untried_address(s->address))
		s->retry_at = now;
	else
		s->failed = s->has_been_tried = true;
	if (!was_active)
		return;
	/* Each server of the subnet is tried again before the program is told that all are lost. */
	foreach_member(each, set, s->group) {
		each->failed = false;
		if (each != s)
			each->retry_at = now;
	}
}

/*
 * Returns the id after which the stream is to begin, or "". The program's own "after" and "since"
 * say only where to begin the first.
 */
static const char *start_cursor(const struct servers *set, const struct server *s)
{
	return *s->state.cursor || s->group->last_active ? s->state.cursor : set->options->after;
}

static const char *start_time(const struct servers *set, const struct server *s)
{
	return *start_cursor(set, s) || s->group->session.ever_synced ? "" : set->options->since;
}

static void write_target(const struct servers *set, struct server *s, struct buffer *target)
{
	const struct client_options *options = set->options;
	const struct watchlist *watchlist = &set->peers->watchlist;
	const struct group *g = s->group;

	buffer_printf(target, "/v1/events?state=live");
	buffer_add(target, options->filters.data, options->filters.len);
	if (*start_cursor(set, s))
		query_add(target, "after", start_cursor(set, s));
	if (*start_time(set, s))
		query_add(target, "since", start_time(set, s));
	if (g->renewals <= RENEWALS_MAX && watchlist_add_to_query(watchlist, &options->own, target))
		s->asked_revision = watchlist->revision;
	else
		s->asked_revision = EVERY_PEER;
}

/*
 * Blocks until the request is sent, or until @deadline. A failure is left for the next read to
 * find.
 */
static void send_request_now(struct exchange *x, int64_t deadline)
{
	while (!connection_has_sent_all(&x->connection) && clock_mono() < deadline) {
		struct pollfd ready = { x->connection.fd, connection_events(&x->connection), 0 };

		poll(&ready, 1, poll_timeout(deadline));
		if (exchange_advance(x) < 0)
			return;
	}
}

static void open_request(struct servers *set, struct server *s, int64_t now)
{
	struct buffer target = { 0 };

	server_address_refresh(s->address);
	write_target(set, s, &target);
	s->was_delayed = false;
	if (target.failed)
		handle_failure(set, s, now, "out of memory");
	else if (options_open_exchange(set->options, &s->exchange, s->address, target.data) < 0)
		handle_failure(set, s, now, s->exchange.connection.error);
	else if (s->sends_at_once)
		send_request_now(&s->exchange, now + BLOCKING_SEND_TIME);
	buffer_free(&target);
}

/* The relay cannot replay from a time. As no event has a time for its id, that gives a gap. */
static void open_relayed(struct servers *set, struct server *s)
{
	const struct watchlist *watchlist = &set->peers->watchlist;
	const char *after = start_cursor(set, s);

	relay_stream_open(s->relayed, watchlist, *after ? after : start_time(set, s));
	/* Even a stream of every port is renewed for a new peer, as it then needs far less. */
	s->asked_revision = watchlist->revision;
}

static void open_stream(struct servers *set, struct server *s, int64_t now)
{
	s->opened_at = now;
	s->deadline = now + HELLO_TIME;
	set->has_progressed = true;
	if (s->relayed)
		open_relayed(set, s);
	else
		open_request(set, s, now);
}

static size_t count_members(struct servers *set, const struct group *g)
{
	size_t count = 0;

	foreach_member(s, set, g)
		count++;
	return count;
}

/* There are as many groups as servers, so a group is free whenever @s shares its group. */
static struct group *group_for(struct servers *set, const struct server *s,
			       const struct subnet_id *id)
{
	struct group *g;

	for (g = set->groups; g < set->groups + SERVERS_MAX; g++) {
		if (subnet_id_overlaps(&g->subnet_id, id))
			return g;
	}
	if (!s->group->subnet_id.count || count_members(set, s->group) == 1)
		return s->group;
	for (g = set->groups; count_members(set, g);)
		g++;
	session_disconnect(&g->session, false);
	return g;
}

/*
 * Moves @s to the group of its subnet, which the GUIDs in @list identify. A server that has not
 * read the fabric yet lists none, and stays in its group.
 */
static void assign_group(struct servers *set, struct server *s, const json_t *list)
{
	struct subnet_id id = json_to_subnet_id(list);
	struct group *before = s->group;

	if (!id.count)
		return;
	s->has_subnet = true;
	s->group = group_for(set, s, &id);
	s->group->subnet_id = id;
	if (count_members(set, before))
		return;
	session_abandon(&before->session);
	*before = (struct group){ .session = before->session };
}

static struct buffer *lines_of(struct server *s)
{
	return s->relayed ? &s->relayed->reading.lines : &s->exchange.body;
}

/* Parses the hello, and leaves it in the buffer for the session to read if @s is chosen. */
static bool peek_at_hello(struct servers *set, struct server *s, size_t len, int64_t now)
{
	json_t *hello = json_loadb(lines_of(s)->data, len, 0, NULL);
	int64_t heartbeat_ms = json_get_number(hello, "heartbeat_ms");
	bool plausible = heartbeat_ms > 0 && heartbeat_ms < HEARTBEAT_MAX / MSEC;

	if (!strcmp(json_get_text(hello, "type"), "hello")) {
		s->state.has_said_hello = true;
		s->state.view = json_to_server_view(hello);
		s->has_been_tried = true;
		s->sends_at_once = false;
		assign_group(set, s, json_object_get(hello, "landmarks"));
	}
	s->quiet_limit = HEARTBEATS_MISSED * (plausible ? heartbeat_ms * MSEC : HEARTBEAT_DEFAULT);
	s->deadline = now + CHOICE_TIME;
	json_decref(hello);
	return has_said_hello(s);
}

/* Takes the complete lines that have arrived. Returns an error message, or NULL. */
static const char *take_lines(struct servers *set, struct server *s, int64_t now)
{
	struct buffer *body = lines_of(s);
	bool is_stream = s->relayed ? !body->failed : s->exchange.status == 200;
	char *end;

	while (is_stream && body->len && (end = memchr(body->data, '\n', body->len))) {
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

/* Returns 1 after progress, 0 without, or -1 with the cause in *@problem. */
static int advance(struct servers *set, struct server *s, int64_t now, const char **problem)
{
	struct connection *c = &s->exchange.connection;

	if (s->relayed) {
		bool has_progressed = s->relayed->reading.has_progressed;

		s->relayed->reading.has_progressed = false;
		*problem = bus_problem(set->bus, s->relayed, now);
		return *problem ? -1 : has_progressed;
	}
	s->was_delayed |= now - set->ran_at > BUSY_TIME && !connection_has_sent_all(c);
	*problem = c->error;
	return exchange_advance(&s->exchange);
}

/* Returns why @s has passed its deadline, or NULL if it is to have more time. */
static const char *explain_silence(const struct server *s, int64_t now)
{
	if (s->relayed)
		return relay_stream_delay(s->relayed, now);
	return is_active(s) ? "its heartbeats have stopped" : "it does not answer";
}

static void read_from(struct servers *set, struct server *s, int64_t now)
{
	const char *failure;
	int rc = advance(set, s, now, &failure);

	/* The timeout runs from the last progress, however long the program was busy before it. */
	if (rc > 0)
		s->deadline = now + (is_active(s) ? s->quiet_limit : HELLO_TIME);
	set->has_progressed |= rc != 0;
	/* Complete lines that arrived before a failure are still valid. */
	const char *problem = take_lines(set, s, now);

	if (!problem && rc < 0)
		problem = failure;
	if (!problem && now >= s->deadline) {
		problem = explain_silence(s, now);
		s->deadline = now + RECHECK_TIME;
	}
	if (problem)
		handle_failure(set, s, now, problem);
}

static void make_active(struct servers *set, struct server *s, int64_t now)
{
	struct group *g = s->group;

	if (g->active)
		retry_later(set, g->active, now);
	session_connect(&g->session, s->asked_revision, g->last_active && g->last_active != s);
	g->active = g->last_active = s;
	s->deadline = now + s->quiet_limit;
	const char *problem = take_lines(set, s, now);

	if (problem)
		handle_failure(set, s, now, problem);
}

static void choose_active(struct servers *set, struct group *g, int64_t now)
{
	struct server *best = NULL;
	bool hellos_to_come = set->bus && bus_may_find_more(set->bus);

	foreach_member(s, set, g) {
		if (is_open(s) && !has_said_hello(s))
			hellos_to_come = true;
		if (!has_said_hello(s) || is_active(s))
			continue;
		if (!best || server_view_is_better(s->state.view, best->state.view))
			best = s;
	}
	if (!best)
		return;
	bool better_may_come =
		!server_view_is_best(best->state.view) && hellos_to_come && now < best->deadline;

	if (!g->active && better_may_come)
		return;
	if (!g->active || server_view_is_better(best->state.view, g->active->state.view))
		make_active(set, best, now);
	if (!g->active)
		return;
	foreach_member(s, set, g) {
		if (!is_active(s) && is_open(s) && (has_said_hello(s) || is_needless(s)))
			retry_later(set, s, now);
	}
}

/* The servers on the bus are named once, by its nodes, unless they failed in different ways. */
static void write_failure(struct servers *set, const struct server *s, struct buffer *text)
{
	const struct nats_options *nats = &set->options->nats;

	foreach_member(earlier, set, s->group) {
		if (earlier < s && earlier->relayed && s->relayed &&
		    !strcmp(earlier->error, s->error))
			return;
	}
	buffer_printf(text, "%s%s", text->len ? "; " : "no server can be reached: ",
		      s->relayed ? "nats://" : s->address->label);
	for (size_t i = 0; s->relayed && i < nats->count; i++)
		buffer_printf(text, "%s%s", i ? "," : "", nats->nodes[i].label + strlen("nats://"));
	buffer_printf(text, ": %s", s->error);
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
		write_failure(set, s, &text);
		/*
		 * A refusal is reported in preference to an outage, as it will not end by itself.
		 */
		if (error != EACCES && s->failed_with != EHOSTUNREACH)
			error = s->failed_with;
	}
	if (text.data && !text.failed)
		text_clean(text.data, text.len + 1, text.data, text.len);
	session_lose(&g->session, error, text.data);
	buffer_free(&text);
}

/* Only a hello names a server's subnet, so a server that read the fabric later is asked again. */
static bool needs_new_request(const struct servers *set, const struct group *g)
{
	bool may_be_in_wrong_group = set->count > 1 && !g->active->has_subnet &&
				     g->session.subnet->lists_all &&
				     clock_mono() - g->active->opened_at > BACKOFF_MAX;

	return may_be_in_wrong_group || session_needs_new_request(&g->session);
}

/* No event is lost, as the new request resumes after the id of the last event received. */
static void renew_request(struct servers *set, struct group *g, int64_t now)
{
	struct server *active = g->active;

	g->renewals = now - g->renewed_at < MINUTE ? g->renewals + 1 : 1;
	g->renewed_at = now;
	foreach_member(s, set, g)
		s->failed = false;
	disconnect(set, active);
	session_disconnect(&g->session, true);
	active->retry_at = now;
}

/* Connects to @s if that is due, has epoll watch it, and returns the time of its next timer. */
static int64_t connect_and_poll(struct servers *set, struct server *s, int64_t now)
{
	if (!is_open(s) && is_needless(s))
		return NEVER;
	if (!is_open(s) && now >= s->retry_at)
		open_stream(set, s, now);
	if (!is_open(s))
		return s->retry_at;
	struct connection *c = &s->exchange.connection;

	if (!s->relayed)
		connection_poll(c, set->epoll_fd,
				is_being_read(s) ? (uint32_t)connection_events(c) : 0);
	return s->deadline;
}

static void note_untried_servers(struct servers *set)
{
	bool more_may_come = set->bus && bus_may_find_more(set->bus);

	foreach_server(s, set)
		more_may_come |= !s->has_been_tried;
	if (set->peers->evidence.subnets.more_may_come && !more_may_come)
		watchlist_mark_all(&set->peers->watchlist);
	set->peers->evidence.subnets.more_may_come = more_may_come;
}

static void read_bus(struct servers *set, int64_t now)
{
	if (!set->bus && set->options->nats.count) {
		set->bus = bus_new(set->options, set->epoll_fd);
		set->peers->queue->broken |= !set->bus;
	}
	if (set->bus)
		set->has_progressed |= bus_read(set->bus, now);
}

/* Returns the time of the bus's next timer. */
static int64_t flush_bus(struct servers *set, int64_t now)
{
	int64_t due = set->bus ? bus_flush(set->bus, now) : NEVER;

	set->is_behind = false;
	foreach_server(s, set)
		set->is_behind |= s->relayed && is_active(s) && relay_stream_is_behind(s->relayed);
	return due;
}

int64_t servers_run(struct servers *set)
{
	int64_t now = clock_mono(), due = NEVER;
	bool is_listing = false;

	set->has_progressed = false;
	read_bus(set, now);
	add_new_servers(set);
	struct group *const end = set->groups + set->count;

	foreach_server(s, set) {
		if (is_being_read(s))
			read_from(set, s, now);
	}
	note_untried_servers(set);
	for (struct group *g = set->groups; g < end; g++) {
		choose_active(set, g, now);
		if (g->active && needs_new_request(set, g))
			renew_request(set, g, now);
		is_listing |= g->active && g->session.subnet->phase != SUBNET_LIVE;
	}
	foreach_server(s, set) {
		int64_t server_due = connect_and_poll(set, s, now);

		due = MIN(due, server_due);
	}
	int64_t bus_due = flush_bus(set, now);

	for (struct group *g = set->groups; g < end; g++) {
		if (count_members(set, g))
			report_if_all_are_lost(set, g);
	}
	note_untried_servers(set);
	if (!is_listing)
		peers_update(set->peers);
	set->ran_at = clock_mono();
	return MIN(due, bus_due);
}
