/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/text.h"
#include "plugin/tracker/physical/readings.h"

/* So few errors are chance, however few bits have come. */
#define SYMBOL_ERRORS_MIN 4

/* The first is what UFM's 3 errors in 125 minutes are at 400 Gb/s, and the second InfiniBand's own.
 */
double symbol_rate_limit(struct rate rate)
{
	return rate.speed >= SPEED_NDR ? 1e-15 : 1e-12;
}

/* A link counts errors while it trains. */
static bool has_stayed_up(const struct cable *c, int64_t since)
{
	return since && c->state == LINK_UP && c->up_at <= since;
}

/* The counters have been read by the time of the second reading of FEC, which asks this. */
static bool has_fallen_unwatched(const struct cable *c, int end)
{
	uint64_t falls = c->error_history ? c->error_history->values[end][COUNTER_LINK_DOWNED] : 0;

	return falls != c->physical->ends[end].saved_falls;
}

static bool has_recent_bits(const struct cable *c, const struct physical_end *e)
{
	return has_stayed_up(c, MAX(e->fec_read_at, e->bits_read_at));
}

void readings_take_fec(struct cable *c, int end, const struct fec_reply *fec,
		       const struct moment *now)
{
	struct physical_end *e = &c->physical->ends[end];
	struct bit_errors *shown = &e->shown.bits;
	bool has_symbols = e->fec_mode == FEC_REED_SOLOMON;
	uint32_t blocks = has_symbols ? fec->uncorrectable_blocks : fec->uncorrectable_in_lanes;
	double bits =
		(double)rate_in_mbits(c->rate) * (double)(now->mono - e->fec_read_at) * 1e6 / SEC;

	if (!has_recent_bits(c, e))
		e->earlier_bits = *shown;
	if (has_stayed_up(c, e->fec_read_at) &&
	    (blocks > shown->uncorrectable || blocks == UINT32_MAX ||
	     (e->lost_blocks_unwatched && !has_fallen_unwatched(c, end))))
		shown->uncorrected_at = now->wall;
	e->lost_blocks_unwatched =
		!e->fec_read_at && shown->has_blocks && blocks > shown->uncorrectable;
	/*
	 * The register is more exact. The count of symbols soon sticks at its maximum, and a port
	 * that does not keep it gives 0.
	 */
	if (!shown->has_corrected_rates) {
		shown->has_raw = has_symbols && has_stayed_up(c, e->fec_read_at) && bits > 0 &&
				 fec->corrected_symbols >= e->corrected_symbols &&
				 fec->corrected_symbols && fec->corrected_symbols != UINT32_MAX;
		shown->raw =
			shown->has_raw ?
				(float)((fec->corrected_symbols - e->corrected_symbols) / bits) :
				0;
	}
	shown->has_blocks = true;
	shown->uncorrectable = blocks;
	e->corrected_symbols = fec->corrected_symbols;
	e->fec_read_before = e->fec_read_at;
	e->fec_read_at = now->mono;
}

void readings_take_bits(struct cable *c, int end, const struct bit_reply *bits,
			const struct moment *now)
{
	struct physical_end *e = &c->physical->ends[end];
	struct bit_errors *shown = &e->shown.bits;
	bool was_cleared = bits->bits < e->last.bits || bits->symbol_errors < e->last.symbol_errors;
	bool has_interval = has_stayed_up(c, e->bits_read_at) && bits->bits > e->last.bits &&
			    bits->corrected_bits && bits->corrected_bits >= e->last.corrected_bits;

	/* A port that has counted no bit has nothing to say, and is not called clean. */
	if (!bits->bits)
		return;
	if (!has_recent_bits(c, e))
		e->earlier_bits = *shown;
	if (was_cleared)
		e->excused = (struct bit_reply){ 0 };
	else if (e->bits_read_at && !has_stayed_up(c, e->bits_read_at))
		e->excused = *bits;
	uint64_t errors = bits->symbol_errors - e->excused.symbol_errors;

	shown->has_raw = shown->has_corrected_rates = true;
	/* The port's own rate is an average since it was last cleared, which hides a recent change.
	 */
	shown->raw = has_interval ?
			     (float)((double)(bits->corrected_bits - e->last.corrected_bits) /
				     (double)(bits->bits - e->last.bits)) :
			     bits->raw;
	shown->effective = bits->effective;
	shown->symbol = bits->symbol;
	shown->is_past_limit = errors >= SYMBOL_ERRORS_MIN &&
			       (double)errors > symbol_rate_limit(c->rate) *
							(double)(bits->bits - e->excused.bits);
	e->last = *bits;
	e->bits_read_before = e->bits_read_at;
	e->bits_read_at = now->mono;
}

static void clean(char text[MODULE_TEXT_LEN])
{
	char copy[MODULE_TEXT_LEN];

	text_clean(copy, sizeof(copy), text, MODULE_TEXT_LEN - 1);
	memset(text, 0, MODULE_TEXT_LEN);
	text_copy(text, MODULE_TEXT_LEN, text_trim(copy));
}

void readings_note_replaced(struct physical *p, const struct link_health *former)
{
	if (p->is_replaced)
		return;
	p->is_replaced = true;
	p->removed = calloc(2, sizeof(*p->removed));
	for (int end = 0; p->removed && end < 2; end++)
		p->removed[end] = former ? former[end] : p->ends[end].shown;
}

/* Either end may have had its bit errors read since the exchange, and before the new module. */
static void note_new_serial(struct cable *c, int end, const struct moment *now)
{
	struct physical *p = c->physical;
	struct physical_end *ends = p->ends;
	struct link_health former[2] = { ends[0].shown, ends[1].shown };

	/* The other end has shown this same exchange already. */
	if (ends[end].module_read_at < p->replaced_at && c->fell_at <= p->replaced_at)
		return;
	p->replaced_at = now->mono;
	ends[!end].asked_at[OF_MODULE] = 0;
	for (int i = 0; i < 2; i++) {
		if (has_recent_bits(c, &ends[i]) && !has_stayed_up(c, ends[end].module_read_at))
			former[i].bits = ends[i].earlier_bits;
	}
	readings_note_replaced(p, former);
}

/* A port that is empty keeps its last module, which is the one that a claim would be about. */
void readings_take_module(struct cable *c, int end, struct module module, const struct moment *now)
{
	struct physical *p = c->physical;
	struct module *known = &p->ends[end].shown.module;
	struct physical_end *other = &p->ends[!end];

	clean(module.vendor);
	clean(module.part);
	clean(module.serial);
	if (!module.was_read || (!*module.serial && (*known->serial || !*module.vendor)))
		return;
	module.lanes = MIN(module.lanes, c->best.lanes ?: MODULE_LANES);
	if (*module.serial && !module_is_same(&module, known)) {
		p->has_new_module = true;
		if (*known->serial)
			note_new_serial(c, end, now);
		/* A cable whose ends are fixed to it has one serial number at both. */
		if (module_is_same(known, &other->shown.module))
			other->shown.module = (struct module){ 0 };
	}
	*known = module;
	p->ends[end].module_read_at = now->mono;
}

void readings_excuse(struct cable *c)
{
	if (!c->physical)
		return;
	c->physical->brought_errors_at = c->physical->erring_at = 0;
	for (struct physical_end *e = c->physical->ends; e < c->physical->ends + 2; e++) {
		e->excused = e->last;
		e->lost_blocks_unwatched = false;
		e->shown.bits.uncorrected_at = 0;
		e->shown.bits.is_past_limit = e->shown.bits.has_raw = false;
	}
}

bool readings_drop_unread(struct cable *c, struct cable_limits limits)
{
	bool has_dropped = false;

	for (struct physical_end *e = c->physical->ends; e < c->physical->ends + 2; e++) {
		struct bit_errors *bits = &e->shown.bits;

		if (bits->has_corrected_rates && !(limits.interval && limits.reads_registers)) {
			bits->has_raw = bits->has_corrected_rates = bits->is_past_limit = false;
			e->bits_read_at = 0;
			has_dropped = true;
		}
		if (bits->has_blocks && !(limits.interval && limits.reads_fec)) {
			bits->has_raw &= bits->has_corrected_rates;
			bits->has_blocks = false;
			bits->uncorrected_at = e->fec_read_at = 0;
			has_dropped = true;
		}
	}
	return has_dropped;
}
