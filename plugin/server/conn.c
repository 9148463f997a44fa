/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A client's socket, with or without TLS, and the limits on it. Output goes
 * straight to the socket, and is buffered only where that does not take it.
 */
#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/util/text.h"
#include "plugin/server/server.h"

#define REQUEST_TIME (5 * SEC)
#define STALL_TIME (15 * SEC)
#define LINGER_TIME SEC
/* Beyond this many refusals under way, a connection is closed without a word. */
#define REFUSING_MAX 64
#define SEND_BUFFER (64 * 1024)
/* Roughly what OpenSSL holds for one connection. */
#define TLS_COST (12 * KIB)
/* Each connection is looked at once in this many ticks. */
#define TICKS_PER_ROUND 8

/* The connections from one address. */
struct source {
	struct index_entry entry;
	struct in6_addr ip;
	size_t count;
};

static struct source *source_get(struct server *s, const struct in6_addr *ip)
{
	uint64_t halves[2];

	memcpy(halves, ip, sizeof(halves));
	uint64_t key = hash_mix(halves[0]) ^ halves[1];
	struct source *source;

	index_foreach(e, &s->sources, key) {
		source = e->item;
		if (IN6_ARE_ADDR_EQUAL(&source->ip, ip))
			return source;
	}
	source = calloc(1, sizeof(*source));
	if (source) {
		source->ip = *ip;
		index_add(&s->sources, &source->entry, key, source);
	}
	return source;
}

void conn_close(struct conn *c)
{
	struct server *s = c->server;

	stream_free(c->stream);
	TAILQ_REMOVE(&s->conns, c, link);
	s->memory -= c->charged;
	s->conn_count--;
	s->refusing -= c->refused;
	if (c->source && !--c->source->count) {
		index_remove(&s->sources, &c->source->entry);
		free(c->source);
	}
	if (c->readable)
		event_free(c->readable);
	if (c->writable)
		event_free(c->writable);
	SSL_free(c->ssl);
	close(c->fd);
	buffer_free(&c->in);
	buffer_free(&c->out);
	free(c);
}

bool conn_charge(struct conn *c)
{
	size_t was = c->charged;

	c->charged = c->in.size + c->out.size + c->extra + (c->ssl ? TLS_COST : 0);
	c->server->memory += c->charged - was;
	if (!c->in.failed && !c->out.failed &&
	    (c->charged <= was || c->server->memory <= MEMORY_BUDGET))
		return true;
	c->server->refusals++;
	conn_close(c);
	return false;
}

/* Both return the bytes moved, 0 if the socket is not ready, or -1. */
static ssize_t tls_outcome(struct conn *c, int rc)
{
	int error = rc > 0 ? SSL_ERROR_NONE : SSL_get_error(c->ssl, rc);

	ERR_clear_error();
	if (error == SSL_ERROR_WANT_WRITE)
		event_add(c->writable, NULL);
	return rc > 0 ? rc : error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? 0 : -1;
}

static ssize_t plain_outcome(ssize_t n)
{
	return n > 0 ? n : n < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}

static ssize_t transmit(struct conn *c, const char *data, size_t len)
{
	size_t done = 0;
	ssize_t n;

	do {
		n = c->ssl ? tls_outcome(c, SSL_write(c->ssl, data + done, (int)(len - done))) :
			     plain_outcome(send(c->fd, data + done, len - done, MSG_NOSIGNAL));
		done += (size_t)MAX(n, 0);
	} while (n > 0 && done < len);
	if (done)
		c->active_at = c->server->now;
	return n < 0 ? -1 : (ssize_t)done;
}

bool conn_write(struct conn *c, const char *data, size_t len)
{
	ssize_t n = c->out.len || !len ? 0 : transmit(c, data, len);

	if (n < 0) {
		conn_close(c);
		return false;
	}
	if ((size_t)n == len)
		return true;
	buffer_add(&c->out, data + n, len - (size_t)n);
	event_add(c->writable, NULL);
	return conn_charge(c);
}

/* Closing with input unread would reset the connection, answer and all. */
static void linger(struct conn *c)
{
	if (c->ssl)
		tls_outcome(c, SSL_shutdown(c->ssl));
	shutdown(c->fd, SHUT_WR);
	c->phase = CONN_LINGERING;
	c->active_at = c->server->now;
	event_add(c->readable, NULL);
}

void conn_finish(struct conn *c)
{
	stream_free(c->stream);
	c->phase = CONN_FINISHING;
	if (!c->out.len)
		linger(c);
}

static void read_request(struct conn *c)
{
	char block[16 * KIB];
	ssize_t n;

	while ((n = c->ssl ? tls_outcome(c, SSL_read(c->ssl, block, sizeof(block))) :
			     plain_outcome(recv(c->fd, block, sizeof(block), 0))) > 0) {
		size_t from = c->in.len;

		buffer_add(&c->in, block, (size_t)n);
		if (!conn_charge(c))
			return;
		size_t len = request_head_len(c->in.data, c->in.len, from);
		/* A TLS hello would otherwise wait for a blank line in vain. */
		bool binary = c->in.data[0] == 0x16;

		if (!len && !binary && c->in.len <= REQUEST_MAX)
			continue;
		struct buffer head = { 0 };

		buffer_move(&head, &c->in);
		conn_charge(c);
		c->phase = CONN_ANSWERING;
		if (binary)
			http_refuse(c, 400, "this server does not use TLS");
		else if (!len || len > REQUEST_MAX)
			http_refuse(c, 431, "a request may have at most 65536 bytes");
		else
			http_serve(c, head.data);
		buffer_free(&head);
		return;
	}
	if (n < 0)
		conn_close(c);
}

static void on_readable(evutil_socket_t fd, short what UNUSED, void *arg)
{
	struct conn *c = arg;
	char ignored[16 * KIB];

	if (c->phase == CONN_READING) {
		read_request(c);
		return;
	}
	ssize_t n = plain_outcome(recv(fd, ignored, sizeof(ignored), 0));
	bool endless = c->stream && stream_is_endless(c->stream);

	c->ignored += (size_t)MAX(n, 0);
	if (n < 0 && c->phase != CONN_LINGERING && !endless)
		event_del(c->readable); /* it may only have closed its own half */
	else if (n < 0 || c->ignored > (endless ? KIB : 16 * REQUEST_MAX))
		conn_close(c);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
	struct conn *c = arg;

	if (c->phase == CONN_READING) {
		read_request(c);
		return;
	}
	ssize_t n = c->out.len ? transmit(c, c->out.data, c->out.len) : 0;

	if (n < 0) {
		conn_close(c);
		return;
	}
	buffer_consume(&c->out, (size_t)n);
	if (c->out.len) {
		event_add(c->writable, NULL);
		return;
	}
	buffer_free(&c->out);
	conn_charge(c);
	if (c->phase == CONN_FINISHING)
		linger(c);
	else if (c->stream)
		stream_pump(c->stream);
}

static void tune(int fd)
{
	int yes = 1, size = SEND_BUFFER, timeout = STALL_TIME / MSEC;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout, sizeof(timeout));
}

static const char *reason_to_refuse(const struct conn *c, int *status)
{
	const struct server *s = c->server;

	*status = 403;
	if (!settings_allow(s->settings, &c->source->ip))
		return "this address is not in the server's allow list";
	*status = 429;
	if (c->source->count > s->settings->server->max_connections_per_address)
		return "too many connections from this address; see max_connections_per_address";
	*status = 503;
	if (s->conn_count - s->refusing > s->conn_limit)
		return "too many connections; see max_connections and the limit of open files";
	return NULL;
}

void conn_accept(struct server *s, int fd, const union address *from)
{
	struct in6_addr ip = address_ip(from);
	struct conn *c = calloc(1, sizeof(*c));
	int status;

	if (!c) {
		close(fd);
		return;
	}
	c->server = s;
	c->fd = fd;
	c->active_at = s->now;
	TAILQ_INSERT_TAIL(&s->conns, c, link);
	s->conn_count++;
	c->source = source_get(s, &ip);
	if (c->source)
		c->source->count++;
	c->readable = event_new(s->base, fd, EV_READ | EV_PERSIST, on_readable, c);
	c->writable = event_new(s->base, fd, EV_WRITE, on_writable, c);
	if (!c->source || !c->readable || !c->writable || event_add(c->readable, NULL) < 0) {
		conn_close(c);
		return;
	}
	const char *reason = reason_to_refuse(c, &status);

	if (reason) {
		c->refused = true;
		/* With TLS on, not even a refusal goes out in plain text. */
		if (++s->refusing <= REFUSING_MAX && !s->settings->tls) {
			http_refuse(c, status, reason);
			return;
		}
		s->refusals++;
		conn_close(c);
		return;
	}
	tune(fd);
	if (!s->settings->tls)
		return;
	c->ssl = SSL_new(s->settings->tls);
	if (!c->ssl || !SSL_set_fd(c->ssl, fd)) {
		conn_close(c);
		return;
	}
	SSL_set_accept_state(c->ssl);
	conn_charge(c);
}

static void conn_tick(struct conn *c)
{
	struct server *s = c->server;
	int64_t idle = s->now - c->active_at;

	if (c->phase == CONN_READING && idle > REQUEST_TIME) {
		if (c->ssl)
			conn_close(c);
		else
			http_refuse(c, 408, "a request must be sent within 5 s");
	} else if (c->phase == CONN_LINGERING && idle > LINGER_TIME) {
		conn_close(c);
	} else if (c->out.len && idle > STALL_TIME) {
		s->stalls++;
		conn_close(c);
	} else if (c->stream) {
		stream_tick(c->stream);
	}
}

/* A share at a time, so that 10,000 heartbeats hold up no event. */
void conns_tick(struct server *s)
{
	for (size_t n = s->conn_count / TICKS_PER_ROUND + 1; n && s->conn_count; n--) {
		struct conn *c = TAILQ_FIRST(&s->conns);

		TAILQ_REMOVE(&s->conns, c, link);
		TAILQ_INSERT_TAIL(&s->conns, c, link);
		conn_tick(c);
	}
}

void conns_review(struct server *s, bool all)
{
	for (struct conn *c = TAILQ_FIRST(&s->conns), *next; c; c = next) {
		next = TAILQ_NEXT(c, link);
		if (all || !settings_allow(s->settings, &c->source->ip) ||
		    (c->stream && !settings_accept_token(s->settings, &c->token)))
			conn_close(c);
	}
}
