/* SPDX-License-Identifier: BSD-2-Clause */
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/server/http/conn.h"
#include "plugin/server/http/request.h"
#include "plugin/server/http/transport.h"

#define MEMORY_BUDGET (256 * MIB)
#define REQUEST_TIME (5 * SEC)
#define STALL_TIME (15 * SEC)
#define LINGER_TIME SEC
/* Beyond this many refusals under way, a connection is closed without an answer. */
#define BEING_REFUSED_MAX 64
#define SEND_BUFFER (64 * 1024)
/* This is roughly what OpenSSL holds for one connection. */
#define TLS_COST (12 * KIB)
/* The first byte of a TLS hello. */
#define TLS_HANDSHAKE 0x16
/* Each connection is looked at once in this many ticks. */
#define TICKS_PER_ROUND 8

/* The connections from one address. */
struct client_address {
	struct index_entry entry;
	struct in6_addr ip;
	size_t count;
};

enum conn_phase { READING, ANSWERING, FINISHING, LINGERING };

struct conn {
	TAILQ_ENTRY(conn) link;
	struct conns *set;
	struct transport transport;
	struct event *readable, *writable;
	struct client_address *source;
	struct token token;
	enum conn_phase phase;
	bool being_refused;
	struct buffer in, out;
	size_t charged; /* against the budget */
	size_t responder_bytes; /* the part of @charged that the responder holds */
	size_t ignored; /* bytes that came after the request */
	int64_t active_at; /* when it began its phase, or last took output */
	const struct responder *responder;
	void *responder_arg;
};

void conns_init(struct conns *set)
{
	TAILQ_INIT(&set->all);
	set->now = clock_mono();
}

static struct client_address *source_hold(struct conns *set, const struct in6_addr *ip)
{
	uint64_t halves[2];

	memcpy(halves, ip, sizeof(halves));
	uint64_t key = hash_numbers(halves, ARRAY_LEN(halves));
	struct client_address *source;

	index_foreach(e, &set->sources, key) {
		source = e->item;
		if (IN6_ARE_ADDR_EQUAL(&source->ip, ip)) {
			source->count++;
			return source;
		}
	}
	source = malloc(sizeof(*source));
	if (source) {
		*source = (struct client_address){ .ip = *ip, .count = 1 };
		index_add(&set->sources, &source->entry, key, source);
	}
	return source;
}

static void source_release(struct conns *set, struct client_address *source)
{
	if (!source || --source->count)
		return;
	index_remove(&set->sources, &source->entry);
	free(source);
}

void conn_set_responder(struct conn *c, const struct responder *responder, void *arg)
{
	c->responder = responder;
	c->responder_arg = arg;
}

static void release_responder(struct conn *c)
{
	if (c->responder)
		c->responder->release(c->responder_arg);
	c->responder = NULL;
	c->responder_bytes = 0;
}

void conn_close(struct conn *c)
{
	struct conns *set = c->set;

	release_responder(c);
	TAILQ_REMOVE(&set->all, c, link);
	set->memory -= c->charged;
	set->count--;
	if (c->being_refused)
		set->being_refused--;
	source_release(set, c->source);
	if (c->readable)
		event_free(c->readable);
	if (c->writable)
		event_free(c->writable);
	transport_close(&c->transport);
	buffer_free(&c->in);
	buffer_free(&c->out);
	free(c);
}

void conn_count_refusal(struct conn *c)
{
	c->set->refusals++;
}

void conn_count_stall(struct conn *c)
{
	c->set->stalls++;
}

bool conn_can_afford(const struct conn *c, size_t bytes)
{
	return c->set->memory + bytes <= MEMORY_BUDGET;
}

/* Recounts the connection's memory. Returns false if it was closed for lack of memory. */
static bool recount(struct conn *c)
{
	size_t before = c->charged;

	c->charged =
		c->in.size + c->out.size + c->responder_bytes + (c->transport.ssl ? TLS_COST : 0);
	c->set->memory = c->set->memory - before + c->charged;
	bool is_over_budget = c->charged > before && !conn_can_afford(c, 0);

	if (!is_over_budget && !c->in.failed && !c->out.failed)
		return true;
	conn_count_refusal(c);
	conn_close(c);
	return false;
}

bool conn_charge(struct conn *c, size_t bytes)
{
	c->responder_bytes = bytes;
	return recount(c);
}

bool conn_authorise(struct conn *c, const char *token)
{
	if (token)
		c->token = token_of(token, strlen(token));
	return settings_accept_token(c->set->settings, &c->token);
}

const struct settings *conn_settings(const struct conn *c)
{
	return c->set->settings;
}

bool conn_has_output(const struct conn *c)
{
	return c->out.len > 0;
}

int64_t conn_idle_time(const struct conn *c)
{
	return c->set->now - c->active_at;
}

void conn_ask_for_turn(struct conn *c)
{
	event_add(c->writable, NULL);
}

static ssize_t transmit(struct conn *c, const char *data, size_t len)
{
	ssize_t n = transport_write(&c->transport, data, len);

	if (n > 0)
		c->active_at = c->set->now;
	return n;
}

bool conn_write(struct conn *c, const char *data, size_t len)
{
	ssize_t n = conn_has_output(c) ? 0 : transmit(c, data, len);

	if (n < 0) {
		conn_close(c);
		return false;
	}
	if ((size_t)n == len)
		return true;
	buffer_add(&c->out, data + n, len - (size_t)n);
	conn_ask_for_turn(c);
	return recount(c);
}

/* Closing with input unread would reset the connection, and take the answer with it. */
static void linger(struct conn *c)
{
	transport_shut_down(&c->transport);
	c->phase = LINGERING;
	c->active_at = c->set->now;
	event_add(c->readable, NULL);
}

void conn_finish(struct conn *c)
{
	release_responder(c);
	c->phase = FINISHING;
	if (!conn_has_output(c))
		linger(c);
}

/* @head_len is 0 if what has come is no whole head. */
static void take_request(struct conn *c, size_t head_len)
{
	struct conns *set = c->set;
	struct buffer head = { 0 };

	buffer_move(&head, &c->in);
	c->phase = ANSWERING;
	if (recount(c)) {
		if (head.data[0] == TLS_HANDSHAKE)
			set->refuse(c, 400, "this server does not use TLS");
		else if (!head_len || head_len > REQUEST_MAX)
			set->refuse(c, 431, "a request may have at most 65536 bytes");
		else
			set->serve(set->arg, c, head.data);
	}
	buffer_free(&head);
}

static void read_request(struct conn *c)
{
	char block[16 * KIB];
	ssize_t n;

	while ((n = transport_read(&c->transport, block, sizeof(block))) > 0) {
		size_t from = c->in.len;

		buffer_add(&c->in, block, (size_t)n);
		if (!recount(c))
			return;
		size_t head_len = request_head_len(c->in.data, c->in.len, from);

		/* A TLS hello would otherwise wait for an empty line in vain. */
		if (head_len || c->in.data[0] == TLS_HANDSHAKE || c->in.len > REQUEST_MAX) {
			take_request(c, head_len);
			return;
		}
	}
	if (n < 0)
		conn_close(c);
	else if (c->transport.wants_to_write)
		conn_ask_for_turn(c);
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
	struct conn *c = arg;

	if (c->phase == READING) {
		read_request(c);
		return;
	}
	ssize_t n = transport_discard(&c->transport);
	bool endless = c->responder && c->responder->endless;
	size_t ignored_max = endless ? KIB : 16 * REQUEST_MAX;

	c->ignored += (size_t)MAX(n, 0);
	/* A client that waits for the end of an answer may have closed only its own half. */
	if (n < 0 && c->phase != LINGERING && !endless)
		event_del(c->readable);
	else if (n < 0 || c->ignored > ignored_max)
		conn_close(c);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
	struct conn *c = arg;

	if (c->phase == READING) {
		read_request(c);
		return;
	}
	ssize_t n = transmit(c, c->out.data, c->out.len);

	if (n < 0) {
		conn_close(c);
		return;
	}
	buffer_consume(&c->out, (size_t)n);
	if (conn_has_output(c)) {
		conn_ask_for_turn(c);
		return;
	}
	buffer_free(&c->out);
	if (!recount(c))
		return;
	if (c->phase == FINISHING)
		linger(c);
	else if (c->responder)
		c->responder->on_drained(c->responder_arg);
}

static void tune(int fd)
{
	int yes = 1, size = SEND_BUFFER, timeout = STALL_TIME / MSEC;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout, sizeof(timeout));
}

static void refuse_conn(struct conn *c, int status, const char *why)
{
	struct conns *set = c->set;

	c->being_refused = true;
	set->being_refused++;
	/* With TLS on, not even a refusal goes out in plain text. */
	if (set->being_refused <= BEING_REFUSED_MAX && !set->settings->tls) {
		set->refuse(c, status, why);
		return;
	}
	conn_count_refusal(c);
	conn_close(c);
}

static void let_in(struct conn *c)
{
	SSL_CTX *tls = c->set->settings->tls;

	tune(c->transport.fd);
	if (tls && transport_start_tls(&c->transport, tls) < 0)
		conn_close(c);
	else if (tls)
		recount(c);
}

void conns_accept(struct conns *set, int fd, const union address *from)
{
	struct in6_addr ip = address_ip(from);
	struct conn *c = calloc(1, sizeof(*c));

	if (!c) {
		close(fd);
		return;
	}
	c->set = set;
	c->transport.fd = fd;
	c->active_at = set->now;
	TAILQ_INSERT_TAIL(&set->all, c, link);
	set->count++;
	c->source = source_hold(set, &ip);
	c->readable = event_new(set->base, fd, EV_READ | EV_PERSIST, on_readable, c);
	c->writable = event_new(set->base, fd, EV_WRITE, on_writable, c);
	if (!c->source || !c->readable || !c->writable || event_add(c->readable, NULL) < 0)
		conn_close(c);
	else if (!settings_allow(set->settings, &ip))
		refuse_conn(c, 403, "this address is not in the server's allow list");
	else if (c->source->count > set->settings->server->max_connections_per_address)
		refuse_conn(
			c, 429,
			"too many connections from this address; see max_connections_per_address");
	else if (set->count - set->being_refused > set->limit)
		refuse_conn(
			c, 503,
			"too many connections; see max_connections and the limit of open files");
	else
		let_in(c);
}

/* If input is waiting, the server was slow and not the client, so the request is not late. */
static bool has_unread_input(const struct conn *c)
{
	char byte;

	return recv(c->transport.fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

static void conn_tick(struct conn *c)
{
	int64_t idle = conn_idle_time(c);

	if (c->phase == READING && idle > REQUEST_TIME && !has_unread_input(c)) {
		if (c->transport.ssl)
			conn_close(c);
		else
			c->set->refuse(c, 408, "a request must be sent within 5 s");
	} else if (c->phase == LINGERING && idle > LINGER_TIME) {
		conn_close(c);
	} else if (conn_has_output(c) && idle > STALL_TIME) {
		conn_count_stall(c);
		conn_close(c);
	} else if (c->responder && c->responder->on_tick) {
		c->responder->on_tick(c->responder_arg);
	}
}

/* Visits only some of the connections in each tick, so that 10,000 heartbeats delay no event. */
void conns_tick(struct conns *set)
{
	set->now = clock_mono();
	for (size_t left = set->count / TICKS_PER_ROUND + 1; left && set->count; left--) {
		struct conn *c = TAILQ_FIRST(&set->all);

		TAILQ_REMOVE(&set->all, c, link);
		TAILQ_INSERT_TAIL(&set->all, c, link);
		conn_tick(c);
	}
}

void conns_configure(struct conns *set, const struct settings *settings, size_t limit)
{
	/* A handshake cannot be checked again, so stricter TLS settings close every connection. */
	bool close_all = set->settings && settings_change_handshake(set->settings, settings);

	set->settings = settings;
	set->limit = limit;
	for (struct conn *c = TAILQ_FIRST(&set->all), *next; c; c = next) {
		bool token_revoked = c->responder && !settings_accept_token(settings, &c->token);

		next = TAILQ_NEXT(c, link);
		if (close_all || token_revoked || !settings_allow(settings, &c->source->ip))
			conn_close(c);
	}
}
