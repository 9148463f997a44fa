/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/model/json.h"
#include "common/model/store/links.h"
#include "common/util/base.h"
#include "common/util/text.h"

static enum state switch_state(const struct switch_status *sw)
{
	return sw->state == STATE_UP && sw->is_unseen ? STATE_UNKNOWN : sw->state;
}

static void set_trunk_state(struct link_view *v, const struct switch_status *a,
			    const struct switch_status *b)
{
	const struct link_status *link = v->link;

	v->since = MAX(link->since, MAX(a->since, b->since));
	if (link->state == STATE_DOWN || link->has[DEFECT_FLAPPING]) {
		v->reason = REASON_LINK_DOWN;
		v->since = link->since;
	} else if (a->state == STATE_DOWN || b->state == STATE_DOWN) {
		v->reason = REASON_UNREACHABLE;
	}
	if (v->reason)
		v->state = STATE_DOWN;
	else if (link->active && !a->is_unseen && !b->is_unseen)
		v->state = STATE_UP;
}

static void set_host_link_state(struct link_view *v, const struct port_record *host)
{
	/*
	 * The link's time is preferred, as the port's also moves when its kernel stops or resumes
	 * answering.
	 */
	v->since = host->state == STATE_DOWN || !v->link->since ? host->since : v->link->since;
	v->state = host->state;
	if (host->state == STATE_DOWN)
		v->reason = host->reason;
	if (host->state == STATE_UP && v->link->is_plane && !v->link->active) {
		v->state = STATE_DOWN;
		v->reason = REASON_LINK_DOWN;
		v->since = MAX(v->since, v->link->defect_since[DEFECT_DEGRADED]);
	}
}

bool link_view_of(const struct store *store, const struct link_status *link, struct link_view *v)
{
	const struct switch_status *switches[2];
	const struct port_record *ports[2];

	*v = (struct link_view){ .link = link, .store = store };
	for (int i = 0; i < 2; i++) {
		ports[i] = ports_find(&store->ports, link->end[i].guid);
		switches[i] = ports[i] ? NULL : store_switch(store, link->end[i].guid);
		if (!ports[i] && !switches[i])
			return false;
		v->ends[i] = ports[i] ? port_from(&ports[i]->port) : switches[i]->port;
		v->ends[i].num = link->end[i].num;
	}
	v->joins_switches = switches[0] && switches[1];
	if (v->joins_switches)
		set_trunk_state(v, switches[0], switches[1]);
	else
		set_host_link_state(v, ports[0] ? ports[0] : ports[1]);
	return true;
}

static unsigned int link_caveats(const struct link_status *link)
{
	return (link->in_init ? CAVEAT_NOT_ACTIVATED : 0) |
	       (link->is_disabled ? CAVEAT_DISABLED : 0) |
	       (link->is_management ? CAVEAT_MANAGEMENT : 0);
}

struct event link_as_event(const struct link_view *v)
{
	return (struct event){ .type = EVENT_LINK_UP,
			       .caveats = link_caveats(v->link),
			       .port = v->ends[0],
			       .peer = peer_of_port(&v->ends[1], v->ends[1].num) };
}

struct event link_defect_event(const struct link_view *v, enum defect defect)
{
	struct event e = link_as_event(v);

	e.type = event_type_of_defect(defect, true);
	if (defect == DEFECT_DEGRADED) {
		e.rates.before = v->link->could_be;
		e.rates.after = v->link->rate;
	} else if (defect == DEFECT_ERRORS) {
		e.errors = v->link->errors;
	} else {
		e.failures = v->link->failures.count;
	}
	return e;
}

struct event port_as_event(const struct port_status *p)
{
	return (struct event){
		.type = EVENT_PORT_UP, .caveats = p->caveats, .port = p->port, .peer = p->peer
	};
}

struct event switch_as_event(const struct switch_status *sw)
{
	return (struct event){ .type = EVENT_SWITCH_UP, .port = sw->port };
}

static json_t *json_counters(const struct counters *counters)
{
	json_t *object = counters->were_read ? json_object() : json_null();

	for (int i = 0; counters->were_read && i < COUNTERS; i++)
		json_object_set_new_nocheck(object, counter_names[i],
					    json_integer(counters->values[i]));
	return object;
}

static json_t *json_saturated(const struct link_status *link)
{
	json_t *list = json_array();

	for (int end = 0; end < 2; end++) {
		for (int i = 0; i < CABLE_COUNTERS; i++) {
			if (link->counters[end].saturated >> i & 1)
				json_array_append_new(list, json_pack("{ss ss}", "counter",
								      counter_names[i], "seen_at",
								      end_names[end]));
		}
	}
	return list;
}

static json_t *json_problems(const struct link_view *v)
{
	json_t *list = json_array();

	if (v->state == STATE_DOWN)
		json_array_append_new(list, json_string("down"));
	for (int i = 0; i < DEFECTS; i++) {
		if (v->link->has[i])
			json_array_append_new(list, json_string(defect_names[i]));
	}
	return list;
}

/* The kinds of the open findings about the cable itself, or NULL if there are none. */
static json_t *json_findings(const struct link_view *v)
{
	static const enum event_type kinds[] = { EVENT_CHECK_SLOW_LINK, EVENT_CHECK_WORN,
						 EVENT_CHECK_BIT_ERRORS };
	struct event e = link_as_event(v);
	json_t *list = NULL;

	for (size_t i = 0; v->store->findings.index.count && i < ARRAY_LEN(kinds); i++) {
		e.type = kinds[i];
		if (!store_finding(v->store, &e))
			continue;
		list = list ?: json_array();
		json_array_append_new(list, json_string(strchr(event_types[e.type].name, '.') + 1));
	}
	return list;
}

json_t *json_link(const struct link_view *v, const char *type)
{
	const struct link_status *link = v->link;
	struct peer peer = peer_of_port(&v->ends[1], v->ends[1].num);
	json_t *far = json_peer(&peer);

	json_object_set_new(far, "guid", json_guid(v->ends[1].guid));
	json_object_set_new(far, "lid", json_integer(v->ends[1].lid));
	json_t *entry = json_pack(
		"{ss* so so sb ss ss? so so ss so so* so* so* s{so so} so so* so* so* so* so* so*}",
		"type", type, "port", json_port(&v->ends[0]), "peer", far, "trunk",
		v->joins_switches, "state", state_names[v->state], "reason",
		reason_names[v->reason], "since", json_time(v->since), "width",
		json_sprintf("%ux", link->rate.lanes), "speed", speed_names[link->rate.speed],
		"problems", json_problems(v), "could_be",
		link->has[DEFECT_DEGRADED] ? json_rate(link->could_be) : NULL, "errors",
		link->has[DEFECT_ERRORS] ? json_errors(link->errors) : NULL, "failures",
		link->has[DEFECT_UNRELIABLE] ? json_integer(link->failures.count) : NULL,
		"counters", end_names[0], json_counters(&link->counters[0]), end_names[1],
		json_counters(&link->counters[1]), "saturated", json_saturated(link), "silence",
		json_silence_id(link->silence), "not_activated", link->in_init ? json_true() : NULL,
		"disabled", link->is_disabled ? json_true() : NULL, "findings", json_findings(v),
		"plane", link->is_plane ? json_integer(link->end[0].num) : NULL, "management",
		link->is_management ? json_true() : NULL);

	json_merge(entry, json_link_health(link->health));
	return entry;
}

json_t *json_switch(const struct switch_status *sw, const char *type)
{
	return json_pack("{ss* so si ss si ss so so*}", "type", type, "node_guid",
			 json_guid(sw->port.node_guid), "lid", sw->port.lid, "name", sw->port.name,
			 "ports", sw->port.num, "state", state_names[switch_state(sw)], "since",
			 json_time(sw->since), "silence", json_silence_id(sw->silence));
}

struct switch_status json_to_switch(const json_t *entry)
{
	struct switch_status sw = { .state = json_get_word(entry, "state", state_names, STATES),
				    .since = json_get_time(entry, "since") };

	json_to_port(entry, &sw.port);
	sw.port.guid = sw.port.node_guid;
	sw.port.num = (uint8_t)json_get_number(entry, "ports");
	return sw;
}

struct link_status json_to_link(const struct store *store, const json_t *entry)
{
	enum state state = json_get_word(entry, "state", state_names, STATES);
	bool is_trunk = json_get_flag(entry, "trunk");
	bool has_failed = json_get_word(entry, "reason", reason_names, REASONS) == REASON_LINK_DOWN;
	struct link_status link = { .active = state == STATE_UP,
				    .in_init = json_get_caveats(entry) & CAVEAT_NOT_ACTIVATED,
				    .is_disabled = json_get_caveats(entry) & CAVEAT_DISABLED,
				    .is_management = json_get_caveats(entry) & CAVEAT_MANAGEMENT,
				    .is_plane = json_get_number(entry, "plane"),
				    .rate = json_to_rate(entry),
				    .could_be = json_to_rate(json_object_get(entry, "could_be")),
				    .errors = json_to_errors(json_object_get(entry, "errors")),
				    .failures.count = (uint32_t)json_get_number(entry, "failures"),
				    .since = json_get_time(entry, "since") };
	const json_t *problems = json_object_get(entry, "problems");

	json_to_link_health(entry, link.health);
	if (is_trunk)
		link.state = has_failed ? STATE_DOWN : STATE_UP;
	for (int i = 0; i < 2; i++) {
		const json_t *end = json_object_get(entry, end_names[i]);
		uint64_t node = json_get_guid(end, "node_guid");

		link.end[i] =
			(struct link_end){ store_switch(store, node) ? node :
								       json_get_guid(end, "guid"),
					   (uint8_t)json_get_number(end, "num") };
	}
	for (size_t i = 0; i < json_array_size(problems); i++) {
		int defect = text_lookup(json_string_value(json_array_get(problems, i)),
					 defect_names, DEFECTS);

		if (defect >= 0)
			link.has[defect] = true;
	}
	return link;
}
