/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the cables that correct too many bits, or fail to correct some. */
#include <inttypes.h>
#include <string.h>

#include "plugin/tracker/check/inspections.h"
#include "plugin/tracker/physical/readings.h"

/* A raw rate is far worse than its like at this many times their median. */
#define WORSE_FACTOR 1000
/* No link is compared with fewer ends than this, or below this share of its limit. */
#define LIKE_MIN 8
#define COMPARED_SHARE 0.05
/* An open finding lasts until its rate is this many times below what would begin it. */
#define HYSTERESIS 3
/* A rate that changes makes no new finding, until it is this many times what was told. */
#define RETELL_FACTOR 10
#define MAGNITUDES 20

/* For each speed, how many ends have a raw rate of each power of ten. */
struct raw_rates {
	uint32_t counts[SPEEDS][MAGNITUDES];
};

/* A tenth of what IEEE 802.3 expects the two Reed-Solomon codes to cope with. */
static double raw_limit(struct rate rate)
{
	return rate.speed >= SPEED_HDR ? 2.4e-5 : 5e-6;
}

static unsigned int magnitude_of(double rate)
{
	unsigned int magnitude = 0;

	for (; rate < 0.999 && magnitude < MAGNITUDES - 1; magnitude++)
		rate *= 10;
	return magnitude;
}

/* The median is below this. Returns 1 if there are too few to say. */
static double usual_rate(const struct raw_rates *rates, struct rate rate)
{
	const uint32_t *counts = rates->counts[rate.speed];
	uint32_t all = 0, worse = 0;
	double bound = 10;

	for (int i = 0; i < MAGNITUDES; i++)
		all += counts[i];
	if (all < LIKE_MIN)
		return 1;
	for (int i = 0; 2 * (worse += counts[i]) < all; i++)
		bound /= 10;
	return bound;
}

/*
 * Says in @e what is wrong at that end, if anything, and since which reading. @factor makes the
 * limits stricter.
 */
static bool judge_end(const struct inspected *in, const struct raw_rates *rates,
		      const struct cable *c, int end, double factor, struct event *e)
{
	const struct physical_end *readings = &c->physical->ends[end];
	const struct bit_errors *bits = &readings->shown.bits;
	double raw = bits->has_raw ? factor * bits->raw : 0, limit = raw_limit(c->rate);
	bool has_lost =
		bits->uncorrected_at && in->now->wall - bits->uncorrected_at < SYMBOL_PERIOD;
	char here[END_NAME_LEN], far[END_NAME_LEN];

	if (!has_lost && !bits->is_past_limit && raw <= limit * COMPARED_SHARE)
		return false;
	end_name(here, c->end[end]);
	end_name(far, c->end[!end]);
	if (has_lost)
		finding_say(e,
			    "%s has received blocks from %s that FEC could not correct, %" PRIu32
			    " in all",
			    here, far, bits->uncorrectable);
	else if (bits->is_past_limit)
		finding_say(
			e,
			"%s has received from %s with a bit error rate of %.0e after correction, and the limit is %.0e",
			here, far, bits->symbol, symbol_rate_limit(c->rate));
	else if (raw > limit)
		finding_say(
			e,
			"%s has received from %s with a raw bit error rate of %.0e, and the limit is %.2g",
			here, far, bits->raw, limit);
	else if (raw >= WORSE_FACTOR * usual_rate(rates, c->rate))
		finding_say(
			e,
			"%s has received from %s with a raw bit error rate of %.0e, and most links like it have less than %.0e",
			here, far, bits->raw, usual_rate(rates, c->rate));
	int64_t read_before = has_lost || !bits->has_corrected_rates ? readings->fec_read_before :
								       readings->bits_read_before;

	if (*e->finding && read_before)
		e->late_ms = (uint32_t)((in->now->mono - MAX(read_before, c->up_at)) / MSEC);
	return *e->finding;
}

static bool has_brought_errors(const struct inspected *in, const struct cable *c, struct event *e)
{
	int64_t at = c->physical->brought_errors_at;
	char first[END_NAME_LEN], second[END_NAME_LEN];

	if (at && in->now->wall - at < SYMBOL_PERIOD)
		finding_say(e,
			    "the cable from %s to %s had too many bit errors in its former place",
			    end_name(first, c->end[0]), end_name(second, c->end[1]));
	return *e->finding;
}

static float worse_raw_rate(const struct physical *p)
{
	const struct bit_errors *first = &p->ends[0].shown.bits, *second = &p->ends[1].shown.bits;

	return MAX(first->has_raw ? first->raw : 0, second->has_raw ? second->raw : 0);
}

/* A rate too low to be a finding in its own right may change as it likes. */
static bool is_outdated(const struct cable *c, const char *told)
{
	float raw = worse_raw_rate(c->physical), told_raw = c->physical->told_raw;
	char first[END_NAME_LEN], second[END_NAME_LEN];

	return !strstr(told, end_name(first, c->end[0])) ||
	       !strstr(told, end_name(second, c->end[1])) ||
	       (told_raw > 0 && raw > raw_limit(c->rate) && raw >= RETELL_FACTOR * told_raw);
}

static void judge_cable(const struct inspected *in, const struct raw_rates *rates, struct cable *c)
{
	const char *told = finding_told(in->findings, EVENT_CHECK_BIT_ERRORS, c->end[0]);
	double factor = told ? HYSTERESIS : 1;
	bool was_erring = c->physical->erring_at;
	struct event e = finding_about_cable(EVENT_CHECK_BIT_ERRORS, c, 0);
	bool is_erring = judge_end(in, rates, c, 0, factor, &e) ||
			 judge_end(in, rates, c, 1, factor, &e) || has_brought_errors(in, c, &e);

	c->physical->erring_at = is_erring ? in->now->wall : 0;
	if (is_erring != was_erring)
		graph_mark_cable(in->graph, c);
	if (!is_erring)
		return;
	bool is_new = !told || is_outdated(c, told);

	if (is_new || c->physical->told_raw <= 0)
		c->physical->told_raw = worse_raw_rate(c->physical);
	if (!is_new)
		finding_say(&e, "%s", told);
	/* One that is told anew dates from now. */
	if (told)
		e.late_ms = 0;
	finding_list(in->findings, &e, 0);
}

void inspect_bit_errors(const struct inspected *in)
{
	struct raw_rates rates = { 0 };

	foreach_node(sw, &in->graph->switches) {
		foreach_cable(c, sw) {
			if (!c->physical || !is_first_end(c, sw))
				continue;
			if (readings_drop_unread(c, in->physical->limits))
				graph_mark_cable(in->graph, c);
			for (int end = 0; end < 2; end++) {
				const struct bit_errors *bits = &c->physical->ends[end].shown.bits;

				rates.counts[c->rate.speed][magnitude_of(bits->raw)] +=
					bits->has_raw;
			}
		}
	}
	foreach_node(sw, &in->graph->switches) {
		foreach_cable(c, sw) {
			if (c->physical && is_first_end(c, sw) && is_cable_listed(c))
				judge_cable(in, &rates, c);
		}
	}
}
