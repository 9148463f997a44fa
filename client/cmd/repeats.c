/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/die.h"
#include "client/cmd/repeats.h"
#include "common/faults/fault.h"

/* Two engines that both watch tell of one change within this time, their clocks' error included. */
#define LAG_MAX (10 * SEC)
#define TELLINGS 8

struct telling {
	enum event_type type;
	int64_t time; /* 0 if this entry is unused */
	uint64_t sources; /* a bit for each that has told it */
};

/* One property of one port, cable or switch, such as whether it is up. */
struct topic {
	struct index_entry entry;
	SLIST_ENTRY(topic) link;
	struct telling latest[TELLINGS]; /* the newest last */
};

static struct topic *topic_of(struct repeats *r, const struct event *e)
{
	/* Each engine has its own word on the master, and here they are one. */
	uint64_t key = event_subject(e) == SUBJECT_MASTER ? SUBJECT_MASTER : fault_topic(e);
	struct topic *topic = index_get(&r->by_topic, key);

	if (topic)
		return topic;
	topic = need(calloc(1, sizeof(*topic)));
	index_add(&r->by_topic, &topic->entry, key, topic);
	SLIST_INSERT_HEAD(&r->topics, topic, link);
	return topic;
}

bool repeats_take(struct repeats *r, const struct event *e, size_t source)
{
	size_t number = source % REPEAT_SOURCES;
	uint64_t own = UINT64_C(1) << number;
	int64_t *view_changed_at = &r->view_changed_at[number];

	if (event_subject(e) == SUBJECT_VIEW ||
	    (event_subject(e) == SUBJECT_SM && e->id.run != r->runs[number])) {
		r->runs[number] = e->id.run;
		*view_changed_at = e->time;
	}
	/* A role, a view and a notice are each subnet manager's own. */
	if (event_subject(e) == SUBJECT_SM || event_subject(e) == SUBJECT_VIEW ||
	    event_subject(e) == SUBJECT_NOTICE || event_subject(e) == SUBJECT_UNKNOWN)
		return false;
	struct telling *all = topic_of(r, e)->latest, *newest = &all[TELLINGS - 1];

	bool alternates = event_begins_fault(e) || event_type_that_begins(e->type) != EVENT_UNKNOWN;

	for (struct telling *t = all; t <= newest; t++) {
		/* One that takes over tells what still holds, however long ago it was told. */
		bool still_holds = t == newest && alternates;
		bool saw_it_too = *view_changed_at <= t->time && e->time - t->time <= LAG_MAX;
		bool is_same_change = still_holds || saw_it_too;

		if (t->time && t->type == e->type && is_same_change && !(t->sources & own)) {
			/* The source is past the older ones too, whether or not it saw them. */
			for (struct telling *passed = all; passed <= t; passed++)
				passed->sources |= own;
			return true;
		}
	}
	for (struct telling *passed = all; passed <= newest; passed++)
		passed->sources |= own;
	memmove(all, all + 1, (TELLINGS - 1) * sizeof(*all));
	*newest = (struct telling){ e->type, e->time, own };
	return false;
}

void repeats_free(struct repeats *r)
{
	for (struct topic *topic = SLIST_FIRST(&r->topics), *next; topic; topic = next) {
		next = SLIST_NEXT(topic, link);
		free(topic);
	}
	index_free(&r->by_topic);
}
