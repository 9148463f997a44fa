/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Picks from a whole journal the few events that explain a span of time: the events of some
 * targets, and of whatever was wrong around them. It takes one pass, and parses few of the lines.
 * docs/http.md says which events are picked.
 */
#ifndef IBHERALD_COMMON_JOURNAL_EXCERPT_H
#define IBHERALD_COMMON_JOURNAL_EXCERPT_H

#include "common/model/event/filter.h"
#include "common/util/buffer.h"

struct excerpt_query {
	int64_t from, until;
	const struct filter *targets; /* the history of each of these is included */
	const struct filter *near; /* other hosts' cables count only if they match this */
};

struct excerpt;

/*
 * Reads the journal in @dirfd, or none if that is -1. @query and @dirfd must last until
 * excerpt_finish(). Returns NULL without memory.
 */
struct excerpt *excerpt_read(const struct excerpt_query *query, int dirfd);
/* The sequence number of the last event that was read, or 0. */
uint64_t excerpt_last_seq(const struct excerpt *x);
/* Takes over @lines, the newest events, which are in no file yet. Call this at most once. */
void excerpt_add(struct excerpt *x, struct buffer *lines);
/* Appends the answer of /v1/history, and frees @x. */
void excerpt_finish(struct excerpt *x, struct buffer *out);

#endif
