/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/incidents.h"

#include <stdlib.h>
#include <string.h>

#include "common/faults/fault_text.h"
#include "common/model/host.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

/* What has lasted this long when it can first be told is no longer news. */
#define OLD_TIME (40 * SEC)
/* Any more are told once again after a restart. */
#define SAVED_MAX 2000
/* In a saved line these stand for the type of a fault of a whole host. */
#define HOST_GONE "host.gone"
#define HOST_CRASHED "host.crashed"

static void incident_free(void *incident)
{
	names_free(&((struct incident *)incident)->ports);
	free(incident);
}

void incidents_free(struct incidents *set)
{
	map_free(&set->all, incident_free);
}

static struct incident *add(struct incidents *set, uint64_t topic)
{
	struct incident *in = calloc(1, sizeof(*in));

	if (in && map_put(&set->all, topic, in) == 0)
		return in;
	free(in);
	return NULL;
}

enum course incident_course(const struct incident *in)
{
	if (!in->is_open && in->is_told)
		return COURSE_ENDED;
	if (in->fault.is_silenced)
		return COURSE_NONE;
	if (!in->is_open)
		return in->ends ? COURSE_BRIEF : COURSE_NONE;
	if (in->is_due_again)
		return COURSE_STILL;
	if (in->is_told)
		return COURSE_NONE;
	return in->is_old ? COURSE_STILL : COURSE_BEGAN;
}

/*
 * Nobody need hear that a standby has read the fabric. Nor that the ports of a kernel which
 * has returned while no engine ran have answered one after the other.
 */
static bool is_news_once_over(const struct fault *f)
{
	bool is_left_of_crash =
		f->event.type == EVENT_HOST_DOWN && !f->is_whole_host && !f->event.id.seq;

	return f->from && f->event.reason != REASON_STARTING && !is_left_of_crash;
}

static void note_end(struct incident *in, const struct scene *s, int64_t now)
{
	struct standing standing = standing_of(&in->fault, &s->history->store);

	fault_end_text(&in->fault, &standing.subject, in->end_text);
	digest_name(in->end_name, &standing.subject);
	in->is_open = false;
	in->changed_at = in->ripe_at = now;
	in->ends += is_news_once_over(&in->fault);
}

static void note_open(struct incident *in, const struct scene *s, const struct fault *f,
		      int64_t now)
{
	enum course before = incident_course(in);

	if (!in->is_open)
		in->is_old = !f->from || s->wall - f->from > OLD_TIME;
	in->is_open = true;
	in->fault = *f;
	in->is_due_again |= f->is_silenced;
	in->ripe_at = scene_wait(s, f) ? now + scene_wait(s, f) : MIN(in->ripe_at, now);
	if (incident_course(in) != before)
		in->changed_at = now;
}

static int take_incident(struct incidents *set, const struct scene *s, const struct fault *f,
			 int64_t now)
{
	struct incident *in = map_get(&set->all, f->topic);
	bool is_open = scene_is_open(s, f), is_current = in && in->is_open && in->fault.id == f->id;

	if (!is_open && !is_current && f->serial <= set->serial)
		return 0;
	if (!in)
		in = add(set, f->topic);
	if (!in)
		return -1;
	/* The open one of a topic comes first, and has the last word. */
	if (in->is_seen && in->is_open) {
		in->ends += !is_open && !in->is_told;
	} else if (is_open) {
		note_open(in, s, f, now);
	} else {
		in->fault = *f;
		note_end(in, s, now);
	}
	in->is_seen = true;
	return 0;
}

/* From now on its cause is told in its place. */
static void absorb(struct incidents *set, const struct fault *f)
{
	struct incident *in = map_get(&set->all, f->topic);

	if (!in || in->is_seen || (in->fault.id != f->id && !fault_is_open(f)))
		return;
	set->told_has_changed |= in->is_told;
	incident_free(map_remove(&set->all, f->topic));
}

static bool is_forgotten(const struct fault *f)
{
	return !fault_is_open(f) && event_types[f->ending].flags & EVENT_FORGETS;
}

static void add_member(struct incidents *set, const struct fault *f, const struct fault *cause)
{
	struct incident *in = map_get(&set->all, cause->topic);

	if (!in || in->fault.id != cause->id || incident_course(in) == COURSE_NONE ||
	    f->is_silenced)
		return;
	in->awaits_ports |= !in->is_open && fault_is_open(f);
	if (cause->event.type != EVENT_SWITCH_DOWN || f->event.type != EVENT_PORT_DOWN ||
	    fault_is_open(f) != in->is_open || is_forgotten(f) != is_forgotten(cause))
		return;
	if (!in->has_ports)
		names_free(&in->ports);
	in->has_ports = true;
	names_add(&in->ports, f->event.port.host);
}

/* Its fault is of an earlier run, or left the set while we were not looking. */
static void review_unseen(struct incident *in, const struct scene *s, int64_t now)
{
	struct fault *f = &in->fault;
	struct host_view host;

	if (!in->is_told) {
		in->is_open = false;
		return;
	}
	in->is_due_again = false;
	if (!scene_shows_well(s, f))
		return;
	f->ending = event_type_that_ends(f->event.type);
	f->until = s->wall;
	if (f->is_whole_host) {
		f->event = standing_of(f, &s->history->store).subject;
		host_find(&host, &s->history->store.ports, &f->event.port);
		f->host_ports = (uint16_t)host.count;
	}
	note_end(in, s, now);
}

int incidents_compare(struct incidents *set, const struct scene *s, int64_t now)
{
	const struct fault_set *faults = &s->history->ledger.set;

	map_foreach(struct incident, in, &set->all)
		in->is_seen = in->has_ports = in->awaits_ports = false;
	foreach_fault(f, faults) {
		if (!scene_has(s, f))
			continue;
		if (scene_cause(s, f))
			absorb(set, f);
		else if (!fault_is_absorbed(f) && take_incident(set, s, f, now) < 0)
			return -1;
	}
	foreach_fault(f, faults) {
		const struct fault *cause = scene_cause(s, f);

		if (cause && scene_has(s, f))
			add_member(set, f, cause);
	}
	map_foreach(struct incident, in, &set->all) {
		if (in->is_open && !in->is_seen)
			review_unseen(in, s, now);
	}
	set->serial = faults->serial;
	incidents_tidy(set);
	return 0;
}

static const char *phrase_for_many(const struct fault *f, bool has_ended)
{
	const struct fault_kind *kind = &fault_kinds[f->event.type];

	if (has_ended && (f->ending_reason || is_forgotten(f)))
		return "faults have ended, as their subjects are forgotten";
	if (!has_ended && fault_is_of_one_rail(f))
		return "ports are lost to hosts that have others";
	return has_ended ? kind->many_ended : kind->many;
}

struct piece incident_piece(const struct incident *in)
{
	const struct fault *f = &in->fault;
	bool has_ended = incident_course(in) == COURSE_ENDED;
	struct piece p = { .course = incident_course(in),
			   .many = phrase_for_many(f, has_ended),
			   .times = has_ended ? 1 : in->ends + in->is_open,
			   .lasted = in->is_open ? 0 : f->until - f->from,
			   .time = has_ended ? f->until : f->from,
			   .is_critical = fault_kinds[f->event.type].severity == SEVERITY_CRITICAL,
			   .ports = &in->ports,
			   .ports_are = "down" };

	if (has_ended) {
		text_copy(p.text, sizeof(p.text), in->end_text);
		text_copy(p.name, sizeof(p.name), in->end_name);
		p.ports_are = is_forgotten(f) ? "forgotten" : "up";
	} else {
		fault_text(f, p.text);
		digest_name(p.name, &f->event);
	}
	return p;
}

void incidents_note_told(struct incidents *set, struct incident *in)
{
	set->told_has_changed |= in->is_told != in->is_open;
	in->is_told = in->is_open;
	in->is_due_again = false;
	in->ends = 0;
	names_free(&in->ports);
}

void incidents_tidy(struct incidents *set)
{
	for (struct map_entry *at = LIST_FIRST(&set->all.all), *next; at; at = next) {
		const struct incident *in = at->by_key.item;

		next = LIST_NEXT(at, link);
		if (!in->is_open && incident_course(in) == COURSE_NONE)
			incident_free(map_remove(&set->all, at->by_key.key));
	}
}

static uint64_t *guid_of_subject(struct fault *f)
{
	if (!is_about_fabric(f))
		return &f->event.sm;
	return event_subject(&f->event) == SUBJECT_SWITCH ? &f->event.port.node_guid :
							    &f->event.port.guid;
}

static const char *saved_type(const struct fault *f)
{
	if (!f->is_whole_host)
		return event_types[f->event.type].name;
	return f->event.reason == REASON_LINK_DOWN ? HOST_GONE : HOST_CRASHED;
}

void incidents_save(const struct incidents *set, struct buffer *told)
{
	char guid[GUID_TEXT_LEN];
	size_t count = 0;

	buffer_free(told);
	map_foreach(struct incident, in, &set->all) {
		struct fault *f = &in->fault;

		if (in->is_told && count++ < SAVED_MAX)
			buffer_printf(told, "%s %s %u\n", saved_type(f),
				      guid_format(guid, *guid_of_subject(f)), f->event.port.num);
	}
}

static bool read_saved(char *line, struct fault *f)
{
	const char *type = strsep(&line, " "), *guid = strsep(&line, " ");
	uint64_t num;

	*f = (struct fault){ .until = NEVER };
	f->event.reason = strcmp(type, HOST_GONE) ? REASON_NONE : REASON_LINK_DOWN;
	f->is_whole_host = f->event.reason || !strcmp(type, HOST_CRASHED);
	f->event.type = f->is_whole_host ? EVENT_HOST_DOWN : event_type_named(type);
	if (!line || !fault_kinds[f->event.type].alert || !guid_parse(guid, guid_of_subject(f)) ||
	    !number_parse(line, 10, UINT8_MAX, &num))
		return false;
	f->event.port.num = (uint8_t)num;
	f->topic = f->is_whole_host ? whole_host_topic(&f->event.port) : fault_topic(&f->event);
	return true;
}

int incidents_restore(struct incidents *set, const char *told)
{
	char *copy = strdup(told), *rest = copy;
	int rc = copy ? 0 : -1;
	struct fault f;

	for (char *line; !rc && (line = strsep(&rest, "\n"));) {
		if (!read_saved(line, &f) || map_get(&set->all, f.topic))
			continue;
		struct incident *in = add(set, f.topic);

		if (in)
			*in = (struct incident){ .fault = f, .is_open = true, .is_told = true };
		else
			rc = -1;
	}
	free(copy);
	return rc;
}
