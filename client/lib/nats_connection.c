/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "client/lib/nats_connection.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

#define BACKOFF_MIN (50 * MSEC)
#define BACKOFF_MAX (2 * SEC)
/* Two nodes in three may hang, and a client still starts within the 3 s that a job waits. */
#define FIRST_LOGIN_TIME SEC
/* When a node dies, all its clients log in to the others at once. */
#define LOGIN_TIME (3 * SEC)
#define DOUBLINGS_MAX 4
/* These two leave time to go on at another node before the third heartbeat is missed. */
#define QUIET_TIME (2500 * MSEC)
#define PONG_TIME (1500 * MSEC)
/* A node that answers, but on which no engine is heard, may be cut off. It is left in time. */
#define NO_ENGINE_TIME (20 * SEC)
/* A connection that has lasted this long shows that the nodes are no longer swamped. */
#define CALM_TIME MINUTE
#define CONTROL_LINE_MAX (64 * KIB)
/* The largest max_payload that NATS advises. */
#define MESSAGE_MAX (8 * MIB)
/* "HMSG SUBJECT SUBSCRIPTION REPLY HEADER_BYTES BYTES" */
#define MESSAGE_WORDS_MAX 6
#define MESSAGE_LINE_MAX 1024

static struct server_address *node_of(const struct nats_connection *n)
{
	return &n->options->nats.nodes[n->node];
}

static int fail(struct nats_connection *n, const char *why)
{
	return connection_fail(&n->connection, why);
}

void nats_connection_init(struct nats_connection *n)
{
	n->connection.fd = -1;
	n->backoff = (struct backoff){ .shortest = BACKOFF_MIN, .longest = BACKOFF_MAX };
	/* Clients spread themselves over the nodes. */
	n->node = hash_mix((uint64_t)clock_mono() ^ (uintptr_t)n) % n->options->nats.count;
}

void nats_connection_close(struct nats_connection *n)
{
	connection_close(&n->connection);
	n->phase = NATS_CLOSED;
}

static size_t count_addresses(const struct nats_connection *n)
{
	size_t count = 0;

	for (size_t i = 0; i < n->options->nats.count; i++)
		count += MAX(n->options->nats.nodes[i].count, 1);
	return MAX(count, 1);
}

/*
 * A crowd that gives up on busy nodes only keeps them busy, so each timeout after the first
 * doubles the limits.
 */
static int64_t stretched(const struct nats_connection *n, int64_t time)
{
	return time << MIN(MAX(n->timeouts, 1) - 1, DOUBLINGS_MAX);
}

static int64_t login_time(const struct nats_connection *n)
{
	return stretched(n, n->logins ? LOGIN_TIME : FIRST_LOGIN_TIME);
}

bool nats_connection_has_failed(const struct nats_connection *n)
{
	return n->failures >= count_addresses(n);
}

bool nats_connection_has_unread(const struct nats_connection *n)
{
	return n->phase != NATS_CLOSED && !n->connection.is_drained;
}

void nats_connection_note_engine(struct nats_connection *n, int64_t now)
{
	n->deadline = now + QUIET_TIME;
	n->quiet = QUIET_NOT_YET;
	if (now - n->opened_at > CALM_TIME)
		n->timeouts = 0;
	n->failures = 0;
	backoff_reset(&n->backoff);
}

/* A refusal is reported in preference to an outage, as it will not end by itself. */
static void note_failure(struct nats_connection *n)
{
	int error = n->connection.tls_has_failed ? EPROTO : EHOSTUNREACH;
	bool is_new_round = n->failures++ % count_addresses(n) == 0;

	if (n->was_refused)
		error = EACCES;
	else if (strstr(n->connection.error, "maximum"))
		error = EBUSY;
	if (is_new_round || error != EHOSTUNREACH || n->phase == NATS_READY) {
		n->in_round.error = error;
		text_copy(n->in_round.text, sizeof(n->in_round.text), n->connection.error);
	}
	if (n->failures % count_addresses(n) == 0)
		n->failure = n->in_round;
}

/* A name may have an address for each node. */
static void move_to_next_node(struct nats_connection *n)
{
	struct server_address *node = node_of(n);

	if (n->phase != NATS_READY)
		server_address_start_lookup(node);
	n->node = (n->node + 1) % n->options->nats.count;
	node = node_of(n);
	if (node->count)
		node->current = (node->current + 1) % node->count;
}

static void handle_failure(struct nats_connection *n, int64_t now)
{
	/* NATS gives a client 2 s to log in. If the program's own delay was to blame, try again. */
	n->logs_in_at_once = n->was_delayed && n->phase != NATS_READY && !n->logs_in_at_once &&
			     n->connection.has_answered;
	n->retry_at = now;
	if (!n->logs_in_at_once && !(n->was_refused && options_renew_token(n->options))) {
		note_failure(n);
		move_to_next_node(n);
		/* A dead node's clients all come at once, so even the first try has a pause. */
		if (n->failures == 1 || n->failures % count_addresses(n) == 0)
			n->retry_at += backoff_next_jittered(&n->backoff);
	}
	connection_poll(&n->connection, n->epoll_fd, 0);
	nats_connection_close(n);
}

static int start_tls(struct nats_connection *n, const json_t *info)
{
	struct client_options *o = n->options;
	struct last_error ignored;

	if (!o->tls_for_all && !json_get_flag(info, "tls_required"))
		return 0;
	if (!json_get_flag(info, "tls_required") && !json_get_flag(info, "tls_available")) {
		n->connection.tls_has_failed = true;
		return fail(n, "TLS: the NATS server does not offer it");
	}
	if (options_need_tls(o, &ignored) < 0)
		return fail(n, ignored.text);
	return connection_start_tls(&n->connection, node_of(n), o->tls);
}

/* The answer to our PING says that the login was accepted. */
static int log_in(struct nats_connection *n, const char *line)
{
	json_t *info = strncmp(line, "INFO ", 5) ? NULL : json_loads(line + 5, 0, NULL);
	int rc = info ? start_tls(n, info) : fail(n, "it is not a NATS server");
	json_t *fields =
		json_pack("{sb sb sb ss ss ss}", "verbose", 0, "headers", 1, "no_responders", 1,
			  "name", "libibherald-client", "lang", "C", "version", PACKAGE_VERSION);

	if (json_merge(fields, nats_login_fields(&n->options->nats.creds, n->options->token,
						 json_get_text(info, "nonce"))) < 0 &&
	    !rc)
		rc = fail(n, "its credentials are not UTF-8, or cannot sign");
	/* What came before the handshake must not pass for what was said under TLS. */
	if (!rc && n->connection.ssl)
		buffer_consume(&n->connection.in, n->connection.in.len);
	buffer_printf(&n->connection.out, "CONNECT ");
	json_append(&n->connection.out, fields);
	buffer_printf(&n->connection.out, "\r\nPING\r\n");
	n->phase = NATS_LOGS_IN;
	json_decref(info);
	return rc;
}

static int take_error(struct nats_connection *n, const char *line)
{
	char text[CONNECTION_ERROR_LEN];

	n->was_refused = strcasestr(line, "violation") || strcasestr(line, "expired") ||
			 strcasestr(line, "revoked");
	snprintf(text, sizeof(text), "NATS %s:%s", n->was_refused ? "refuses us" : "says",
		 line + strlen("-ERR"));
	return fail(n, text);
}

static int take_control_line(struct nats_connection *n, const char *line, int64_t now)
{
	if (n->phase == NATS_AWAITS_INFO)
		return log_in(n, line);
	if (!strncmp(line, "-ERR", 4))
		return take_error(n, line);
	if (!strcmp(line, "PING"))
		buffer_printf(&n->connection.out, "PONG\r\n");
	if (!strcmp(line, "PONG") && n->phase == NATS_LOGS_IN) {
		n->phase = NATS_READY;
		n->logins++;
		n->logs_in_at_once = false;
		n->deadline = now + QUIET_TIME;
		n->quiet = QUIET_NOT_YET;
	} else if (!strcmp(line, "PONG") && n->quiet == QUIET_PINGED) {
		struct backoff spread = { .shortest = NO_ENGINE_TIME, .longest = NO_ENGINE_TIME };

		n->deadline = now + backoff_next_jittered(&spread);
		n->quiet = QUIET_ANSWERED;
	}
	return 0;
}

/* The message's first line has @line_len bytes. Returns 1 if all of it has come, and was taken. */
static int take_message(struct nats_connection *n, size_t line_len)
{
	struct buffer *in = &n->connection.in;
	char line[MESSAGE_LINE_MAX], *words[MESSAGE_WORDS_MAX], *rest = NULL;
	bool has_headers = *in->data == 'H';
	uint64_t subscription, header_len = 0, len;
	size_t count = 0;

	text_copy(line, MIN(line_len, sizeof(line)), in->data);
	for (char *word = strtok_r(line, " \r", &rest); word && count < MESSAGE_WORDS_MAX;
	     word = strtok_r(NULL, " \r", &rest))
		words[count++] = word;
	if (line_len > sizeof(line) || count < 4U + has_headers ||
	    !number_parse(words[2], 10, UINT_MAX, &subscription) ||
	    !number_parse(words[count - 1], 10, MESSAGE_MAX, &len) ||
	    (has_headers && (!number_parse(words[count - 2], 10, len, &header_len) || !header_len)))
		return fail(n, "it sent a message that is malformed, or over 8 MiB");
	if (in->len < line_len + len + 2)
		return 0;
	char *content = in->data + line_len;

	content[len] = '\0';
	if (has_headers)
		content[header_len - 1] = '\0';
	n->deliver(n->arg, &(struct nats_delivery){ words[1], (unsigned int)subscription,
						    has_headers ? content : NULL,
						    content + header_len, len - header_len });
	buffer_consume(in, line_len + len + 2);
	return 1;
}

static int take_input(struct nats_connection *n, int64_t now)
{
	struct buffer *in = &n->connection.in;
	char *end;

	while (in->len && (end = memchr(in->data, '\n', in->len))) {
		char *line = in->data;
		size_t len = (size_t)(end + 1 - line);

		if (n->phase == NATS_READY &&
		    (!strncmp(line, "MSG ", 4) || !strncmp(line, "HMSG ", 5))) {
			int rc = take_message(n, len);

			if (rc <= 0)
				return rc;
			continue;
		}
		line[strcspn(line, "\r\n")] = '\0';
		buffer_consume(in, len);
		if (take_control_line(n, line, now) < 0)
			return -1;
	}
	return in->len > CONTROL_LINE_MAX ? fail(n, "it sent too long a line") : 0;
}

static int advance(struct nats_connection *n, int64_t now)
{
	int has_read = connection_read(&n->connection);

	if (has_read > 0 && n->phase != NATS_READY)
		n->deadline = now + login_time(n);
	if (has_read < 0 || take_input(n, now) < 0)
		return -1;
	if (n->connection.is_closed)
		return fail(n, "it closed the connection");
	if (now < n->deadline || nats_connection_has_unread(n))
		return has_read;
	if (n->phase == NATS_READY && n->quiet == QUIET_NOT_YET) {
		buffer_printf(&n->connection.out, "PING\r\n");
		n->deadline = now + stretched(n, PONG_TIME);
		n->quiet = QUIET_PINGED;
		return has_read;
	}
	if (n->phase == NATS_READY && n->quiet == QUIET_ANSWERED)
		return fail(n, NATS_HAS_NO_ENGINE);
	n->timeouts++;
	return fail(n, n->connection.has_answered ? "it does not answer" :
						    "it does not answer, or is not a NATS server");
}

/* Blocks until the login is sent, or until @deadline. */
static int log_in_now(struct nats_connection *n, int64_t deadline)
{
	struct connection *c = &n->connection;

	while ((n->phase == NATS_AWAITS_INFO || !connection_has_sent_all(c)) &&
	       clock_mono() < deadline) {
		poll(&(struct pollfd){ c->fd, connection_events(c), 0 }, 1, poll_timeout(deadline));
		if (advance(n, clock_mono()) < 0 || connection_write(c) < 0)
			return -1;
	}
	return 1;
}

static int open_node(struct nats_connection *n, int64_t now)
{
	server_address_refresh(node_of(n));
	n->phase = NATS_AWAITS_INFO;
	n->opened_at = now;
	n->deadline = now + login_time(n);
	n->was_delayed = n->was_refused = false;
	if (connection_open(&n->connection, node_of(n)) < 0)
		return -1;
	setsockopt(n->connection.fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return n->logs_in_at_once ? log_in_now(n, now + BLOCKING_SEND_TIME) : 1;
}

bool nats_connection_read(struct nats_connection *n, int64_t now)
{
	int rc = 0;

	n->was_delayed |= now - n->ran_at > BUSY_TIME;
	n->ran_at = now;
	if (n->phase != NATS_CLOSED)
		rc = advance(n, now);
	else if (now >= n->retry_at)
		rc = open_node(n, now);
	if (rc < 0)
		handle_failure(n, now);
	return rc != 0;
}

int64_t nats_connection_flush(struct nats_connection *n, int64_t now)
{
	if (n->phase != NATS_CLOSED && connection_write(&n->connection) < 0)
		handle_failure(n, now);
	if (n->phase == NATS_CLOSED)
		return n->retry_at;
	connection_poll(&n->connection, n->epoll_fd, (uint32_t)connection_events(&n->connection));
	return n->deadline;
}

void nats_subscribe(struct nats_connection *n, const char *subject, unsigned int subscription)
{
	if (n->phase == NATS_READY)
		buffer_printf(&n->connection.out, "SUB %s %u\r\n", subject, subscription);
}

void nats_unsubscribe(struct nats_connection *n, unsigned int subscription, unsigned int messages)
{
	if (n->phase == NATS_READY)
		buffer_printf(&n->connection.out, "UNSUB %u %u\r\n", subscription, messages);
}

void nats_request(struct nats_connection *n, const char *subject, const char *reply,
		  const char *text)
{
	if (n->phase == NATS_READY)
		buffer_printf(&n->connection.out, "PUB %s %s %zu\r\n%s\r\n", subject, reply,
			      strlen(text), text);
}
