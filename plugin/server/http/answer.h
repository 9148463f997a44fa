/* SPDX-License-Identifier: BSD-2-Clause */
/* HTTP's framing of an answer. */
#ifndef IBHERALD_PLUGIN_SERVER_HTTP_ANSWER_H
#define IBHERALD_PLUGIN_SERVER_HTTP_ANSWER_H

#include "plugin/server/http/conn.h"

/* What one long answer may add in one turn of the loop. */
#define SLICE_BYTES (16 * KIB)
#define SHORT_OF_MEMORY "the server is short of memory"

/* Sends a whole answer, and frees its @body. */
void answer_whole(struct conn *c, const char *content_type, struct buffer *body);
/* The same, with more headers, each of which ends its line. */
void answer_with_headers(struct conn *c, const char *content_type, const char *headers,
			 struct buffer *body);
void answer_refusal(struct conn *c, int status, const char *why);

/* An answer of unknown length. A call that returns false has closed the connection. */
struct answer {
	struct conn *conn;
	bool chunked;
};

bool answer_begin(const struct answer *a, const char *content_type);
/* @len must not be 0. */
bool answer_send(const struct answer *a, const char *data, size_t len);
/* This releases the connection's responder. */
void answer_end(const struct answer *a);

#endif
