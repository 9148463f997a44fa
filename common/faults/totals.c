/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/faults/fault_set.h"
#include "common/faults/totals.h"
#include "common/model/json.h"
#include "common/util/array.h"

/* Even a short failure ends the jobs on a cable, so each ranks like this much time down. */
#define FAILURE_WEIGHT HOUR

/* How much of the fault lies in the span. */
static int64_t time_of(const struct totals *t, const struct fault *f)
{
	return MAX(MIN(f->until, t->until) - MAX(f->from, t->since), 0);
}

/* Adds a zeroed value. Returns NULL without memory. */
static void *add_to(struct totals *t, struct map *map, uint64_t key, size_t size)
{
	void *value = calloc(1, size);

	if (value && map_put(map, key, value) == 0)
		return value;
	free(value);
	t->has_failed = true;
	return NULL;
}

static struct cable_totals *cable_of(struct totals *t, const struct event *e)
{
	uint64_t key = hash_pair(e->port.node_guid, e->port.num) +
		       hash_pair(e->peer.node_guid, e->peer.num);
	struct cable_totals *c = map_get(&t->by_ends, key);

	return c ? c : add_to(t, &t->by_ends, key, sizeof(*c));
}

static void note_removed(struct cable_totals *c, const struct event *e)
{
	c->was_removed = true;
	memcpy(c->health, e->removed, sizeof(c->health));
}

/* A cable that is known to have been taken out keeps its row, as a warranty claim comes later. */
static void begin_anew(struct totals *t, struct cable_totals *c, const struct event *e,
		       bool is_removal)
{
	struct cable_totals *earlier = is_removal ? malloc(sizeof(*c)) : NULL;

	t->has_failed |= is_removal && !earlier;
	if (earlier) {
		*earlier = *c;
		note_removed(earlier, e);
		t->removed_count++;
	}
	*c = (struct cable_totals){ .replaced_at = e->time, .earlier = earlier ?: c->earlier };
}

void totals_note_event(struct totals *t, const struct event *e)
{
	bool is_of_cable = event_subject(e) == SUBJECT_LINK || event_subject(e) == SUBJECT_PORT;

	if (!is_of_cable || (e->reason != REASON_RETIRED && e->reason != REASON_REPLACED))
		return;
	bool is_removal = e->type == EVENT_LINK_CLEARED && e->reason == REASON_REPLACED;
	struct cable_totals *c = cable_of(t, e);

	if (!c)
		return;
	if (e->time <= t->until) {
		begin_anew(t, c, e, is_removal);
		return;
	}
	if (is_removal && !c->is_gone)
		note_removed(c, e);
	c->is_gone = true;
}

static void take_cable(struct totals *t, const struct fault *f)
{
	const struct event *e = &f->event;
	struct cable_totals *c = cable_of(t, e);
	/* Errors date from the reading before them, which may be older than the cable's record. */
	int64_t seen_at = fault_kinds[e->type].begins_unseen && e->late_ms ? e->time : f->from;

	while (c && seen_at < c->replaced_at)
		c = c->earlier;
	if (!c)
		return;
	struct cable_counts *sum = &c->failings;
	bool lasts = f->until > t->until;

	if (event_state(e) == STATE_DOWN) {
		sum->outages++;
		sum->time_down += time_of(t, f);
		sum->is_down |= lasts;
	} else if (e->type == EVENT_CHECK_BIT_ERRORS) {
		sum->has_bit_errors |= lasts;
	} else {
		sum->has[event_types[e->type].defect] |= lasts;
	}
	sum->flaps += e->type == EVENT_LINK_FLAPPING;
	sum->alarms += e->type == EVENT_LINK_ERRORS || e->type == EVENT_CHECK_BIT_ERRORS;
	if (e->type == EVENT_LINK_ERRORS)
		sum->errors += e->errors.count;
	if (e->type == EVENT_LINK_ERRORS || e->type == EVENT_LINK_FLAPPING)
		sum->time_impaired += time_of(t, f);
	sum->is_listed = true;
	/* A cable is called unreliable some time after the failure that makes it so. */
	if (e->type == EVENT_LINK_UNRELIABLE ? !sum->last_failure : f->from >= sum->last_failure) {
		sum->last_failure = f->from;
		c->port = e->port;
		c->peer = e->peer;
	}
}

static struct incident_totals *incident_of(struct totals *t, uint64_t id)
{
	struct incident_totals *in = map_get(&t->by_id, id);

	if (in || t->by_id.index.count == INCIDENTS_MAX)
		return in;
	return add_to(t, &t->by_id, id, sizeof(*in));
}

static void take_port_of_switch(struct totals *t, const struct fault *f)
{
	struct incident_totals *in = incident_of(t, f->cause);
	uint64_t host = key_of_host(&f->event.port);

	if (!in)
		return;
	for (size_t i = 0; f->host_ports > 1 && i < in->host_count; i++) {
		if (in->hosts[i] == host)
			return;
	}
	uint64_t *added = ARRAY_APPEND(in->hosts, in->host_count);

	t->has_failed |= !added;
	/* Machines with one port each may all have one name. */
	if (added)
		*added = f->host_ports > 1 ? host : f->event.port.guid;
}

/*
 * A takeover is listed once, by its new master. The time before an engine's oldest event is no
 * incident.
 */
static bool is_incident(const struct fault *f)
{
	enum event_type type = f->event.type;

	return type == EVENT_SWITCH_DOWN || type == EVENT_SM_MISSING || type == EVENT_SM_MASTER ||
	       type == EVENT_SM_CHANGED || type == EVENT_SM_ISOLATED ||
	       (type == EVENT_SM_STOPPED && f->from) ||
	       fault_kinds[type].concerns == CONCERNS_ROUTES;
}

static void take_fault(struct totals *t, const struct fault *f)
{
	bool is_of_bits = f->event.type == EVENT_CHECK_BIT_ERRORS;

	if (!fault_overlaps(f, t->since, t->until))
		return;
	if (is_incident(f)) {
		struct incident_totals *in = incident_of(t, f->id);

		t->incidents_left_out += !in;
		if (in)
			in->fault = *f;
		return;
	}
	if ((event_is_finding(&f->event) && !is_of_bits) || !fault_matches(f, t->filter, t->store))
		return;
	if (f->cause && f->blame == BLAME_SWITCH && f->event.type == EVENT_PORT_DOWN)
		take_port_of_switch(t, f);
	if (*f->event.silenced)
		return;
	if (fault_is_departure(f)) {
		t->departures++;
		t->time_of_departures += time_of(t, f);
	}
	if (is_of_bits || fault_blame(f, t->until) == BLAME_CABLE)
		take_cable(t, f);
}

/* What began as planned work and outlasts its silence is a failure from then on. */
void totals_take(struct totals *t, const struct fault *f)
{
	if (!*f->event.silenced || !f->unsilenced_at || f->unsilenced_at > t->until) {
		take_fault(t, f);
		return;
	}
	struct fault rest = *f;

	rest.from = f->unsilenced_at;
	*rest.event.silenced = '\0';
	take_fault(t, &rest);
}

/* A cable that has one of these defects now ranks before any with only past failures. */
static bool is_bad(const struct cable_counts *f)
{
	return f->has[DEFECT_FLAPPING] || f->has[DEFECT_ERRORS] || f->has[DEFECT_UNRELIABLE] ||
	       f->has_bit_errors;
}

static int64_t weight_of(const struct cable_counts *f)
{
	return (int64_t)(f->outages + f->flaps + f->alarms) * FAILURE_WEIGHT + f->time_down +
	       f->time_impaired;
}

static int compare_cables(const void *x, const void *y)
{
	const struct cable_totals *a = *(struct cable_totals *const *)x,
				  *b = *(struct cable_totals *const *)y;
	int order = a->was_removed - b->was_removed;

	if (!order)
		order = is_bad(&b->failings) - is_bad(&a->failings);
	if (!order)
		order = compare_numbers((uint64_t)weight_of(&b->failings),
					(uint64_t)weight_of(&a->failings));
	return order ? order : compare_numbers(a->port.guid, b->port.guid);
}

static int compare_incidents(const void *x, const void *y)
{
	const struct incident_totals *a = *(struct incident_totals *const *)x,
				     *b = *(struct incident_totals *const *)y;

	return compare_numbers((uint64_t)a->fault.from, (uint64_t)b->fault.from);
}

/* Every engine reports a missing master. Of reports that overlap, only the first is kept. */
static void drop_duplicates(struct totals *t)
{
	int64_t missing_until = -1;
	size_t kept = 0;

	for (size_t i = 0; i < t->incident_count; i++) {
		const struct fault *f = &t->incidents[i]->fault;

		if (f->event.type == EVENT_SM_MISSING && f->from < missing_until)
			continue;
		if (f->event.type == EVENT_SM_MISSING)
			missing_until = f->until;
		t->incidents[kept++] = t->incidents[i];
	}
	t->incident_count = kept;
}

/* A host with several rails may lose two of its switches at once, and is lost only once. */
static void count_host_time(struct totals *t)
{
	struct map lost_until = { 0 };

	for (size_t i = 0; i < t->incident_count; i++) {
		struct incident_totals *in = t->incidents[i];
		struct fault *f = &in->fault;

		for (size_t k = 0; k < in->host_count; k++) {
			const int64_t *earlier = map_get(&lost_until, in->hosts[k]);
			struct fault rest = { .from = MAX(f->from, earlier ? *earlier : 0),
					      .until = f->until };

			in->host_time += time_of(t, &rest);
			if (rest.from < rest.until && !*f->event.silenced)
				t->has_failed |= map_put(&lost_until, in->hosts[k], &f->until) < 0;
		}
	}
	map_free(&lost_until, NULL);
}

static bool is_wanted(const struct totals *t, const struct incident_totals *in,
		      const struct sm_set *engines)
{
	const struct fault *f = &in->fault;

	if (engines && f->event.type != EVENT_SWITCH_DOWN && !sm_set_has(engines, f->event.sm))
		return false;
	return f->id && (in->host_count || fault_matches(f, t->filter, t->store));
}

/* What is in that place now says nothing of a span after which the cable was replaced. */
static void add_health(const struct totals *t, struct cable_totals *c)
{
	struct link_end end = { c->port.guid, c->port.num };
	const struct link_status *link =
		c->is_gone || c->was_removed ? NULL : store_link(t->store, end);

	if (link && link->end[1].num == c->peer.num && link_end_equal(link->end[0], end))
		memcpy(c->health, link->health, sizeof(c->health));
}

void totals_finish(struct totals *t, const struct sm_set *engines)
{
	t->cables = calloc(t->by_ends.index.count + t->removed_count + 1, sizeof(void *));
	t->incidents = calloc(t->by_id.index.count + 1, sizeof(void *));
	t->has_failed |= !t->cables || !t->incidents;
	if (t->has_failed)
		return;
	map_foreach(struct cable_totals, latest, &t->by_ends) {
		for (struct cable_totals *c = latest; c; c = c->earlier) {
			if (!c->failings.is_listed)
				continue;
			add_health(t, c);
			t->cables[t->cable_count++] = c;
		}
	}
	map_foreach(struct incident_totals, in, &t->by_id) {
		if (is_wanted(t, in, engines))
			t->incidents[t->incident_count++] = in;
	}
	qsort(t->cables, t->cable_count, sizeof(void *), compare_cables);
	qsort(t->incidents, t->incident_count, sizeof(void *), compare_incidents);
	drop_duplicates(t);
	count_host_time(t);
}

static void incident_free(void *incident)
{
	free(((struct incident_totals *)incident)->hosts);
	free(incident);
}

static void cables_free(void *latest)
{
	for (struct cable_totals *c = latest, *earlier; c; c = earlier) {
		earlier = c->earlier;
		free(c);
	}
}

void totals_free(struct totals *t)
{
	map_free(&t->by_ends, cables_free);
	map_free(&t->by_id, incident_free);
	free(t->cables);
	free(t->incidents);
}

size_t totals_problems(const struct cable_totals *c, const char *words[PROBLEMS_MAX])
{
	const struct cable_counts *f = &c->failings;
	size_t count = 0;

	if (c->was_removed)
		words[count++] = "replaced";
	if (f->is_down)
		words[count++] = "down";
	for (int defect = 0; defect < DEFECTS; defect++) {
		if (f->has[defect])
			words[count++] = defect_names[defect];
	}
	if (f->has_bit_errors)
		words[count++] = "bit_errors";
	return count;
}

static json_t *json_cable(const struct cable_totals *c)
{
	const struct cable_counts *f = &c->failings;
	json_t *problems = json_array();
	const char *words[PROBLEMS_MAX];

	for (size_t i = 0, count = totals_problems(c, words); i < count; i++)
		json_array_append_new(problems, json_string(words[i]));
	json_t *cable = json_pack(
		"{so so si sf si si sI so? so}", "port", json_port(&c->port), "peer",
		json_peer(&c->peer), "outages", f->outages, "seconds_down",
		(double)f->time_down / SEC, "flaps", f->flaps, "error_alarms", f->alarms, "errors",
		(json_int_t)f->errors, "last_failure",
		f->last_failure ? json_time(f->last_failure) : NULL, "problems", problems);

	json_merge(cable, json_link_health(c->health));
	return cable;
}

json_t *json_worst_cables(const struct totals *t, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < MIN(count, t->cable_count); i++) {
		if (json_array_append_new(list, json_cable(t->cables[i])) < 0) {
			json_decref(list);
			return NULL;
		}
	}
	return list;
}
