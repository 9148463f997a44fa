/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares a fabric with a plan, by name or by GUID as its format asks. */
#include "common/plan/compare_guids.h"
#include "common/plan/compare_names.h"
#include "common/plan/plan.h"

const char *const plan_difference_names[PLAN_DIFFERENCE_KINDS] = {
	"missing", "miswired", "unexpected", "slower", "unknown", "replaced", "unknown_name"
};

int plan_compare(const struct plan *plan, struct cabling *fabric, bool can_tell_fdr10,
		 void (*note)(void *arg, const struct plan_difference *difference), void *arg)
{
	struct comparison c = { .plan = plan,
				.fabric = fabric,
				.can_tell_fdr10 = can_tell_fdr10,
				.note = note,
				.arg = arg };
	int rc = fabric_nodes_collect(&c.nodes, fabric);

	for (size_t i = 0; i < fabric->count; i++) {
		struct cabling_entry *cable = fabric->all[i];

		cable->is_accounted_for = cable->state == STATE_DOWN;
		cable->is_claimed[0] = cable->is_claimed[1] = false;
	}
	if (!rc)
		rc = plan->format == FORMAT_TABLE ? compare_names(&c) : compare_guids(&c);
	fabric_nodes_free(&c.nodes);
	return rc;
}
