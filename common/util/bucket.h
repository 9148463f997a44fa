/* SPDX-License-Identifier: BSD-2-Clause */
/* A token bucket, which limits a rate and allows a burst. A zeroed bucket is full. */
#ifndef IBHERALD_COMMON_UTIL_BUCKET_H
#define IBHERALD_COMMON_UTIL_BUCKET_H

#include "common/util/base.h"

struct bucket_limit {
	int64_t period; /* the time in which one token is added */
	int64_t size;
};

struct bucket {
	int64_t empty_at; /* the bucket holds the tokens added since this time */
};

static inline int64_t bucket_level(const struct bucket *b, struct bucket_limit limit, int64_t now)
{
	if (!b->empty_at)
		return limit.size;
	return MIN((now - b->empty_at) / limit.period, limit.size);
}

/* The caller must have checked with bucket_level() that there is a token to take. */
static inline void bucket_take(struct bucket *b, struct bucket_limit limit, int64_t now)
{
	int64_t when_full = now - limit.size * limit.period;

	if (!b->empty_at || b->empty_at < when_full)
		b->empty_at = when_full;
	b->empty_at += limit.period;
}

#endif
