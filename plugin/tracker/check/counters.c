/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the cables whose counters show trouble that was not seen as it happened. */
#include <inttypes.h>

#include "plugin/tracker/check/inspections.h"

/* A counter is high at this many times what its limit allows, and at no less than this number. */
#define HIGH_FACTOR 10
/* The fall that a counter has shown may be seen this much later, and errors may become an alarm. */
#define FALL_DELAY (5 * SEC)

static bool is_high(const struct error_watch *errors, const struct error_history *history, int end,
		    int counter)
{
	struct error_limit limit = errors->limits.of[counter];
	uint64_t unjudged = history->unjudged[end][counter];

	return limit.period && unjudged &&
	       (unjudged >= HIGH_FACTOR * MAX(limit.count, 1) ||
		history->saturated[end] >> counter & 1);
}

static bool has_unseen_fall(const struct cable *c)
{
	int64_t at = c->error_history->unseen_fall_at;

	return at && (c->fell_at < at || c->fell_at > at + FALL_DELAY);
}

static void note_worn(const struct inspected *in, const struct cable *c)
{
	const struct error_history *history = c->error_history;
	const char *told = finding_told(in->findings, EVENT_CHECK_WORN, c->end[0]);
	struct event e = finding_about_cable(EVENT_CHECK_WORN, c, 0);
	char ends[2][END_NAME_LEN];

	if (has_unseen_fall(c))
		e.late_ms = (uint32_t)((in->now->mono - history->read_before_fall) / MSEC);
	end_name(ends[0], c->end[0]);
	end_name(ends[1], c->end[1]);
	for (int i = 0; i < 2 * CABLE_COUNTERS; i++) {
		int end = i / CABLE_COUNTERS, counter = i % CABLE_COUNTERS;

		if (!is_high(in->errors, history, end, counter))
			continue;
		/* A count that goes on rising makes no new finding. */
		if (told)
			finding_on(in->findings, EVENT_CHECK_WORN, c, 0, "%s", told);
		finding_say(
			&e,
			"the link from %s to %s is worn: %s at %s has %" PRIu32
			" errors%s from before it was watched, or from a restart or a retraining",
			ends[0], ends[1], counter_names[counter], ends[end],
			history->unjudged[end][counter],
			history->saturated[end] >> counter & 1 ? ", and is saturated," : "");
		finding_list(in->findings, &e, FALL_DELAY);
		return;
	}
	if (!has_unseen_fall(c))
		return;
	finding_say(
		&e,
		"the link from %s to %s is worn: LinkDownedCounter has risen, so it fell and returned between two looks",
		ends[0], ends[1]);
	finding_list(in->findings, &e, FALL_DELAY);
}

void inspect_counters(const struct inspected *in)
{
	foreach_node(sw, &in->graph->switches) {
		foreach_cable(c, sw) {
			if (!is_first_end(c, sw) || !is_cable_listed(c))
				continue;
			const char *told =
				!c->counted_at[0] || !c->counted_at[1] ?
					finding_told(in->findings, EVENT_CHECK_WORN, c->end[0]) :
					NULL;

			/* It is not mended until its counters have been read again. */
			if (told)
				finding_on(in->findings, EVENT_CHECK_WORN, c, 0, "%s", told);
			else if (c->error_history)
				note_worn(in, c);
		}
	}
}
