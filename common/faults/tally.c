/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/fault_set.h"
#include "common/faults/tally.h"
#include "common/model/json.h"

/* However short, a failure ends the jobs on it, so it weighs as much as this time of trouble. */
#define FAILURE_WEIGHT HOUR

int64_t tally_time_of(const struct tally *t, const struct fault *f)
{
	return MAX(MIN(f->until, t->until) - MAX(f->from, t->since), 0);
}

/* Adds a zeroed value. Returns NULL without memory. */
static void *add_to(struct tally *t, struct map *map, uint64_t key, size_t size)
{
	void *value = calloc(1, size);

	if (value && map_put(map, key, value) == 0)
		return value;
	free(value);
	t->has_failed = true;
	return NULL;
}

static struct cable_tally *cable_of(struct tally *t, const struct event *e)
{
	uint64_t ends[] = { e->port.node_guid, e->port.num, e->peer.node_guid, e->peer.num };
	uint64_t key = hash_numbers(ends, ARRAY_LEN(ends));
	struct cable_tally *c = map_get(&t->by_ends, key);

	return c ? c : add_to(t, &t->by_ends, key, sizeof(*c));
}

void tally_note_event(struct tally *t, const struct event *e)
{
	bool is_of_cable = event_subject(e) == SUBJECT_LINK || event_subject(e) == SUBJECT_PORT;

	if (!is_of_cable || (e->reason != REASON_RETIRED && e->reason != REASON_REPLACED) ||
	    e->time > t->until)
		return;
	struct cable_tally *c = cable_of(t, e);

	if (c)
		*c = (struct cable_tally){ .replaced_at = e->time };
}

static void take_cable(struct tally *t, const struct fault *f)
{
	const struct event *e = &f->event;
	struct cable_tally *c = cable_of(t, e);

	if (!c || f->from < c->replaced_at)
		return;
	struct failings *sum = &c->failings;
	bool lasts = f->until > t->until;

	if (event_state(e) == STATE_DOWN) {
		sum->outages++;
		sum->time_down += tally_time_of(t, f);
		sum->is_down |= lasts;
	} else {
		sum->has[event_types[e->type].defect] |= lasts;
	}
	sum->flaps += e->type == EVENT_LINK_FLAPPING;
	sum->alarms += e->type == EVENT_LINK_ERRORS;
	if (e->type == EVENT_LINK_ERRORS)
		sum->errors += e->errors.count;
	if (e->type == EVENT_LINK_ERRORS || e->type == EVENT_LINK_FLAPPING)
		sum->time_impaired += tally_time_of(t, f);
	sum->is_listed = true;
	/* A cable is called unreliable some time after the failure that makes it so. */
	if (e->type == EVENT_LINK_UNRELIABLE ? !sum->last_failure : f->from >= sum->last_failure) {
		sum->last_failure = f->from;
		c->port = e->port;
		c->peer = e->peer;
	}
}

static struct incident_tally *incident_of(struct tally *t, uint64_t id)
{
	struct incident_tally *in = map_get(&t->by_id, id);

	if (in || t->by_id.index.count == INCIDENTS_MAX)
		return in;
	return add_to(t, &t->by_id, id, sizeof(*in));
}

static void take_port_of_switch(struct tally *t, const struct fault *f)
{
	struct incident_tally *in = incident_of(t, f->cause);
	uint64_t host = hash_mix(f->cause) + place_of_host(&f->event.port);

	if (!in || (f->host_ports > 1 && map_get(&t->hosts_counted, host)))
		return;
	if (f->host_ports > 1)
		t->has_failed |= map_put(&t->hosts_counted, host, t) < 0;
	in->hosts++;
}

/* A takeover is listed once, by its new master. No engine watched before its start. */
static bool is_incident(const struct fault *f)
{
	enum event_type type = f->event.type;

	return type == EVENT_SWITCH_DOWN || type == EVENT_SM_MISSING || type == EVENT_SM_MASTER ||
	       type == EVENT_SM_ISOLATED || (type == EVENT_SM_STOPPED && f->from);
}

void tally_take(struct tally *t, const struct fault *f)
{
	if (!fault_overlaps(f, t->since, t->until))
		return;
	if (is_incident(f)) {
		struct incident_tally *in = incident_of(t, f->id);

		t->incidents_left_out += !in;
		if (in)
			in->fault = *f;
		return;
	}
	if (!fault_matches(f, t->filter, t->store))
		return;
	if (f->cause && f->blame == BLAME_SWITCH && f->event.type == EVENT_PORT_DOWN)
		take_port_of_switch(t, f);
	if (*f->event.silenced)
		return;
	if (fault_is_departure(f)) {
		t->departures++;
		t->time_of_departures += tally_time_of(t, f);
	}
	if (fault_blame(f, t->until) == BLAME_CABLE)
		take_cable(t, f);
}

/* A cable that the engine holds to be bad comes before any that has only a past. */
static bool is_bad(const struct failings *f)
{
	return f->has[DEFECT_FLAPPING] || f->has[DEFECT_ERRORS] || f->has[DEFECT_UNRELIABLE];
}

static int64_t weight_of(const struct failings *f)
{
	return (int64_t)(f->outages + f->flaps + f->alarms) * FAILURE_WEIGHT + f->time_down +
	       f->time_impaired;
}

static int compare_cables(const void *x, const void *y)
{
	const struct cable_tally *a = *(struct cable_tally *const *)x,
				 *b = *(struct cable_tally *const *)y;
	int order = is_bad(&b->failings) - is_bad(&a->failings);

	if (!order)
		order = compare_numbers((uint64_t)weight_of(&b->failings),
					(uint64_t)weight_of(&a->failings));
	return order ? order : compare_numbers(a->port.guid, b->port.guid);
}

static int compare_incidents(const void *x, const void *y)
{
	const struct incident_tally *a = *(struct incident_tally *const *)x,
				    *b = *(struct incident_tally *const *)y;

	return compare_numbers((uint64_t)a->fault.from, (uint64_t)b->fault.from);
}

/* Every engine has its own word on a missing master, and the first stands for them all. */
static void drop_repeats(struct tally *t)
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

void tally_finish(struct tally *t)
{
	t->cables = calloc(t->by_ends.index.count + 1, sizeof(void *));
	t->incidents = calloc(t->by_id.index.count + 1, sizeof(void *));
	t->has_failed |= !t->cables || !t->incidents;
	if (t->has_failed)
		return;
	map_foreach(struct cable_tally, c, &t->by_ends) {
		if (c->failings.is_listed)
			t->cables[t->cable_count++] = c;
	}
	map_foreach(struct incident_tally, in, &t->by_id) {
		if (in->fault.id && (in->hosts || fault_matches(&in->fault, t->filter, t->store)))
			t->incidents[t->incident_count++] = in;
	}
	qsort(t->cables, t->cable_count, sizeof(void *), compare_cables);
	qsort(t->incidents, t->incident_count, sizeof(void *), compare_incidents);
	drop_repeats(t);
}

void tally_free(struct tally *t)
{
	map_free(&t->by_ends, free);
	map_free(&t->by_id, free);
	map_free(&t->hosts_counted, NULL);
	free(t->cables);
	free(t->incidents);
}

size_t tally_problems(const struct failings *f, const char *words[DEFECTS + 1])
{
	size_t count = 0;

	if (f->is_down)
		words[count++] = "down";
	for (int defect = 0; defect < DEFECTS; defect++) {
		if (f->has[defect])
			words[count++] = defect_names[defect];
	}
	return count;
}

static json_t *json_cable(const struct cable_tally *c)
{
	const struct failings *f = &c->failings;
	json_t *problems = json_array();
	const char *words[DEFECTS + 1];

	for (size_t i = 0, count = tally_problems(f, words); i < count; i++)
		json_array_append_new(problems, json_string(words[i]));
	return json_pack("{so so si sf si si sI so? so}", "port", json_port(&c->port), "peer",
			 json_peer(&c->peer), "outages", f->outages, "seconds_down",
			 (double)f->time_down / SEC, "flaps", f->flaps, "error_alarms", f->alarms,
			 "errors", (json_int_t)f->errors, "last_failure",
			 f->last_failure ? json_time(f->last_failure) : NULL, "problems", problems);
}

json_t *json_worst_cables(const struct tally *t, size_t count)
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
