/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/budget.h"

/* A burst is about a fifth of a second's probes, within these bounds. */
#define BURST_MIN 32
#define BURST_MAX 1024
/*
 * A burst is divided into this many parts, the unit of the reserves. Host probes may use one part
 * at once.
 */
#define PARTS 16
/* The slow rounds of tables, bit errors and virtual ports take about this much of the rate. */
#define ROUNDS_SHARE 0.17
#define SOON_RESERVE (PARTS / 4)

/*
 * Polls could use the whole rate for a long time, so the classes below them have a share that they
 * are sure of. Each has its own, as reads of counters and tables would leave the hosts none.
 */
static const struct {
	int64_t reserve; /* the parts that it must leave to the classes above it */
	int64_t share; /* within the rate divided by this, it must leave only SOON_RESERVE */
	int64_t ceiling; /* it may use only the rate divided by this; 0 for no limit */
} classes[PROBE_CLASSES] = {
	[CLASS_URGENT] = { .reserve = 0 },
	[CLASS_SOON] = { .reserve = SOON_RESERVE },
	[CLASS_POLL] = { .reserve = PARTS / 2 },
	[CLASS_COUNTERS] = { .reserve = PARTS - 1, .share = 20, .ceiling = 4 },
	[CLASS_TABLES] = { .reserve = PARTS - 1, .share = 20, .ceiling = 4 },
	[CLASS_HOST_REPEAT] = { .reserve = PARTS - 1, .share = 2, .ceiling = 2 },
	[CLASS_HOST] = { .reserve = PARTS - 1, .share = 2 },
};

static bool take_share(struct budget *b, enum probe_class class, int64_t part, int64_t now)
{
	/* A host's first probes and its repeated ones have one share together. */
	struct bucket *share = &b->shares[class == CLASS_HOST_REPEAT ? CLASS_HOST : class];
	struct bucket_limit limit = { classes[class].share * (SEC / b->rate), part };

	if (!classes[class].share || bucket_level(share, limit, now) < 1)
		return false;
	bucket_take(share, limit, now);
	return true;
}

bool budget_take(struct budget *b, enum probe_class class, int64_t now)
{
	int64_t burst = MIN(MAX(b->rate * 21 / 100, BURST_MIN), BURST_MAX), part = burst / PARTS;
	struct bucket_limit total = { SEC / b->rate, burst };
	struct bucket_limit ceiling = { classes[class].ceiling * total.period, part / 2 };
	int64_t level = bucket_level(&b->total, total, now);

	if (classes[class].ceiling && bucket_level(&b->ceilings[class], ceiling, now) < 1)
		return false;
	if (level <= classes[class].reserve * part &&
	    (level <= SOON_RESERVE * part || !take_share(b, class, part, now)))
		return false;
	if (classes[class].ceiling)
		bucket_take(&b->ceilings[class], ceiling, now);
	bucket_take(&b->total, total, now);
	return true;
}

int64_t budget_rate_for(int64_t host_probes, int64_t counter_reads, double patrol_share)
{
	return MAX(classes[CLASS_COUNTERS].ceiling * counter_reads,
		   (int64_t)((double)(host_probes + counter_reads) /
			     (1 - ROUNDS_SHARE - patrol_share)));
}
