/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The pager for Alertmanager's /api/v2/alerts. An alert's labels come from the
 * fabric alone, so any engine can renew or resolve what another has fired.
 */
#include <stdlib.h>

#include "common/model/event_text.h"
#include "common/model/json.h"
#include "common/util/json.h"
#include "common/util/map.h"
#include "plugin/server/paging/pager.h"

/* Alertmanager forgets its alerts when it restarts. */
#define RENEW_INTERVAL (30 * SEC)
/* If nobody is left to renew an alert, it must not pass for mended. */
#define LIFETIME DAY
#define GATHER_TIME (100 * MSEC)
#define ALERTS_PER_POST 500

struct alert {
	struct event event; /* that began it, or one like that */
	bool is_resolved, is_unposted, is_in_post;
	bool is_in_state;
};

struct alerts {
	struct map all; /* by event_topic() */
	int64_t due_at, renew_at;
};

static const struct kind {
	const char *name, *severity;
} kinds[EVENT_TYPES] = {
	[EVENT_PORT_DOWN] = { "InfinibandPortDown", "warning" },
	[EVENT_HOST_DOWN] = { "InfinibandHostCrashed", "warning" },
	[EVENT_SWITCH_DOWN] = { "InfinibandSwitchDown", "critical" },
	[EVENT_LINK_DOWN] = { "InfinibandLinkDown", "warning" },
	[EVENT_LINK_FLAPPING] = { "InfinibandLinkFlapping", "warning" },
	[EVENT_LINK_ERRORS] = { "InfinibandLinkErrors", "warning" },
	[EVENT_LINK_UNRELIABLE] = { "InfinibandLinkUnreliable", "warning" },
	[EVENT_LINK_DEGRADED] = { "InfinibandLinkDegraded", "warning" },
	[EVENT_SM_MISSING] = { "InfinibandNoMaster", "critical" },
	[EVENT_VIEW_LOST] = { "IbheraldViewLost", "critical" },
};

static void *alerts_create(enum format format UNUSED)
{
	struct alerts *set = calloc(1, sizeof(*set));

	if (set)
		set->due_at = NEVER;
	return set;
}

static void alerts_destroy(void *pager)
{
	map_free(&((struct alerts *)pager)->all, free);
	free(pager);
}

static void mark_unposted(struct alerts *set, struct alert *a, int64_t now)
{
	a->is_unposted = true;
	set->due_at = MIN(set->due_at, now + GATHER_TIME);
}

/* One that is firing keeps its labels, also if its subject has been renamed since. */
static struct alert *set_alert(struct alerts *set, const struct event *fault, bool is_resolved,
			       int64_t now)
{
	struct alert *a = map_get(&set->all, event_topic(fault));

	if (!a) {
		a = calloc(1, sizeof(*a));
		if (!a || map_put(&set->all, event_topic(fault), a) < 0) {
			free(a);
			return NULL;
		}
		a->event = *fault;
		a->event.port.aliases = NULL;
	}
	a->is_resolved = is_resolved;
	mark_unposted(set, a, now);
	return a;
}

static int alerts_take_event(void *pager, const struct event *event, int64_t now)
{
	struct event fault = event_unwrap(event);
	bool begins = event_begins_fault(&fault);

	if (*fault.silenced &&
	    (begins || !map_get(&((struct alerts *)pager)->all, event_topic(&fault))))
		return 0;
	/* Every standby begins by reading the fabric. */
	if (begins && fault.reason == REASON_STARTING)
		return 0;
	if (!begins)
		fault.type = event_type_that_begins(fault.type);
	if (!kinds[fault.type].name)
		return 0;
	if (!set_alert(pager, &fault, !begins, now))
		return -1;
	fault.type = EVENT_HOST_DOWN;
	return event->type != EVENT_PORT_FORGOTTEN || set_alert(pager, &fault, true, now) ? 0 : -1;
}

static bool is_about_fabric(const struct alert *a)
{
	return !(event_types[a->event.type].flags & EVENT_FOR_ALL);
}

static bool is_left_to_master(const struct alert *a)
{
	return is_about_fabric(a) && !a->is_unposted;
}

static bool is_done(const struct alert *a)
{
	return a->is_resolved && !a->is_unposted;
}

static void drop_alerts(struct alerts *set, bool (*is_dropped)(const struct alert *a))
{
	for (struct map_entry *at = LIST_FIRST(&set->all.all), *next; at; at = next) {
		next = LIST_NEXT(at, link);
		if (is_dropped(at->by_key.item))
			free(map_remove(&set->all, at->by_key.key));
	}
}

/* What the state lacks may only be unknown now. So that resolves nothing, unless after a gap. */
static int alerts_take_state(void *pager, const struct fabric_state *state, int64_t now)
{
	struct alerts *set = pager;

	set->renew_at = now + RENEW_INTERVAL;
	if (state->leaves_pushing)
		drop_alerts(set, is_left_to_master);
	for (size_t i = 0; !state->leaves_pushing && i < state->faults.count; i++) {
		const struct open_fault *fault = &state->faults.all[i];

		/* Another engine may have fired it before it was silenced. */
		if (fault->silence && !state->has_new_terms &&
		    !map_get(&set->all, event_topic(&fault->event)))
			continue;

		struct alert *a = set_alert(set, &fault->event, fault->silence != 0, now);

		if (!a)
			return -1;
		a->is_in_state = true;
	}
	map_foreach(struct alert, a, &set->all) {
		if (state->follows_gap && !a->is_in_state && is_about_fabric(a))
			a->is_resolved = true;
		a->is_in_state = false;
		mark_unposted(set, a, now);
	}
	return 0;
}

static bool alerts_want_state(const void *pager, bool has_new_terms, int64_t now)
{
	return has_new_terms || now >= ((const struct alerts *)pager)->renew_at;
}

static int64_t alerts_due(const void *pager, bool at_once)
{
	const struct alerts *set = pager;

	return at_once && set->due_at != NEVER ? 0 : set->due_at;
}

/* A host's cable may come back in another port, so its place is no label of the host's alerts. */
static json_t *subject_labels(const struct event *e)
{
	switch (event_subject(e)) {
	case SUBJECT_PORT:
	case SUBJECT_HOST:
		return json_pack("{so ss*}", "guid", json_guid(e->port.guid), "host",
				 *e->port.host ? e->port.host : NULL);
	case SUBJECT_SWITCH:
		return json_pack("{ss so}", "switch", e->port.name, "switch_guid",
				 json_guid(e->port.node_guid));
	case SUBJECT_LINK:
		return json_pack("{ss so so}", "switch", e->peer.name, "switch_guid",
				 json_guid(e->peer.node_guid), "switch_port",
				 json_sprintf("%u", e->peer.num));
	case SUBJECT_VIEW:
		return json_pack("{so}", "sm", json_guid(e->sm));
	default:
		return json_object();
	}
}

static json_t *json_alert(const struct alert *a, int64_t wall)
{
	const struct kind *kind = &kinds[a->event.type];
	json_t *labels = json_pack("{ss ss ss}", "alertname", kind->name, "severity",
				   kind->severity, "source", "ibherald");
	int64_t began = a->event.time ? MIN(a->event.time, wall) : wall;
	char text[EVENT_TEXT_LEN];

	if (json_merge(labels, subject_labels(&a->event)) < 0) {
		json_decref(labels);
		return NULL;
	}
	event_text(&a->event, text);
	return json_pack("{so s{ss} so so}", "labels", labels, "annotations", "summary", text,
			 "startsAt", json_time(began), "endsAt",
			 json_time(a->is_resolved ? wall : wall + LIFETIME));
}

static int alerts_write(void *pager, struct buffer *body, int64_t now UNUSED)
{
	struct alerts *set = pager;
	int64_t wall = clock_wall();
	size_t count = 0;

	buffer_printf(body, "[");
	map_foreach(struct alert, a, &set->all) {
		a->is_in_post = a->is_unposted && count < ALERTS_PER_POST;
		if (!a->is_in_post)
			continue;
		buffer_printf(body, "%s", count++ ? "," : "");
		if (json_append(body, json_alert(a, wall)) < 0)
			return -1;
	}
	buffer_printf(body, "]\n");
	return body->failed ? -1 : 0;
}

static void alerts_note_posted(void *pager)
{
	struct alerts *set = pager;

	set->due_at = NEVER;
	map_foreach(struct alert, a, &set->all) {
		if (a->is_in_post)
			a->is_in_post = a->is_unposted = false;
		if (a->is_unposted)
			set->due_at = 0;
	}
	drop_alerts(set, is_done);
}

const struct pager_ops alert_pager = {
	.create = alerts_create,
	.take_event = alerts_take_event,
	.take_state = alerts_take_state,
	.wants_state = alerts_want_state,
	.due = alerts_due,
	.write = alerts_write,
	.note_posted = alerts_note_posted,
	.destroy = alerts_destroy,
};
