/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Brings a ledger into line with what a store says now. A fault may be older than
 * the events at hand, and an entry changes in some ways with no event.
 */
#ifndef IBHERALD_COMMON_FAULTS_STANDING_H
#define IBHERALD_COMMON_FAULTS_STANDING_H

#include "common/faults/ledger.h"

/* What the store says of the subject of one fault. */
struct standing {
	bool is_well; /* that it is not listed, or is unknown, does not make it so */
	int64_t since; /* of its state, or 0 */
	uint32_t silence;
	struct event subject; /* the fault's event, with all that its entry has since */
};

struct standing standing_of(const struct fault *f, const struct store *store);

/* A store that is not @live is a saved one, and counts only where it is newer than the events. */
void standing_take_store(struct ledger *l, bool is_live, int64_t now);

/* What a running engine says of itself. Each time is 0 if it is not known. */
struct outlook {
	uint64_t sm;
	enum reason lost_for;
	bool master_is_missing;
	int64_t lost_at, master_missed_at;
};

void standing_take_outlook(struct ledger *l, const struct outlook *outlook, int64_t now);

#endif
