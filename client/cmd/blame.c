/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "client/cmd/blame.h"
#include "client/cmd/die.h"
#include "common/util/array.h"
#include "common/util/base.h"

/* A switch's death is told within this time of its first cable's. */
#define SWITCH_TIME (3 * SEC)
/* The ports of a host that goes down all fall within this time. */
#define TOGETHER_TIME (10 * SEC)

struct outage {
	struct index_entry entry;
	struct culprit *culprit;
	enum subject subject; /* a port, a link, or for a crash a host */
	bool is_excused;
	int64_t from, until;
};

static struct culprit *culprit_of(struct blame *b, const struct event *e)
{
	uint64_t ends[] = { e->port.node_guid, e->port.num, e->peer.node_guid, e->peer.num };
	uint64_t key = hash_numbers(ends, ARRAY_LEN(ends));
	struct culprit *c = index_get(&b->by_ends, key);

	if (!c) {
		c = need(calloc(1, sizeof(*c)));
		*(struct culprit **)need(ARRAY_APPEND(b->culprits, b->count)) = c;
		index_add(&b->by_ends, &c->entry, key, c);
	}
	c->port = e->port;
	c->port.aliases = NULL;
	c->peer = e->peer;
	return c;
}

static uint64_t outage_key(const struct event *e, enum subject subject)
{
	return hash_numbers((uint64_t[]){ e->port.guid, e->port.num, subject }, 3);
}

/* A host that loses all its links together has rebooted, or lost its power. */
static void excuse_siblings(struct blame *b, struct outage *new)
{
	for (size_t i = b->outage_count; i-- && new->from - b->outages[i]->from <= TOGETHER_TIME;) {
		struct outage *o = b->outages[i];

		if (o->subject == SUBJECT_PORT &&
		    o->culprit->port.guid != new->culprit->port.guid &&ports_are_of_one_host(
						     &o->culprit->port, &new->culprit->port))
			o->is_excused = new->is_excused = true;
	}
}

static void excuse_cables_of(struct blame *b, const struct event *death)
{
	for (size_t i = b->outage_count; i-- && death->time - b->outages[i]->from <= SWITCH_TIME;) {
		const struct culprit *c = b->outages[i]->culprit;

		if (c->port.node_guid == death->port.node_guid ||
		    c->peer.node_guid == death->port.node_guid)
			b->outages[i]->is_excused = true;
	}
}

static void end_outage(struct blame *b, const struct event *e)
{
	struct outage *o = index_get(&b->open, outage_key(e, event_subject(e)));

	if (!o)
		return;
	o->until = e->time;
	index_remove(&b->open, &o->entry);
}

static void begin_outage(struct blame *b, const struct event *e)
{
	struct outage *o = need(calloc(1, sizeof(*o)));
	bool had_crashed = index_get(&b->open, outage_key(e, SUBJECT_HOST)) != NULL;

	*o = (struct outage){ .culprit = culprit_of(b, e),
			      .subject = event_subject(e),
			      .from = e->time,
			      .until = NEVER };
	o->is_excused = had_crashed || e->reason != REASON_LINK_DOWN || *e->silenced;
	if (o->subject == SUBJECT_PORT && e->reason == REASON_LINK_DOWN)
		excuse_siblings(b, o);
	*(struct outage **)need(ARRAY_APPEND(b->outages, b->outage_count)) = o;
	index_add(&b->open, &o->entry, outage_key(e, o->subject), o);
}

static void take_defect(struct blame *b, const struct event *e)
{
	bool counts = e->time >= b->since && !*e->silenced;
	struct culprit *c = culprit_of(b, e);

	if (e->type == EVENT_LINK_CLEAN && counts && e->errors.count > c->errors_told)
		c->errors += e->errors.count - c->errors_told;
	if (e->type == EVENT_LINK_ERRORS)
		c->errors_told = e->errors.count;
	if (!counts || (e->type != EVENT_LINK_ERRORS && e->type != EVENT_LINK_FLAPPING))
		return;
	if (e->type == EVENT_LINK_ERRORS) {
		c->errors += e->errors.count;
		c->alarms++;
	} else {
		c->flaps++;
	}
	c->last_failure = e->time;
}

void blame_take(void *blame, const struct event *e, const char *line UNUSED)
{
	struct blame *b = blame;

	if (e->time > b->until)
		return;
	if (e->type == EVENT_SWITCH_DOWN) {
		excuse_cables_of(b, e);
	} else if (event_changes_defect(e)) {
		take_defect(b, e);
	} else if (event_subject(e) != SUBJECT_SWITCH &&
		   (event_state(e) != STATE_UNKNOWN || event_forgets(e))) {
		end_outage(b, e);
		if (event_state(e) == STATE_DOWN && e->reason != REASON_UNREACHABLE)
			begin_outage(b, e);
	}
}

static unsigned int failures_of(const struct culprit *c)
{
	return c->outages + c->flaps + c->alarms;
}

static int compare_culprits(const void *x, const void *y)
{
	const struct culprit *a = *(struct culprit *const *)x, *b = *(struct culprit *const *)y;
	int order = compare_numbers(failures_of(b), failures_of(a));

	if (!order)
		order = compare_numbers((uint64_t)b->time_down, (uint64_t)a->time_down);
	return order ? order : compare_numbers(b->errors, a->errors);
}

void blame_finish(struct blame *b)
{
	size_t kept = 0;

	for (size_t i = 0; i < b->outage_count; i++) {
		const struct outage *o = b->outages[i];
		struct culprit *c = o->culprit;

		if (o->is_excused || o->until <= b->since)
			continue;
		c->outages++;
		c->time_down += MIN(o->until, b->until) - MAX(o->from, b->since);
		c->last_failure = MAX(c->last_failure, o->from);
	}
	for (size_t i = 0; i < b->count; i++) {
		if (b->culprits[i]->last_failure)
			b->culprits[kept++] = b->culprits[i];
		else
			free(b->culprits[i]);
	}
	b->count = kept;
	if (kept)
		qsort(b->culprits, kept, sizeof(void *), compare_culprits);
}

void blame_free(struct blame *b)
{
	while (b->count)
		free(b->culprits[--b->count]);
	while (b->outage_count)
		free(b->outages[--b->outage_count]);
	free(b->culprits);
	free(b->outages);
	index_free(&b->by_ends);
	index_free(&b->open);
}
