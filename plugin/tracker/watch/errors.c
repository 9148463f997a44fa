/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/tracker/watch/errors.h"

/* A link that is going down counts errors first, so it must still be up this long after them. */
#define CHECK_DELAY (200 * MSEC)
/*
 * Errors end after this many quiet intervals or, if that is longer, after as long as they have
 * lasted, up to QUIET_TIME_MAX.
 */
#define QUIET_INTERVALS 12
#define QUIET_TIME_MAX HOUR
/* Soon after a datagram was lost on a cable, this many receive errors are all that it may have. */
#define DROPS_AFTER_LOSS 3
#define LOSS_MEMORY (5 * MINUTE)
/* A link trains again in less than this, and a host takes longer to boot. */
#define REST_TIME MINUTE
/* After a kill, so many errors of a cable may count as unjudged although they were judged. */
#define UNSAVED_MAX 100

static bool ensure_error_history(struct cable *c)
{
	if (!c->error_history)
		c->error_history = calloc(1, sizeof(*c->error_history));
	return c->error_history != NULL;
}

void errors_restore(struct cable *c, struct error_count errors, int64_t now)
{
	if (!ensure_error_history(c))
		return;
	c->error_history->is_erring = true;
	c->error_history->errors = errors;
	c->error_history->errors_from = c->error_history->erring_from =
		now - (int64_t)errors.seconds * SEC;
	c->error_history->erred_at = c->error_history->quiet_from = now;
}

void errors_save_judged(const struct cable *c, struct counters counters[2])
{
	for (int i = 0; c->error_history && i < 2 * CABLE_COUNTERS; i++) {
		uint32_t *value = &counters[i / CABLE_COUNTERS].values[i % CABLE_COUNTERS];

		*value -= MIN(*value,
			      c->error_history->unjudged[i / CABLE_COUNTERS][i % CABLE_COUNTERS]);
	}
}

void errors_restore_judged(struct cable *c, const struct counters counters[2])
{
	for (int i = 0; i < 2 * CABLE_COUNTERS; i++) {
		int end = i / CABLE_COUNTERS, counter = i % CABLE_COUNTERS;
		uint32_t judged = counters[end].values[counter];

		if (!judged || !ensure_error_history(c))
			continue;
		uint32_t *unjudged = &c->error_history->unjudged[end][counter];

		/* The state may come after the first reading. */
		if (c->counted_at[end])
			*unjudged -= MIN(*unjudged, judged);
		else
			c->error_history->values[end][counter] = judged;
	}
}

bool errors_are_unjudged(const struct cable *c)
{
	static const uint32_t none[2][CABLE_COUNTERS];
	const struct error_history *history = c->error_history;

	return history &&
	       (history->unseen_fall_at || memcmp(history->unjudged, none, sizeof(none)) != 0);
}

void errors_forget(struct cable *c)
{
	if (!c->error_history)
		return;
	c->error_history->is_erring = false;
	c->error_history->unseen_fall_at = 0;
	memset(c->error_history->unjudged, 0, sizeof(c->error_history->unjudged));
}

static uint32_t seconds_between(int64_t from, int64_t until)
{
	return (uint32_t)MAX((until - from + SEC / 2) / SEC, 1);
}

static struct error_limit limit_of(const struct error_watch *w, const struct cable *c,
				   enum counter counter)
{
	return counter == COUNTER_SYMBOL && c->rate.speed >= SPEED_NDR ? w->limits.of_fast_symbols :
									 w->limits.of[counter];
}

/* How many errors may come at once, beyond what the limit allows for that time. */
static uint64_t burst_of(const struct error_watch *w, const struct cable *c, enum counter counter)
{
	uint64_t count = limit_of(w, c, counter).count;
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
	struct error_history *history = c->error_history;
	const struct rise *rise = &history->rises[end][counter];
	int64_t now = w->now->mono;

	if (!history->is_erring && !history->suspected_at) {
		history->errors =
			(struct error_count){ rise->count, seconds_between(rise->from, now),
					      counter, end };
		history->errors_from = rise->from;
		history->suspected_at = now;
		history->read_before_errors = c->counted_at[end];
		graph_start_timer(w->graph, c->end[1].node);
		/* Errors that soon come back are taken to have gone on. */
		if (!history->erred_at || now - history->erred_at > QUIET_TIME_MAX)
			history->erring_from = rise->from;
	}
	history->erred_at = history->quiet_from = now;
}

static void judge(struct error_watch *w, struct cable *c, int end, const uint64_t *values)
{
	struct error_history *history = c->error_history;

	for (int i = 0; i < CABLE_COUNTERS; i++) {
		/* A counter that has gone down has been cleared. */
		uint64_t count = values[i] > history->values[end][i] ?
					 values[i] - history->values[end][i] :
					 0;
		bool is_named = (history->is_erring || history->suspected_at) &&
				history->errors.end == end && history->errors.counter == i;

		if (is_named && count) {
			history->errors.count += count;
			history->errors.seconds =
				seconds_between(history->errors_from, w->now->mono);
			w->graph->unsaved = true;
		}
		if (w->limits.of[i].period &&
		    add_errors(&history->rises[end][i], limit_of(w, c, i), burst_of(w, c, i), count,
			       c->counted_at[end], w->now->mono))
			note_excess(w, c, end, i);
	}
}

static bool has_been_quiet(const struct error_watch *w, const struct error_history *history)
{
	int64_t lasted = MIN(history->erred_at - history->erring_from, QUIET_TIME_MAX);

	/* A saturated counter cannot show that the errors have stopped. */
	if (history->saturated[0] || history->saturated[1])
		return false;
	return w->now->mono - history->quiet_from >=
	       MAX(QUIET_INTERVALS * w->limits.interval, lasted);
}

/* A link that has been down for long, or with its switch, counts errors as its far end loses power.
 */
static bool has_had_long_rest(const struct cable *c, int end)
{
	bool has_fallen = c->counted_at[end] && c->fell_at > c->counted_at[end];

	return has_fallen && (c->up_at - c->fell_at >= REST_TIME || c->falls_are_excused);
}

static void note_rises(struct error_watch *w, struct cable *c, int end, const uint64_t *values,
		       bool is_judged)
{
	struct error_history *history = c->error_history;

	for (int i = 0; i < CABLE_COUNTERS; i++) {
		uint64_t before = history->values[end][i], unjudged = history->unjudged[end][i];
		uint64_t rise = values[i] > before ? values[i] - before : 0;

		if (is_judged)
			history->unsaved += (uint32_t)MIN(rise, UNSAVED_MAX);
		else
			unjudged += rise;
		/* A counter that has fallen has been cleared. */
		history->unjudged[end][i] =
			values[i] < before ? 0 : (uint32_t)MIN(unjudged, UINT32_MAX);
	}
	if (values[COUNTER_LINK_DOWNED] < history->values[end][COUNTER_LINK_DOWNED])
		history->unseen_fall_at = 0;
	if (history->unsaved >= UNSAVED_MAX) {
		history->unsaved = 0;
		w->graph->unsaved = true;
	}
}

static bool take_values(struct error_watch *w, struct cable *c, int end,
			struct counter_reading reading)
{
	struct error_history *history = c->error_history;
	const uint64_t *values = reading.values ? reading.values : history->values[end];
	uint8_t saturated = reading.saturated & ((1U << CABLE_COUNTERS) - 1);
	bool has_fallen = values[COUNTER_LINK_DOWNED] > history->values[end][COUNTER_LINK_DOWNED];
	bool is_comparable =
		has_baseline(c, end) && c->state == LINK_UP && !c->flapping && !has_fallen;

	if (is_comparable)
		judge(w, c, end, values);
	note_rises(w, c, end, values, is_comparable || has_had_long_rest(c, end));
	if (has_fallen && has_baseline(c, end) && c->state == LINK_UP && !history->unseen_fall_at) {
		history->unseen_fall_at = w->now->mono;
		history->read_before_fall = c->counted_at[end];
	}
	if (!is_comparable || history->saturated[end])
		history->quiet_from = w->now->mono;
	/* The saved state has the values, but not which of them are saturated. */
	if (memcmp(values, history->values[end], sizeof(history->values[end])) != 0 ||
	    (reading.values && history->saturated[end] != saturated)) {
		memcpy(history->values[end], values, sizeof(history->values[end]));
		history->saturated[end] = saturated;
		graph_mark_cable(w->graph, c);
	}
	if (history->is_erring && history->errors.end == end && has_been_quiet(w, history)) {
		history->is_erring = false;
		memset(history->rises, 0, sizeof(history->rises));
		graph_mark_cable(w->graph, c);
	}
	return has_fallen;
}

bool has_counted(const struct cable *c, int end)
{
	static const uint64_t zeros[COUNTERS];

	return c->error_history && memcmp(c->error_history->values[end], zeros, sizeof(zeros)) != 0;
}

bool errors_take(struct error_watch *w, struct cable *c, int end, struct counter_reading reading)
{
	static const uint64_t zeros[COUNTERS];

	if (reading.values && memcmp(reading.values, zeros, sizeof(zeros)) != 0 &&
	    !ensure_error_history(c))
		return false;
	bool has_fallen = c->error_history && take_values(w, c, end, reading);

	if (!c->counted_at[end])
		graph_mark_cable(w->graph, c);
	c->counted_at[end] = reading.asked_at;
	return has_fallen;
}

/* Confirms the errors of @c if its link has stayed up. Returns true while that is undecided. */
static bool check(struct error_watch *w, struct cable *c)
{
	struct error_history *history = c->error_history;
	int64_t check_at = history->suspected_at + CHECK_DELAY;

	if (c->state != LINK_UP || c->up_at > history->suspected_at) {
		memset(history->rises, 0, sizeof(history->rises));
		return false;
	}
	if (c->read_at >= check_at) {
		history->is_erring = true;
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
		if (!c->error_history || !c->error_history->suspected_at)
			continue;
		if (check(w, c))
			any = true;
		else
			c->error_history->suspected_at = 0;
	}
	return any;
}
