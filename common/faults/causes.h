/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Decides which fault explains which, and what is to blame. A lost link that no switch explains is
 * blamed on its cable, unless its whole host has gone. docs/faults.md has the rules.
 */
#ifndef IBHERALD_COMMON_FAULTS_CAUSES_H
#define IBHERALD_COMMON_FAULTS_CAUSES_H

#include "common/faults/fault_set.h"

/* Hosts that go away within this time of each other may be taking turns to reboot. */
#define WAVE_TIME (15 * MINUTE)

struct causes {
	struct fault_set *set;
	const struct store *store; /* for finding the ports of a host */

	int64_t departures[2]; /* when the last hosts went away, the newest first */
	int64_t longest_absence; /* among the hosts of the current wave of reboots that are back */
};

void causes_note_opened(struct causes *c, struct fault *f);
/* Like causes_note_opened(), for a fault that is known only from the event that ends it. */
void causes_note_unseen(struct causes *c, struct fault *f);
void causes_note_ended(struct causes *c, const struct fault *f);
/*
 * Call this when @f has been over for SETTLING_TIME. The faults that it explained and that are
 * still open become incidents of their own.
 */
void causes_note_settled(struct causes *c, const struct fault *f);
/* Sets @f->host_ports from the store. Call it again when the store has changed. */
void causes_count_ports(struct causes *c, struct fault *f);

/* How long a host may be away during a wave of reboots before it counts as not coming back. */
int64_t causes_reboot_timeout(const struct causes *c);

#endif
