/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/ask/port_details.h"
#include "common/model/address/place.h"
#include "common/model/json.h"
#include "common/util/base.h"
#include "common/util/need.h"

#define HISTORY_BEFORE 10
#define HISTORY_AFTER 5
/* A port number is one byte. */
#define PORT_NUMBERS 256
/* A cable that was repaired longer ago than this is not listed. */
#define TROUBLE_AGE (3600 * SEC)
/* A time is often given to the minute, and a timeout comes after its cause. */
#define AFTER_TIME (600 * SEC)

json_t *timeline_event_json(const struct timeline_event *entry)
{
	return entry ? json_loads(entry->line, 0, NULL) : NULL;
}

static bool is_of_port(const struct event *e, const void *port)
{
	const struct port_status *p = port;

	if (event_subject(e) == SUBJECT_SWITCH)
		return e->port.node_guid == p->peer.node_guid;
	return e->port.guid == p->port.guid;
}

static bool is_at_place(const struct event *e, const void *place)
{
	const struct peer *end = place;

	if (e->port.node_guid == end->node_guid)
		return !end->num || e->port.num == end->num || event_subject(e) == SUBJECT_SWITCH;
	if (e->peer.node_guid != end->node_guid)
		return false;
	/* For a whole switch, hosts' events count only if their own link went down. */
	return end->num ? e->peer.num == end->num :
			  event_subject(e) == SUBJECT_LINK || e->reason == REASON_LINK_DOWN;
}

static json_t *history_of(const struct timeline *timeline,
			  bool (*belongs)(const struct event *e, const void *arg), const void *arg,
			  int64_t at)
{
	const struct timeline_event *last[HISTORY_BEFORE + HISTORY_AFTER];
	json_t *list = need(json_array());
	size_t count = 0, after = 0;

	for (const struct timeline_event *entry = timeline->records;
	     entry < timeline->records + timeline->count; entry++) {
		if (!belongs(&entry->event, arg))
			continue;
		if (entry->event.time > at + AFTER_TIME ||
		    (entry->event.time > at && after == HISTORY_AFTER))
			break;
		after += entry->event.time > at;
		last[count++ % ARRAY_LEN(last)] = entry;
	}
	for (size_t i = count - MIN(count, HISTORY_BEFORE + after); i < count; i++)
		json_array_append_new(list, timeline_event_json(last[i % ARRAY_LEN(last)]));
	return list;
}

json_t *details_of_place(const struct timeline *timeline, uint64_t node_guid, unsigned int num,
			 int64_t until)
{
	return history_of(timeline, is_at_place,
			  &(struct peer){ .node_guid = node_guid, .num = num }, until);
}

/* The number of the port of @leaf whose cable has the fault @f, or 0. */
static uint8_t failed_port(const struct fault *f, uint64_t leaf)
{
	const struct event *e = &f->event;

	if (!fault_is_link_loss(f) && e->type != EVENT_LINK_FLAPPING)
		return 0;
	if (e->peer.node_guid == leaf)
		return e->peer.num;
	return e->port.node_guid == leaf ? e->port.num : 0;
}

static json_t *cables_of(const struct timeline *timeline, const struct port_status *p, int64_t at)
{
	const struct fault *last[PORT_NUMBERS] = { 0 };
	json_t *list = need(json_array());

	for (const struct fault *f = timeline->faults; f < timeline->faults + timeline->fault_count;
	     f++) {
		uint8_t num = failed_port(f, p->peer.node_guid);
		/* The port's own down and up are already in its history. */
		bool is_own =
			f->event.port.guid == p->port.guid && f->event.type == EVENT_PORT_DOWN;

		if (num && !is_own && fault_overlaps(f, at - TROUBLE_AGE, at) &&
		    (!last[num] || f->from > last[num]->from))
			last[num] = f;
	}
	for (int num = 0; num < PORT_NUMBERS; num++) {
		const struct fault *f = last[num];
		const struct timeline_event *began =
			f ? timeline_find(timeline, f->event.id) : NULL;

		if (began)
			json_array_append_new(
				list, json_pack("{si so so*}", "num", num, "event",
						timeline_event_json(began), "until",
						f->until <= at ? json_time(f->until) : NULL));
	}
	return list;
}

json_t *details_of_port(const struct timeline *timeline, const struct port_status *p, int64_t at,
			int64_t until)
{
	json_t *entry = need(json_port_status(p, NULL));
	const struct timeline_event *cause = timeline_find(timeline, p->cause);

	if (p->state == STATE_UNKNOWN)
		cause = timeline_lapse_at(timeline, at);
	else if (!cause && p->reason)
		cause = timeline_last_down(timeline, p->port.guid, at);
	if (!p->since)
		json_object_set_new(entry, "since", json_null());
	if (cause)
		json_object_set_new(entry, "cause_event", timeline_event_json(cause));
	json_object_set_new(entry, "history", history_of(timeline, is_of_port, p, until));
	json_object_set_new(entry, "cables", cables_of(timeline, p, at));
	return entry;
}
