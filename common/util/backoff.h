/* SPDX-License-Identifier: BSD-2-Clause */
/* The pause before trying again, which doubles with each failure in a row. */
#ifndef IBHERALD_COMMON_UTIL_BACKOFF_H
#define IBHERALD_COMMON_UTIL_BACKOFF_H

#include "common/util/base.h"

struct backoff {
	int64_t shortest, longest;
	int64_t pause; /* after the last failure, or 0 if there has been none */
};

/* Counts a failure, and returns how long to wait. */
int64_t backoff_next(struct backoff *b);
/* The same, less a random part of up to half, so that many do not all try at once. */
int64_t backoff_next_jittered(struct backoff *b);
void backoff_reset(struct backoff *b);

#endif
