/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/duplicates.h"
#include "common/faults/fault.h"
#include "common/util/need.h"

/* Two engines that both watch tell of one change within this time, their clocks' error included. */
#define LAG_MAX (10 * SEC)
#define CHANGES_KEPT 8

struct change {
	enum event_type type;
	int64_t time; /* 0 if this entry is unused */
	uint64_t sources; /* a bit for each source that has reported this change, or a later one */
};

/* One property of one port, cable or switch, such as whether it is up. */
struct duplicate_group {
	struct index_entry entry;
	SLIST_ENTRY(duplicate_group) link;
	struct change latest[CHANGES_KEPT]; /* the newest last */
};

static struct duplicate_group *group_of(struct duplicates *d, const struct event *e)
{
	/* Each engine's reports on the master have their own topic, but here share one group. */
	uint64_t key = event_subject(e) == SUBJECT_MASTER ? SUBJECT_MASTER : fault_topic(e);
	struct duplicate_group *group = index_get(&d->by_topic, key);

	if (group)
		return group;
	group = need(calloc(1, sizeof(*group)));
	index_add(&d->by_topic, &group->entry, key, group);
	SLIST_INSERT_HEAD(&d->groups, group, link);
	return group;
}

bool duplicates_take(struct duplicates *d, const struct event *e, size_t source)
{
	size_t number = source % DUPLICATE_SOURCES;
	uint64_t own = UINT64_C(1) << number;
	int64_t *view_changed_at = &d->view_changed_at[number];

	if (event_subject(e) == SUBJECT_VIEW ||
	    (event_subject(e) == SUBJECT_SM && e->id.run != d->runs[number])) {
		d->runs[number] = e->id.run;
		*view_changed_at = e->time;
	}
	/* A role, a view and a notice are each subnet manager's own. */
	if (event_subject(e) == SUBJECT_SM || event_subject(e) == SUBJECT_VIEW ||
	    event_subject(e) == SUBJECT_NOTICE || event_subject(e) == SUBJECT_UNKNOWN)
		return false;
	struct change *all = group_of(d, e)->latest, *newest = &all[CHANGES_KEPT - 1];

	bool alternates = event_begins_fault(e) || event_type_that_begins(e->type) != EVENT_UNKNOWN;

	for (struct change *c = all; c <= newest; c++) {
		/* An engine that takes over reports what still holds, however old it is. */
		bool still_holds = c == newest && alternates;
		bool saw_it_too = *view_changed_at <= c->time && e->time - c->time <= LAG_MAX;
		bool is_same_change = still_holds || saw_it_too;

		if (c->time && c->type == e->type && is_same_change && !(c->sources & own)) {
			/* This source can no longer repeat the older changes either. */
			for (struct change *passed = all; passed <= c; passed++)
				passed->sources |= own;
			return true;
		}
	}
	for (struct change *passed = all; passed <= newest; passed++)
		passed->sources |= own;
	memmove(all, all + 1, (CHANGES_KEPT - 1) * sizeof(*all));
	*newest = (struct change){ e->type, e->time, own };
	return false;
}

void duplicates_free(struct duplicates *d)
{
	for (struct duplicate_group *group = SLIST_FIRST(&d->groups), *next; group; group = next) {
		next = SLIST_NEXT(group, link);
		free(group);
	}
	index_free(&d->by_topic);
}
