/* SPDX-License-Identifier: BSD-2-Clause */
/* The server's state, private to this folder. All but the history is the main thread's. */
#ifndef IBHERALD_SERVER_SERVER_H
#define IBHERALD_SERVER_SERVER_H

#include <event2/event.h>
#include <event2/listener.h>
#include <openssl/sha.h>

#include "common/config/crypto.h"
#include "plugin/server/history.h"
#include "plugin/server/request.h"
#include "plugin/wire/child.h"

/* What all connections together may hold in requests, filters and output. */
#define MEMORY_BUDGET (256 * MIB)
#define TICK_INTERVAL (50 * MSEC)
/* A stream marks the items that it wants from one batch in 64 bits. */
#define BATCH_ITEMS 64

struct token {
	unsigned char digest[SHA256_DIGEST_LENGTH];
};

/* Never changes. The subscribers' threads hold references. */
struct settings {
	atomic_uint refs;
	struct config *config;
	const struct server_config *server;
	SSL_CTX *tls; /* NULL for plain text */
	struct token *tokens;
	size_t token_count;
};

struct listener {
	union address address;
	struct evconnlistener *handle; /* NULL while it cannot be bound */
	int error;
	bool paused;
};

/* One request and its answer; there is no keep-alive. */
struct conn {
	TAILQ_ENTRY(conn) link;
	struct server *server;
	int fd;
	SSL *ssl;
	struct event *readable, *writable;
	struct source *source;
	struct token token;
	enum { CONN_READING, CONN_ANSWERING, CONN_FINISHING, CONN_LINGERING } phase;
	bool chunked, refused;
	struct buffer in, out;
	size_t charged, extra; /* against the budget; @extra is its stream's part */
	size_t ignored; /* bytes that came after the request */
	int64_t active_at; /* when it began its phase, or last took output */
	struct stream *stream;
};

struct server {
	struct event_base *base;
	struct channel channel;
	struct start start;
	struct health health;
	struct history history;
	struct settings *settings; /* NULL until some were good */
	char settings_problem[PROBLEM_LEN];
	int64_t now; /* as of the last tick */
	int64_t alive_at;
	bool was_root;

	struct listener listeners[LISTEN_MAX];
	size_t listener_count;
	TAILQ_HEAD(, conn) conns;
	struct index sources;
	size_t conn_count, conn_limit, refusing, memory;

	struct index streams_by_key;
	TAILQ_HEAD(stream_list, stream) streams, wide_streams;
	size_t stream_count, live_streams;
	struct item *batch[BATCH_ITEMS];
	size_t batch_count;
	struct stream *woken, **woken_end;
	struct replays *replays;
	size_t replaying;

	struct push **pushes;
	size_t push_count;
	struct buffer cursors;

	uint64_t events[EVENT_TYPES + 1], refusals, stalls;
};

/* settings.c */
bool settings_apply(struct server *s, const char *bundle, size_t len);
struct settings *settings_get(struct settings *settings);
void settings_put(struct settings *settings);
bool settings_allow(const struct settings *settings, const struct in6_addr *ip);
bool settings_accept_token(const struct settings *settings, const struct token *token);
struct token token_of(const char *text, size_t len);

/* confine.c */
/* Returns how many files may be open. */
size_t raise_file_limit(void);
/* Gives up root for good, or exits. Call it before any thread is started. */
void confine(const char *user);

/* listener.c */
void listeners_update(struct server *s);
void listeners_tick(struct server *s);
void listeners_close(struct server *s);

/* conn.c */
void conn_accept(struct server *s, int fd, const union address *from);
/* These return false if they have closed the connection. */
bool conn_write(struct conn *c, const char *data, size_t len);
bool conn_charge(struct conn *c);
/* Closes it once the output has gone. */
void conn_finish(struct conn *c);
void conn_close(struct conn *c);
void conns_tick(struct server *s);
/* Closes those that new settings no longer let in; with @all, every one. */
void conns_review(struct server *s, bool all);

/* http.c */
void http_serve(struct conn *c, char *head);
void http_refuse(struct conn *c, int status, const char *message);
/* Starts an answer of unknown length in @out. */
void http_begin(const struct conn *c, struct buffer *out, const char *content_type);
/* Frames @len bytes of such an answer. */
void http_chunk_begin(const struct conn *c, struct buffer *out, size_t len);
void http_chunk_end(const struct conn *c, struct buffer *out);

/* stream.c and dispatch.c */
/* Takes over the request's filter. */
void stream_open(struct conn *c, struct request *r);
/* The connection can take more. */
void stream_pump(struct stream *st);
bool stream_is_endless(const struct stream *st);
void stream_tick(struct stream *st);
void stream_free(struct stream *st);
void streams_offer(struct server *s, struct item *item);
void streams_flush(struct server *s);
/* Ends the streams that have everything. Returns how many others are left. */
size_t streams_end(struct server *s);

/* report.c and metrics.c */
json_t *report_hello(const struct server *s);
json_t *report_status(struct server *s);
void report_metrics(struct server *s, struct buffer *out);

/* subscribers.c */
void subscribers_update(struct server *s);
/* Sends the cursors to the plugin, if they have moved. */
void subscribers_save(struct server *s);
/* Lets them deliver what they can until @deadline. */
void subscribers_stop(struct server *s, int64_t deadline);

#endif
