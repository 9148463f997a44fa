/* SPDX-License-Identifier: BSD-2-Clause */
#include "client/cmd/die.h"
#include "client/cmd/explain.h"
#include "common/model/json.h"
#include "common/model/place.h"
#include "common/util/base.h"

#define HISTORY_BEFORE 10
#define HISTORY_AFTER 5
/* A port number is one byte. */
#define PORT_NUMBERS 256
/* A cable that was mended longer ago than this is no suspect. */
#define TROUBLE_AGE (3600 * SEC)
/* A time is often given to the minute, and a timeout comes after its cause. */
#define AFTER_TIME (600 * SEC)

json_t *record_json(const struct record *r)
{
	return r ? json_loads(r->line, 0, NULL) : NULL;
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
	/* A switch's own events stand for those of its hosts. */
	return end->num ? e->peer.num == end->num :
			  event_subject(e) == SUBJECT_LINK || e->reason == REASON_LINK_DOWN;
}

static json_t *history_of(const struct story *s,
			  bool (*belongs)(const struct event *e, const void *arg), const void *arg,
			  int64_t at)
{
	const struct record *last[HISTORY_BEFORE + HISTORY_AFTER];
	json_t *list = need(json_array());
	size_t count = 0, after = 0;

	for (const struct record *r = s->records; r < s->records + s->count; r++) {
		if (!belongs(&r->event, arg))
			continue;
		if (r->event.time > at + AFTER_TIME ||
		    (r->event.time > at && after == HISTORY_AFTER))
			break;
		after += r->event.time > at;
		last[count++ % ARRAY_LEN(last)] = r;
	}
	for (size_t i = count - MIN(count, HISTORY_BEFORE + after); i < count; i++)
		json_array_append_new(list, record_json(last[i % ARRAY_LEN(last)]));
	return list;
}

json_t *explain_place(const struct story *s, uint64_t node_guid, unsigned int num, int64_t until)
{
	return history_of(s, is_at_place, &(struct peer){ .node_guid = node_guid, .num = num },
			  until);
}

/* The number of the port of @leaf whose cable has failed by @f, or 0. */
static uint8_t failed_port(const struct fault *f, uint64_t leaf)
{
	const struct event *e = &f->event;

	if (!fault_is_fall(f) && e->type != EVENT_LINK_FLAPPING)
		return 0;
	if (e->peer.node_guid == leaf)
		return e->peer.num;
	return e->port.node_guid == leaf ? e->port.num : 0;
}

static json_t *cables_of(const struct story *s, const struct port_status *p, int64_t at)
{
	const struct fault *last[PORT_NUMBERS] = { 0 };
	json_t *list = need(json_array());

	for (const struct fault *f = s->faults; f < s->faults + s->fault_count; f++) {
		uint8_t num = failed_port(f, p->peer.node_guid);
		/* Its own down and up are in its history. */
		bool is_own =
			f->event.port.guid == p->port.guid && f->event.type == EVENT_PORT_DOWN;

		if (num && !is_own && fault_overlaps(f, at - TROUBLE_AGE, at) &&
		    (!last[num] || f->from > last[num]->from))
			last[num] = f;
	}
	for (int num = 0; num < PORT_NUMBERS; num++) {
		const struct fault *f = last[num];
		const struct record *began = f ? story_find(s, f->event.id) : NULL;

		if (began)
			json_array_append_new(
				list,
				json_pack("{si so so*}", "num", num, "event", record_json(began),
					  "until", f->until <= at ? json_time(f->until) : NULL));
	}
	return list;
}

json_t *explain_port(const struct story *s, const struct port_status *p, int64_t at, int64_t until)
{
	json_t *entry = need(json_port_status(p, NULL));
	const struct record *cause = story_find(s, p->cause);

	if (p->state == STATE_UNKNOWN)
		cause = story_blindness(s, at);
	else if (!cause && p->reason)
		cause = story_last_down(s, p->port.guid, at);
	if (!p->since)
		json_object_set_new(entry, "since", json_null());
	if (cause)
		json_object_set_new(entry, "cause_event", record_json(cause));
	json_object_set_new(entry, "history", history_of(s, is_of_port, p, until));
	json_object_set_new(entry, "cables", cables_of(s, p, at));
	return entry;
}
