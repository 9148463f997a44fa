/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Picks the few events that explain a span of time out of a whole journal, in
 * one pass and without parsing it: those of some targets, and whatever was wrong
 * around them. docs/http.md says which.
 */
#ifndef IBHERALD_JOURNAL_EXCERPT_H
#define IBHERALD_JOURNAL_EXCERPT_H

#include "common/model/filter.h"
#include "common/util/buffer.h"

struct excerpt_query {
	int64_t from, until;
	const struct filter *targets; /* each has its history told */
	const struct filter *near; /* other hosts' cables count only if they match this */
};

struct excerpt;

/* It keeps @query, and @dirfd unless that is -1. Returns NULL without memory. */
struct excerpt *excerpt_read(const struct excerpt_query *query, int dirfd);
/* The number of the last event that it has read, or 0. */
uint64_t excerpt_last_seq(const struct excerpt *x);
/* Takes over @lines, which are the later events that are in no file yet. It may be called once. */
void excerpt_add(struct excerpt *x, struct buffer *lines);
/* Appends the answer of /v1/history, and frees @x. */
void excerpt_finish(struct excerpt *x, struct buffer *out);

#endif
