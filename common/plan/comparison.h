/* SPDX-License-Identifier: BSD-2-Clause */
/* What the comparisons by GUID and by name share: their inputs, and the sentence for each finding.
 */
#ifndef IBHERALD_COMMON_PLAN_COMPARISON_H
#define IBHERALD_COMMON_PLAN_COMPARISON_H

#include "common/model/event/event_text.h"
#include "common/plan/fabric_nodes.h"
#include "common/plan/plan.h"
#include "common/plan/planned.h"

struct comparison {
	const struct plan *plan;
	struct cabling *fabric;
	struct fabric_nodes nodes;
	bool can_tell_fdr10; /* only a master's tables tell FDR10 from QDR */
	void (*note)(void *arg, const struct plan_difference *difference);
	void *arg;
};

/* A planned cable beside what the fabric has in its two ports. */
struct cable_check {
	const struct planned_cable *planned;
	struct peer ends[2]; /* as the sentence names them */
	bool is_on_switch[2];
	struct cabling_entry *found[2]; /* NULL for a port without a link */
	int far[2]; /* the index of each found cable's other end */
};

/* Gives @difference its text, and hands it to the caller of plan_compare(). */
void comparison_tell(const struct comparison *c, struct plan_difference *difference,
		     const char *format, ...) PRINTF_LIKE(3, 4);
/* Whether a cable that joins the right ports is also up, and fast enough. */
bool comparison_is_sound(const struct comparison *c, const struct planned_cable *planned,
			 const struct cabling_entry *found);
/* Tells what is wrong with a cable that is not as planned. @difference has its ends already. */
void comparison_tell_cable(const struct comparison *c, const struct cable_check *check,
			   struct plan_difference *difference);
void comparison_tell_unexpected(const struct comparison *c, const struct cabling_entry *cable);

#endif
