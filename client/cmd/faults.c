/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "client/cmd/die.h"
#include "client/cmd/faults.h"
#include "common/util/array.h"
#include "common/util/base.h"
#include "common/model/open_faults.h"

struct finder {
	const struct concern *concern;
	int64_t from, until;
	struct faults *faults;
	struct map latest; /* by event_topic(), the last fault, which may have ended */
	struct map roles; /* by the SM's GUID, its last event about that */
};

static bool concerns_cable(const struct map *cables, const struct event *e)
{
	return map_get(cables, end_key(e->port.node_guid, e->port.num)) ||
	       map_get(cables, end_key(e->peer.node_guid, e->peer.num));
}

static bool touches(const struct map *switches, const struct event *e)
{
	return map_get(switches, e->port.node_guid) || map_get(switches, e->peer.node_guid);
}

/* Returns BEARINGS if it has nothing to do with the targets. */
static enum bearing bearing_of(const struct concern *c, const struct event *e)
{
	enum subject subject = event_subject(e);
	uint64_t node = e->port.node_guid;

	if (subject == SUBJECT_MASTER || subject == SUBJECT_SM)
		return BEARING_MANAGER;
	if (subject == SUBJECT_SWITCH) {
		if (map_get(&c->leaves, node) || map_get(&c->switches, node))
			return BEARING_OWN;
		if (map_get(&c->between.switches, node))
			return BEARING_BETWEEN;
		return map_get(&c->other_leaves, node) ? BEARING_ALSO : BEARING_NEARBY;
	}
	bool is_of_fabric = subject != SUBJECT_HOST && e->type != EVENT_ADDRESS_CHANGED;
	bool is_other_rail = map_get(&c->other_ports, e->port.guid);
	/* All the rails of a host have one kernel. */
	bool is_own = map_get(&c->ports, e->port.guid) || concerns_cable(&c->cables, e) ||
		      (is_of_fabric && touches(&c->switches, e)) ||
		      (is_other_rail && subject == SUBJECT_HOST);

	if (!is_own && !(subject == SUBJECT_LINK && concerns_cable(&c->between.cables, e)))
		return is_other_rail || (is_of_fabric && touches(&c->cable_switches, e)) ?
			       BEARING_ALSO :
			       BEARINGS;
	/* That a cable has often failed does not say that it failed then. */
	if (e->type == EVENT_LINK_UNRELIABLE)
		return BEARING_NEARBY;
	return is_own ? BEARING_OWN : BEARING_BETWEEN;
}

static void keep_if_relevant(struct finder *f, struct fault fault)
{
	fault.bearing = bearing_of(f->concern, &fault.event);
	if (fault.bearing != BEARINGS && fault.from <= f->until && fault.until >= f->from)
		*(struct fault *)need(ARRAY_APPEND(f->faults->all, f->faults->count)) = fault;
}

static void begin(struct finder *f, struct fault fault)
{
	uint64_t topic = event_topic(&fault.event);
	struct fault *latest = map_get(&f->latest, topic);

	if (!latest) {
		latest = need(malloc(sizeof(*latest)));
		need_success(map_put(&f->latest, topic, latest));
	} else if (latest->until == NEVER) {
		return;
	}
	*latest = fault;
}

/* If its beginning is not in the story, that was some time after the last end. */
static void end(struct finder *f, const struct event *e)
{
	struct fault *latest = map_get(&f->latest, event_topic(e));

	if (!latest || latest->until != NEVER) {
		struct fault unseen = { .event = *e,
					.from = latest ? latest->until : 0,
					.until = NEVER };

		unseen.event.type = event_type_that_begins(e->type);
		begin(f, unseen);
		latest = map_get(&f->latest, event_topic(e));
	}
	latest->until = e->time;
	/* It was over at the very time of its end. */
	if (e->time > f->from)
		keep_if_relevant(f, *latest);
}

/* A start is no change of the master, and the time before it is unwatched. */
static bool is_takeover(struct finder *f, const struct record *r)
{
	const struct event *before = map_get(&f->roles, r->event.sm);

	need_success(map_put(&f->roles, r->event.sm, (void *)&r->event));
	if (!before || before->id.run != r->event.id.run)
		return false;
	return (before->type == EVENT_SM_STANDBY && r->event.type == EVENT_SM_MASTER) ||
	       (before->type == EVENT_SM_MASTER && r->event.type == EVENT_SM_STANDBY);
}

static void take_record(struct finder *f, const struct record *r)
{
	const struct event *e = &r->event;
	struct fault fault = { *e, r, e->time, NEVER, BEARINGS };
	bool is_new_lid = e->type == EVENT_ADDRESS_CHANGED && e->before.lid != e->port.lid;

	/* A port that is forgotten is as gone as ever, but the fabric has done without the others.
	 */
	if (e->type == EVENT_PORT_FORGOTTEN || event_subject(e) == SUBJECT_VIEW)
		return;
	if (event_begins_fault(e)) {
		begin(f, fault);
	} else if (event_type_that_begins(e->type) != EVENT_UNKNOWN) {
		end(f, e);
	} else if (is_new_lid || (event_subject(e) == SUBJECT_SM && is_takeover(f, r))) {
		fault.until = e->time;
		keep_if_relevant(f, fault);
	}
}

/* What is wrong now, and has no event in the story, is older than the journal. */
static void take_all_present(struct finder *f, const struct store *store)
{
	struct open_faults open;

	need_success(open_faults_find(&open, store));
	for (size_t i = 0; i < open.count; i++) {
		const struct event *e = &open.all[i].event;
		struct fault *told = map_get(&f->latest, event_topic(e));

		/* A link may have trained, or lost its signal again, since its event. */
		if (told)
			told->event.caveats = e->caveats;
		else
			begin(f, (struct fault){ .event = *e, .from = e->time, .until = NEVER });
	}
	free(open.all);
}

static int weight_of(const struct fault *f)
{
	bool is_down = event_state(&f->event) == STATE_DOWN;

	/* A switch's death explains that of its ports. */
	return 4 * (int)f->bearing + (is_down ? 0 : 2) +
	       (f->event.reason == REASON_UNREACHABLE && f->event.type == EVENT_PORT_DOWN);
}

static int compare_faults(const void *x, const void *y, void *start)
{
	const struct fault *a = x, *b = y;
	int64_t from = *(const int64_t *)start;
	int order = weight_of(a) - weight_of(b);

	/* Of those that began within the span the first says most, and of the others the last. */
	if (!order && a->from >= from && b->from >= from)
		return compare_numbers((uint64_t)a->from, (uint64_t)b->from);
	return order ? order : compare_numbers((uint64_t)b->from, (uint64_t)a->from);
}

void faults_find(struct faults *faults, const struct story *s, const struct concern *c,
		 int64_t from, int64_t until)
{
	struct finder f = { .concern = c, .from = from, .until = until, .faults = faults };

	for (size_t i = 0; i < s->count; i++)
		take_record(&f, &s->records[i]);
	take_all_present(&f, s->present);
	map_foreach(struct fault, open, &f.latest) {
		if (open->until == NEVER)
			keep_if_relevant(&f, *open);
	}
	if (faults->count)
		qsort_r(faults->all, faults->count, sizeof(*faults->all), compare_faults, &from);
	map_free(&f.latest, free);
	map_free(&f.roles, NULL);
}
