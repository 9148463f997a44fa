/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>

#include "common/plan/comparison.h"
#include "common/util/text.h"

void comparison_tell(const struct comparison *c, struct plan_difference *difference,
		     const char *format, ...)
{
	char text[EVENT_TEXT_LEN];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	difference->text = text;
	c->note(c->arg, difference);
	difference->text = NULL;
}

static struct rate planned_rate(const struct comparison *c, const struct planned_cable *planned)
{
	struct rate rate = planned->rate;

	if (rate.speed == SPEED_FDR10 && !c->can_tell_fdr10)
		rate.speed = SPEED_QDR;
	return rate;
}

bool comparison_is_sound(const struct comparison *c, const struct planned_cable *planned,
			 const struct cabling_entry *found)
{
	return found->state == STATE_UP &&
	       !(found->rate.lanes && rate_is_lower(found->rate, planned_rate(c, planned)));
}

/* A table need not give a host's port. */
static const char *end_label(char out[LABEL_LEN], const struct peer *end)
{
	return end->num ? peer_label(out, end) : end->name;
}

void comparison_tell_cable(const struct comparison *c, const struct cable_check *check,
			   struct plan_difference *d)
{
	char room[3][LABEL_LEN], row[24] = "";
	const char *labels[2] = { end_label(room[0], &check->ends[0]),
				  end_label(room[1], &check->ends[1]) };
	/* It is more useful to say where a host is cabled now than what is in its old place. */
	int at = check->found[1] && (!check->found[0] || !check->is_on_switch[1]) ? 1 : 0;
	const struct cabling_entry *found = check->found[at];

	d->row = check->planned->line;
	if (c->plan->format == FORMAT_TABLE)
		snprintf(row, sizeof(row), " (row %u)", d->row);
	if (!found) {
		d->kind = PLAN_MISSING;
		comparison_tell(c, d, "%s to %s%s", labels[0], labels[1], row);
	} else if (check->found[0] != check->found[1]) {
		d->kind = PLAN_MISWIRED;
		d->found = &found->ends[check->far[at]];
		comparison_tell(c, d, "%s is cabled to %s, and should be to %s%s", labels[at],
				peer_label(room[2], d->found), labels[!at], row);
	} else if (found->state != STATE_UP) {
		d->kind = PLAN_UNSEEN;
		comparison_tell(c, d, "%s to %s is out of view%s", labels[0], labels[1], row);
	} else {
		struct rate is = found->rate, was = planned_rate(c, check->planned);

		d->kind = PLAN_SLOWER;
		comparison_tell(c, d, "%s to %s is %ux %s, and should be %ux %s", labels[0],
				labels[1], is.lanes, speed_names[is.speed], was.lanes,
				speed_names[was.speed]);
	}
}

void comparison_tell_unexpected(const struct comparison *c, const struct cabling_entry *cable)
{
	struct plan_difference d = { .kind = PLAN_UNEXPECTED,
				     .ends = { cable->ends[0], cable->ends[1] } };
	char first[LABEL_LEN], second[LABEL_LEN];

	comparison_tell(c, &d, "%s to %s", peer_label(first, &cable->ends[1]),
			peer_label(second, &cable->ends[0]));
}
