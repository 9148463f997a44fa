/* SPDX-License-Identifier: BSD-2-Clause */
/* The answer to /v1/events or /v1/ports. Private to stream.c and dispatch.c. */
#ifndef IBHERALD_SERVER_STREAM_H
#define IBHERALD_SERVER_STREAM_H

#include "plugin/server/server.h"

enum stream_phase {
	STREAM_REPLAY, /* events from before it connected */
	STREAM_STATES, /* the snapshot */
	STREAM_BEHIND, /* live, but it has yet to take some of the history */
	STREAM_IDLE, /* it has everything, and is handed each new item */
};

struct stream {
	enum stream_phase phase;
	bool listing; /* it is /v1/ports */
	enum states states;
	uint64_t marks; /* the items of the batch that it wants */
	uint64_t offered; /* the place of the last item that it was offered, plus 1 */
	struct stream *next_woken;
	struct conn *conn;
	struct filter filter;

	TAILQ_ENTRY(stream) link, wide_link;
	struct index_entry *keys; /* NULL if it has to be asked about every item */
	size_t key_count;

	struct feed feed;
	struct snapshot snapshot;
	size_t sent; /* of the snapshot */
	bool wants_states, replaying;
	struct replay_job *job;
	int64_t job_at;
};

bool stream_wants(const struct stream *st, const struct item *item);
/* Sends @len bytes of the answer. Returns false if the stream is gone. */
bool stream_send(struct stream *st, const char *data, size_t len);
int dispatch_add(struct server *s, struct stream *st);
void dispatch_remove(struct server *s, struct stream *st);

#endif
