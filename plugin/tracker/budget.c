/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/budget.h"

#define BURST 1024
#define HOST_BURST 64
#define SOON_RESERVE (BURST / 4)

static const struct bucket_limit total_limit = { SEC / PROBE_RATE, BURST };
/* Polls could use the whole rate for a long time, so host probes are sure of half. */
static const struct bucket_limit host_share_limit = { 2 * SEC / PROBE_RATE, HOST_BURST };

static const struct {
	int64_t reserve; /* the tokens that it must leave to the classes above it */
	bool has_host_share; /* within that share it leaves only SOON_RESERVE */
	struct bucket_limit ceiling; /* a rate of its own, or none if zeroed */
} classes[PROBE_CLASSES] = {
	[CLASS_URGENT] = { .reserve = 0 },
	[CLASS_SOON] = { .reserve = SOON_RESERVE },
	[CLASS_POLL] = { .reserve = BURST / 2 },
	[CLASS_HOST_REPEAT] = { .reserve = BURST - HOST_BURST,
				.has_host_share = true,
				.ceiling = { 2 * SEC / PROBE_RATE, HOST_BURST / 2 } },
	[CLASS_HOST] = { .reserve = BURST - HOST_BURST, .has_host_share = true },
};

bool budget_take(struct budget *b, enum probe_class class, int64_t now)
{
	struct bucket_limit ceiling = classes[class].ceiling;
	int64_t level = bucket_level(&b->total, total_limit, now);

	if (ceiling.size && bucket_level(&b->ceilings[class], ceiling, now) < 1)
		return false;
	if (level <= classes[class].reserve) {
		bool within_share = classes[class].has_host_share &&
				    bucket_level(&b->host_share, host_share_limit, now) >= 1;

		if (!within_share || level <= SOON_RESERVE)
			return false;
		bucket_take(&b->host_share, host_share_limit, now);
	}
	if (ceiling.size)
		bucket_take(&b->ceilings[class], ceiling, now);
	bucket_take(&b->total, total_limit, now);
	return true;
}
