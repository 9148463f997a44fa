/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/tracker/watch/errors.h"

/* A link that is going down counts errors first, so it must still be up this long after them. */
#define CHECK_DELAY (200 * MSEC)
/* A cable is clean after so many intervals at least, or else as long as its errors have lasted. */
#define QUIET_INTERVALS 12
#define QUIET_TIME_MAX HOUR
/* A cable that drops so many packets soon after a datagram was lost on it is the cause of that. */
#define DROPS_AFTER_LOSS 3
#define LOSS_MEMORY (5 * MINUTE)

static bool ensure_wear(struct cable *c)
{
	if (!c->wear)
		c->wear = calloc(1, sizeof(*c->wear));
	return c->wear != NULL;
}

void errors_restore(struct cable *c, struct error_count errors, int64_t now)
{
	if (!ensure_wear(c))
		return;
	c->wear->is_erring = true;
	c->wear->errors = errors;
	c->wear->errors_from = c->wear->erring_from = now - (int64_t)errors.seconds * SEC;
	c->wear->erred_at = c->wear->quiet_from = now;
}

static uint32_t seconds_between(int64_t from, int64_t until)
{
	return (uint32_t)MAX((until - from + SEC / 2) / SEC, 1);
}

/* How many errors may come at once, beyond what the limit allows for that time. */
static uint64_t burst_of(const struct error_watch *w, const struct cable *c, enum counter counter)
{
	uint64_t count = w->limits.of[counter].count;
	bool has_lost = c->loss_seen_at && w->now->mono - c->loss_seen_at < LOSS_MEMORY;

	return counter == COUNTER_RECEIVE && has_lost ? MIN(count, DROPS_AFTER_LOSS) : count;
}

/* Adds the errors between two times, and returns whether they are too many. */
static bool add_errors(struct rise *rise, struct error_limit limit, uint64_t burst, uint64_t count,
		       int64_t from, int64_t until)
{
	double allowed = (double)limit.count * (double)(until - from) / (double)limit.period;

	if (rise->excess <= 0)
		*rise = (struct rise){ .from = from };
	rise->count += count;
	rise->excess += (double)count - allowed;
	bool is_too_fast = count && rise->excess > (double)burst;

	rise->excess = MIN(rise->excess, (double)limit.count);
	return is_too_fast;
}

static void note_excess(struct error_watch *w, struct cable *c, int end, enum counter counter)
{
	struct wear *wear = c->wear;
	const struct rise *rise = &wear->rises[end][counter];
	int64_t now = w->now->mono;

	if (!wear->is_erring && !wear->suspected_at) {
		wear->errors = (struct error_count){ rise->count, seconds_between(rise->from, now),
						     counter, end };
		wear->errors_from = rise->from;
		wear->suspected_at = now;
		graph_start_timer(w->graph, c->end[1].node);
		/* Errors that soon come back are taken to have gone on. */
		if (!wear->erred_at || now - wear->erred_at > QUIET_TIME_MAX)
			wear->erring_from = rise->from;
	}
	wear->erred_at = wear->quiet_from = now;
}

static void judge(struct error_watch *w, struct cable *c, int end, const uint64_t *values)
{
	struct wear *wear = c->wear;

	for (int i = 0; i < CABLE_COUNTERS; i++) {
		/* One that has fallen has been cleared. */
		uint64_t count =
			values[i] > wear->values[end][i] ? values[i] - wear->values[end][i] : 0;
		bool is_named = (wear->is_erring || wear->suspected_at) &&
				wear->errors.end == end && wear->errors.counter == i;

		if (is_named && count) {
			wear->errors.count += count;
			wear->errors.seconds = seconds_between(wear->errors_from, w->now->mono);
			w->graph->unsaved = true;
		}
		if (w->limits.of[i].period &&
		    add_errors(&wear->rises[end][i], w->limits.of[i], burst_of(w, c, i), count,
			       c->counted_at[end], w->now->mono))
			note_excess(w, c, end, i);
	}
}

static bool has_been_quiet(const struct error_watch *w, const struct wear *wear)
{
	int64_t lasted = MIN(wear->erred_at - wear->erring_from, QUIET_TIME_MAX);

	/* A counter that is stuck cannot show that it has stopped. */
	if (wear->saturated[0] || wear->saturated[1])
		return false;
	return w->now->mono - wear->quiet_from >= MAX(QUIET_INTERVALS * w->limits.interval, lasted);
}

static void take_values(struct error_watch *w, struct cable *c, int end,
			struct counter_reading reading)
{
	struct wear *wear = c->wear;
	const uint64_t *values = reading.values ? reading.values : wear->values[end];
	bool has_retrained = values[COUNTER_LINK_DOWNED] > wear->values[end][COUNTER_LINK_DOWNED];
	bool is_comparable =
		has_baseline(c, end) && c->state == LINK_UP && !c->flapping && !has_retrained;

	if (is_comparable)
		judge(w, c, end, values);
	if (!is_comparable || wear->saturated[end])
		wear->quiet_from = w->now->mono;
	if (memcmp(values, wear->values[end], sizeof(wear->values[end])) != 0) {
		memcpy(wear->values[end], values, sizeof(wear->values[end]));
		wear->saturated[end] = reading.saturated;
		graph_mark_cable(w->graph, c);
	}
	if (wear->is_erring && wear->errors.end == end && has_been_quiet(w, wear)) {
		wear->is_erring = false;
		memset(wear->rises, 0, sizeof(wear->rises));
		graph_mark_cable(w->graph, c);
	}
}

void errors_take(struct error_watch *w, struct cable *c, int end, struct counter_reading reading)
{
	static const uint64_t zeros[COUNTERS];

	if (reading.values && memcmp(reading.values, zeros, sizeof(zeros)) != 0 && !ensure_wear(c))
		return;
	if (c->wear)
		take_values(w, c, end, reading);
	if (!c->counted_at[end])
		graph_mark_cable(w->graph, c);
	c->counted_at[end] = reading.asked_at;
}

/* Returns whether @c is still under suspicion. */
static bool check(struct error_watch *w, struct cable *c)
{
	struct wear *wear = c->wear;
	int64_t check_at = wear->suspected_at + CHECK_DELAY;

	if (c->state != LINK_UP || c->up_at > wear->suspected_at) {
		memset(wear->rises, 0, sizeof(wear->rises));
		return false;
	}
	if (c->read_at >= check_at) {
		wear->is_erring = true;
		graph_mark_cable(w->graph, c);
		return false;
	}
	if (w->now->mono >= check_at)
		schedule_cable(w->scheduler, c, READ_SOON);
	return true;
}

bool errors_tick(struct error_watch *w, struct node *n)
{
	bool any = false;

	foreach_cable(c, n) {
		if (!c->wear || !c->wear->suspected_at)
			continue;
		if (check(w, c))
			any = true;
		else
			c->wear->suspected_at = 0;
	}
	return any;
}
