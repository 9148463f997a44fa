/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes the readings of one end of a cable, and works out its rates of bit errors. */
#ifndef IBHERALD_PLUGIN_TRACKER_PHYSICAL_READINGS_H
#define IBHERALD_PLUGIN_TRACKER_PHYSICAL_READINGS_H

#include "plugin/tracker/physical/physical.h"

void readings_take_fec(struct cable *c, int end, const struct fec_reply *fec,
		       const struct moment *now);
void readings_take_bits(struct cable *c, int end, const struct bit_reply *bits,
			const struct moment *now);
void readings_take_module(struct cable *c, int end, struct module module, const struct moment *now);
/* Keeps what both ends said of the cable that has gone: @former, or else what is shown. */
void readings_note_replaced(struct physical *p, const struct link_health *former);
/* Drops the readings that @limits no longer renew. Returns whether there were any. */
bool readings_drop_unread(struct cable *c, struct cable_limits limits);
/* The bit errors that @c has had so far no longer count. */
void readings_excuse(struct cable *c);

/* The highest rate of errors that may be left after all correction, at that speed. */
double symbol_rate_limit(struct rate rate);

#endif
