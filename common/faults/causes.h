/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Decides which fault explains which, and whose it is. A fall that no switch explains
 * is its cable's, unless its host has gone. docs/faults.md has the rules.
 */
#ifndef IBHERALD_COMMON_FAULTS_CAUSES_H
#define IBHERALD_COMMON_FAULTS_CAUSES_H

#include "common/faults/fault_set.h"

/* Hosts that go away within this time of each other may be taking turns to reboot. */
#define WAVE_TIME (15 * MINUTE)

struct causes {
	struct fault_set *set;
	const struct store *store; /* it says which ports a host has */

	int64_t departures[2]; /* when the last hosts went away, the newest first */
	int64_t longest_absence; /* of those in this wave that are back */
};

void causes_note_opened(struct causes *c, struct fault *f);
/* The same for one whose beginning is not known, and whose end has just come. */
void causes_note_unseen(struct causes *c, struct fault *f);
void causes_note_ended(struct causes *c, const struct fault *f);
/* What is still down when its cause has long been over is a fault of its own. */
void causes_note_settled(struct causes *c, const struct fault *f);
/* Counts the ports of its host anew, as the store has changed. */
void causes_count_ports(struct causes *c, struct fault *f);

/* After how long a host that is one of many has stayed away. */
int64_t causes_patience(const struct causes *c);

#endif
