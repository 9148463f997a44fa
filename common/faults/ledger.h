/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Folds events into faults. This is the one place that pairs a beginning with its
 * end: for the server as things happen, and for any journal afterwards.
 */
#ifndef IBHERALD_COMMON_FAULTS_LEDGER_H
#define IBHERALD_COMMON_FAULTS_LEDGER_H

#include "common/faults/causes.h"
#include "common/faults/watchers.h"

typedef void fault_visitor(void *arg, const struct fault *fault);

/* It must not be moved. It takes no lock. */
struct ledger {
	struct fault_set set;
	struct causes causes;
	struct watchers watchers;

	/* These two may be set. The first is given each fault once nothing can change it. */
	fault_visitor *visit;
	void *arg;
};

/* It keeps @store, which says what ports each host has. */
void ledger_init(struct ledger *l, const struct store *store);
void ledger_free(struct ledger *l);

/*
 * Takes each event in order. Returns the fault of a port, a cable or a switch that it
 * has opened or ended, which lasts until the next call; or NULL.
 */
const struct fault *ledger_take(struct ledger *l, const struct event *event);
/* The same from several engines. With @is_repeat, another has told of this change before. */
const struct fault *ledger_take_merged(struct ledger *l, const struct event *event, bool is_repeat);
/* That engine has no more events. It is known to have run until @time, or runs if that is NEVER. */
void ledger_note_end(struct ledger *l, uint64_t sm, int64_t time);
/* Lets go of the faults that have been over for long enough. */
void ledger_settle(struct ledger *l, int64_t now);
/* Visits all the faults that it still has, open or not. */
void ledger_finish(struct ledger *l);

/* These two are for a fault that has no event at hand. The first gives NULL without memory. */
struct fault *ledger_open(struct ledger *l, const struct event *event, int64_t from);
void ledger_end(struct ledger *l, struct fault *f, const struct event *ending);

#endif
