/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/util/backoff.h"

int64_t backoff_next(struct backoff *b)
{
	b->pause = b->pause ? MIN(2 * b->pause, b->longest) : b->shortest;
	return b->pause;
}

int64_t backoff_next_jittered(struct backoff *b)
{
	int64_t half = backoff_next(b) / 2;
	uint64_t random = hash_mix((uint64_t)clock_mono() ^ (uintptr_t)b);

	return half + (int64_t)(random % (uint64_t)half);
}

void backoff_reset(struct backoff *b)
{
	b->pause = 0;
}
