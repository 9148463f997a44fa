/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/fault_text.h"
#include "common/faults/incidents.h"
#include "common/model/address/place.h"
#include "common/model/store/host_names.h"
#include "common/util/array.h"
#include "common/util/map.h"
#include "common/util/text.h"

/* So many switches that go down, each this soon after the last, have one cause, such as their
 * power. */
#define MANY_SWITCHES 8
#define TOGETHER_TIME (5 * SEC)

bool fault_list_add(struct fault_list *list, const struct fault *f)
{
	const struct fault **added =
		array_append((void **)&list->all, &list->count, sizeof(void *));

	if (added)
		*added = f;
	return added;
}

/*
 * Whether @f is shown as part of @cause. It is not if it is open while the cause has ended, or if
 * the cause is silenced and @f is not.
 */
static bool is_shown_under(const struct fault *f, const struct fault *cause)
{
	return cause && (fault_is_open(cause) || !fault_is_open(f)) &&
	       (f->is_silenced || !cause->is_silenced);
}

static struct incidents group_by_cause(const struct fault_list *faults)
{
	struct incidents set = { .all = calloc(faults->count + 1, sizeof(*set.all)) };
	struct map by_id = { 0 };

	set.has_failed = !set.all;
	for (size_t i = 0; set.all && i < faults->count; i++) {
		set.all[i].fault = faults->all[i];
		set.has_failed |= map_put(&by_id, faults->all[i]->id, &set.all[i]) < 0;
	}
	for (size_t i = 0; set.all && i < faults->count; i++) {
		const struct fault *f = faults->all[i];
		struct incident *cause = f->cause ? map_get(&by_id, f->cause) : NULL;

		if (!cause || !is_shown_under(f, faults->all[cause - set.all]))
			continue;
		set.all[i].fault = NULL;
		if (f->event.type == EVENT_PORT_DOWN && f->blame == BLAME_SWITCH)
			set.has_failed |= !fault_list_add(&cause->ports, f);
	}
	map_free(&by_id, NULL);
	set.count = set.all ? faults->count : 0;
	return set;
}

static void drop_grouped(struct incidents *set)
{
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		if (set->all[i].fault)
			set->all[kept++] = set->all[i];
		else
			free(set->all[i].ports.all);
	}
	set->count = kept;
}

static bool are_all_neighbours_down(const struct store *store, const struct fault *f)
{
	const struct switch_status *sw = f->event.type == EVENT_SWITCH_DOWN ?
						 store_switch(store, f->event.port.node_guid) :
						 NULL;
	bool has_neighbour = false;

	for (unsigned int num = 1; sw && num <= sw->port.num; num++) {
		const struct switch_status *far =
			store_far_switch(store, (struct link_end){ sw->port.guid, (uint8_t)num });

		if (far && far->state != STATE_DOWN)
			return false;
		has_neighbour |= far != NULL;
	}
	return has_neighbour;
}

static int compare_times(const void *x, const void *y)
{
	const struct fault *a = ((const struct incident *)x)->fault,
			   *b = ((const struct incident *)y)->fault;
	int order = compare_numbers((uint64_t)b->from, (uint64_t)a->from);

	return order ? order : compare_numbers(a->topic, b->topic);
}

/* Ranks a fault by how much of the fabric it concerns; the higher comes first. */
static int extent_of(const struct fault *f)
{
	if (event_types[f->event.type].flags & EVENT_FOR_ALL)
		return 4;
	if (f->is_whole_host)
		return 3;
	if (event_is_finding(&f->event))
		return fault_kinds[f->event.type].concerns == CONCERNS_ALL ? 4 : 0;
	if (event_subject(&f->event) == SUBJECT_LINK)
		return 0;
	return fault_is_of_one_rail(f) ? 1 : 2;
}

static int compare_severity(const void *x, const void *y)
{
	const struct incident *first = x, *second = y;
	const struct fault *a = first->fault, *b = second->fault;
	const int orders[] = {
		a->is_silenced - b->is_silenced,
		compare_numbers(fault_severity(b), fault_severity(a)),
		extent_of(b) - extent_of(a),
		compare_numbers(fault_sign(a), fault_sign(b)),
		compare_numbers(a->event.type, b->event.type),
		first->is_behind - second->is_behind,
		compare_numbers(second->ports.count, first->ports.count),
	};

	for (size_t i = 0; i < ARRAY_LEN(orders); i++) {
		if (orders[i])
			return orders[i];
	}
	return compare_times(x, y);
}

/* A cable is one thing to replace, so its worst fault stands for the others. */
static void join_cables(struct incidents *set)
{
	struct map by_end = { 0 };

	for (struct incident *in = set->all; in < set->all + set->count; in++) {
		const struct event *e = &in->fault->event;
		uint64_t end = hash_pair(e->port.guid, e->port.num);

		if (event_subject(e) != SUBJECT_LINK && e->type != EVENT_PORT_DOWN &&
		    !(event_is_finding(e) && e->peer.node_guid))
			continue;
		struct incident *worst = map_get(&by_end, end);

		if (worst) {
			set->has_failed |= !fault_list_add(&worst->also, in->fault);
			in->fault = NULL;
		} else {
			set->has_failed |= map_put(&by_end, end, in) < 0;
		}
	}
	map_free(&by_end, NULL);
	drop_grouped(set);
}

static int compare_falls(const void *x, const void *y)
{
	const struct fault *a = (*(struct incident *const *)x)->fault,
			   *b = (*(struct incident *const *)y)->fault;

	return a->is_silenced != b->is_silenced ?
		       a->is_silenced - b->is_silenced :
		       compare_numbers((uint64_t)a->from, (uint64_t)b->from);
}

static bool fell_together(const struct fault *earlier, const struct fault *later)
{
	return earlier->is_silenced == later->is_silenced &&
	       later->from - earlier->from <= TOGETHER_TIME;
}

/* Every engine chooses the same switch to stand for all: one at the edge of the loss. */
static void join_wave(struct incidents *set, struct incident **wave, size_t count)
{
	struct incident *lead = wave[0];

	for (size_t i = 1; i < count; i++) {
		if (wave[i]->is_behind != lead->is_behind ?
			    lead->is_behind :
			    wave[i]->fault->topic < lead->fault->topic)
			lead = wave[i];
	}
	for (size_t i = 0; i < count; i++) {
		if (wave[i] == lead)
			continue;
		set->has_failed |= !fault_list_add(&lead->switches, wave[i]->fault);
		for (size_t k = 0; k < wave[i]->ports.count; k++)
			set->has_failed |= !fault_list_add(&lead->ports, wave[i]->ports.all[k]);
		wave[i]->fault = NULL;
	}
}

static void join_switches(struct incidents *set)
{
	struct incident **falls = calloc(set->count + 1, sizeof(void *));
	size_t count = 0;

	set->has_failed |= !falls;
	for (size_t i = 0; falls && i < set->count; i++) {
		if (set->all[i].fault->event.type == EVENT_SWITCH_DOWN)
			falls[count++] = &set->all[i];
	}
	if (count)
		qsort(falls, count, sizeof(void *), compare_falls);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1;
		     end < count && fell_together(falls[end - 1]->fault, falls[end]->fault);)
			end++;
		if (end - first >= MANY_SWITCHES)
			join_wave(set, falls + first, end - first);
	}
	free(falls);
	drop_grouped(set);
}

void incidents_count(const struct fault_set *faults, size_t counts[SEVERITIES])
{
	struct fault_list own = { 0 };

	foreach_fault(f, faults) {
		if (!fault_is_open(f) || f->is_silenced || (f->cause && !f->outlasts_cause))
			continue;
		if (f->event.type != EVENT_SWITCH_DOWN || !fault_list_add(&own, f))
			counts[fault_severity(f)]++;
	}
	struct incidents set = group_by_cause(&own);

	join_switches(&set);
	counts[fault_kinds[EVENT_SWITCH_DOWN].severity] += set.has_failed ? own.count : set.count;
	incidents_free(&set);
	free(own.all);
}

struct incidents incidents_by_severity(const struct fault_list *faults, const struct store *store)
{
	struct incidents set = group_by_cause(faults);

	drop_grouped(&set);
	for (size_t i = 0; i < set.count; i++)
		set.all[i].is_behind = are_all_neighbours_down(store, set.all[i].fault);
	join_switches(&set);
	if (set.count)
		qsort(set.all, set.count, sizeof(*set.all), compare_severity);
	join_cables(&set);
	return set;
}

struct incidents incidents_by_time(const struct fault_list *faults)
{
	struct incidents set = group_by_cause(faults);

	drop_grouped(&set);
	if (set.count)
		qsort(set.all, set.count, sizeof(*set.all), compare_times);
	return set;
}

void incidents_free(struct incidents *set)
{
	for (size_t i = 0; i < set->count; i++) {
		free(set->all[i].ports.all);
		free(set->all[i].also.all);
		free(set->all[i].switches.all);
	}
	free(set->all);
}

static void describe_ports(struct buffer *text, const struct incident *in)
{
	struct host_names hosts = { 0 };

	for (size_t i = 0; i < in->ports.count; i++)
		host_names_add(&hosts, in->ports.all[i]->event.port.host);
	host_names_write_with(text, &hosts, "down", in->switches.count ? "them" : "it");
	host_names_free(&hosts);
}

/* The fault of an isolated engine does not name the engine's cable, so the store is asked. */
static void describe_own_cable(struct buffer *text, const struct fault *f,
			       const struct store *store)
{
	const struct port_record *own = ports_find(&store->ports, f->event.sm);
	char label[LABEL_LEN];

	if (!own || (f->event.reason != REASON_ISOLATED && f->event.type != EVENT_SM_ISOLATED))
		return;
	struct port_status status = status_from(own);

	if (status.peer.node_guid)
		buffer_printf(text, "; it is cabled to %s", peer_label(label, &status.peer));
}

static void shorten(char name[NAME_LEN])
{
	char room[NAME_LEN];

	text_copy(name, NAME_LEN, switch_short_name(room, name));
}

/* Appends the fault's sentence with short switch names, as in its title. */
static void describe_briefly(struct buffer *text, const struct fault *f)
{
	struct fault brief = *f;
	char sentence[EVENT_TEXT_LEN];

	shorten(brief.event.port.name);
	shorten(brief.event.peer.name);
	fault_text(&brief, fault_tense(f), sentence);
	buffer_printf(text, "%s", sentence);
}

static void describe_switches(struct buffer *text, const struct incident *in)
{
	struct host_names names = { 0 };
	char name[NAME_LEN];

	host_names_add(&names, switch_short_name(name, in->fault->event.port.name));
	for (size_t i = 0; i < in->switches.count; i++)
		host_names_add(&names,
			       switch_short_name(name, in->switches.all[i]->event.port.name));
	buffer_printf(text, "%zu switches have gone down together", in->switches.count + 1);
	host_names_write(text, &names);
	host_names_free(&names);
}

static json_t *json_switches(const struct fault_list *faults)
{
	json_t *list = faults->count ? json_array() : NULL;
	char title[EVENT_TEXT_LEN];

	for (size_t i = 0; i < faults->count; i++) {
		json_t *entry = json_fault(faults->all[i], clock_wall());

		fault_title(faults->all[i], title);
		json_object_set_new(entry, "title", json_string(title));
		json_array_append_new(list, entry);
	}
	return list;
}

static json_t *json_incident(const struct incident *in, const struct store *store)
{
	json_t *entry = json_fault(in->fault, clock_wall()), *also = json_array();
	char title[EVENT_TEXT_LEN];
	struct buffer text = { 0 };

	if (in->switches.count)
		describe_switches(&text, in);
	else
		describe_briefly(&text, in->fault);
	if (in->is_behind && !in->switches.count)
		buffer_printf(&text, ", as its neighbours are down");
	/* A link.down has no blame only if the engine was cut off at the time. */
	if (in->fault->event.type == EVENT_LINK_DOWN && in->fault->blame == BLAME_UNKNOWN)
		buffer_printf(&text, "; it may be the switch beyond it that is down");
	describe_ports(&text, in);
	describe_own_cable(&text, in->fault, store);
	for (size_t i = 0; i < in->also.count; i++)
		json_array_append_new(also, json_fault(in->also.all[i], clock_wall()));
	fault_title(in->fault, title);
	if (in->switches.count)
		text_format(title, sizeof(title), "%zu %s", in->switches.count + 1,
			    fault_phrase_for_many(in->fault));
	if (json_merge(entry,
		       json_pack("{ss so so so*}", "title", title, "text", json_take_text(&text),
				 "also", also, "switches", json_switches(&in->switches))) == 0)
		return entry;
	json_decref(entry);
	return NULL;
}

json_t *json_incidents(const struct incidents *set, size_t limit, const struct store *store)
{
	json_t *list = set->has_failed ? NULL : json_array();

	for (size_t i = 0; list && i < MIN(limit, set->count); i++) {
		if (json_array_append_new(list, json_incident(&set->all[i], store)) < 0) {
			json_decref(list);
			return NULL;
		}
	}
	return list;
}
