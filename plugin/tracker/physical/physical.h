/* SPDX-License-Identifier: BSD-2-Clause */
/* What is kept of a cable whose ports say more of it than their error counters do. */
#ifndef IBHERALD_PLUGIN_TRACKER_PHYSICAL_PHYSICAL_H
#define IBHERALD_PLUGIN_TRACKER_PHYSICAL_PHYSICAL_H

#include "common/config/limits.h"
#include "plugin/tracker/node.h"

struct physical {
	struct physical_end {
		struct link_health shown;

		/* reader.c */
		int64_t asked_at[ATTRIBUTES];
		uint8_t answered, refused; /* a bit for each attribute */
		uint8_t fec_mode;
		uint32_t trouble; /* a digest of the cable's trouble when the module was last asked
				     for */

		/* readings.c: the last readings, and the one from which symbol errors count. */
		int64_t fec_read_at, bits_read_at, module_read_at;
		int64_t fec_read_before, bits_read_before;
		uint32_t corrected_symbols;
		bool lost_blocks_unwatched; /* their count rose while no engine ran */
		uint32_t saved_falls; /* LinkDownedCounter, as the last run knew it */
		struct bit_reply last, excused;
		/* What was shown before the link last came up, or before the engine started. */
		struct bit_errors earlier_bits;
	} ends[2];

	/* readings.c: a module has another serial number, or one for the first time. */
	bool is_replaced, has_new_module;
	int64_t replaced_at; /* when a new serial number was last found */
	struct link_health
		*removed; /* the last readings of both ends of a replaced cable, or NULL */

	/* records.c: when a module came that had too many bit errors in its former place, or 0. */
	int64_t brought_errors_at;

	/* check/bit_errors.c */
	int64_t erring_at; /* when it last had too many, or 0 */
	float told_raw; /* the worse raw rate of its ends when that was told */
};

static inline bool has_bit_errors(const struct cable *c)
{
	return c->physical && c->physical->erring_at;
}

static inline bool ensure_physical(struct cable *c)
{
	if (!c->physical)
		c->physical = calloc(1, sizeof(*c->physical));
	return c->physical != NULL;
}

#endif
