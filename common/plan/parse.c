/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes a plan of a text, with the reader for its format. */
#include <stdlib.h>
#include <string.h>

#include "common/plan/ibnetdiscover.h"
#include "common/plan/plan.h"
#include "common/plan/table.h"

static int read_any_format(struct reading *r, const char *text, size_t len)
{
	if (len > PLAN_TEXT_MAX)
		return reading_fail(r, "it is larger than %zu MiB", PLAN_TEXT_MAX / MIB);
	if (memchr(text, '\0', len))
		return reading_fail(r, "this is not a text file in UTF-8; save it as UTF-8");
	if (table_read(r, text, len) < 0)
		return -1;
	if (r->plan->format != FORMAT_TABLE && ibnetdiscover_read(r, text, len) < 0)
		return -1;
	if (r->plan->cable_count)
		return 0;
	r->line = 0;
	if (r->plan->format == FORMAT_TABLE)
		return reading_fail(r, "it has no cables below its headings");
	return reading_fail(
		r,
		"it has no cables; it must be the output of ibnetdiscover, or a table with headings such as Host,Device,Switch,Port or StartDevice,StartPort,EndDevice,EndPort");
}

struct plan *plan_parse(const char *text, size_t len, char *error, size_t size)
{
	struct reading r = { .plan = calloc(1, sizeof(*r.plan)), .error = error, .size = size };

	if (!r.plan) {
		reading_out_of_memory(&r);
		return NULL;
	}
	if (read_any_format(&r, len ? text : "", len) < 0) {
		plan_free(r.plan);
		return NULL;
	}
	return r.plan;
}

void plan_free(struct plan *plan)
{
	if (plan)
		planned_free(plan);
	free(plan);
}

size_t plan_cable_count(const struct plan *plan)
{
	return plan->cable_count;
}
