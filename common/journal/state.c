/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/journal/state.h"
#include "common/model/event/event_json.h"
#include "common/model/json.h"
#include "common/util/array.h"
#include "common/util/text.h"

#define STATE_VERSION 1
#define STATE_MAX (256 * MIB)
/* Every line is longer than this, which limits how much a damaged count can allocate. */
#define LINE_LEN_MIN 32

/* A flag that is seldom set is left out while it is not. */
static json_t *rare_flag(bool flag)
{
	return flag ? json_true() : NULL;
}

static json_t *rare_time(int64_t time)
{
	return time ? json_time(time) : NULL;
}

static json_t *node_encode(const struct port_status *n)
{
	return json_pack("{ss so ss ss* ss so si so so* so* so* so*}", "kind",
			 node_type_names[n->type], "port", json_port(&n->port), "state",
			 state_names[n->state], "reason", reason_names[n->reason], "host_state",
			 state_names[n->host_state], "peer", json_guid(n->peer_guid), "peer_num",
			 n->peer.num, "since", json_time(n->since), "cause", json_cause(n->cause),
			 "forgotten", rare_flag(n->forgotten), "crashed_at",
			 rare_time(n->crashed_at), "unheard_until", json_unheard(n->unheard_until));
}

static struct port_status node_decode(const json_t *line)
{
	int type = json_get_word(line, "kind", node_type_names, NODE_TYPES);
	struct port_status n = {
		.type = type ? type : NODE_ADAPTER,
		.state = json_get_word(line, "state", state_names, STATES),
		.reason = json_get_word(line, "reason", reason_names, REASONS),
		.host_state = json_get_word(line, "host_state", state_names, STATES),
		.peer_guid = json_get_guid(line, "peer"),
		.peer.num = (uint8_t)json_get_number(line, "peer_num"),
		.forgotten = json_get_flag(line, "forgotten"),
		.since = json_get_time(line, "since"),
		.crashed_at = json_get_time(line, "crashed_at"),
		.unheard_until = json_get_unheard(line),
	};

	json_to_port(json_object_get(line, "port"), &n.port);
	id_parse(json_get_text(line, "cause"), &n.cause);
	return n;
}

/* A switch has the same line as a port, with its own last event as the cause. */
static json_t *switch_encode(const struct switch_status *sw)
{
	return node_encode(&(struct port_status){ .port = sw->port,
						  .type = NODE_SWITCH,
						  .state = sw->state,
						  .forgotten = sw->forgotten,
						  .since = sw->since,
						  .cause = sw->event });
}

static struct switch_status switch_decode(const struct port_status *n)
{
	return (struct switch_status){ .port = n->port,
				       .state = n->state,
				       .forgotten = n->forgotten,
				       .since = n->since,
				       .event = n->cause };
}

static json_t *failures_encode(const struct failures *f)
{
	json_t *times = f->at[0] ? json_array() : NULL;

	for (size_t i = 0; times && i < ARRAY_LEN(f->at) && f->at[i]; i++)
		json_array_append_new(times, json_integer(f->at[i]));
	return times ? json_pack("{sI so}", "count", (json_int_t)f->count, "at", times) : NULL;
}

static struct failures failures_decode(const json_t *object)
{
	struct failures f = { .count = (uint32_t)json_get_number(object, "count") };

	for (size_t i = 0; i < ARRAY_LEN(f.at); i++)
		f.at[i] = (uint32_t)json_integer_value(
			json_array_get(json_object_get(object, "at"), i));
	return f;
}

static json_t *defect_times_encode(const struct link_status *l)
{
	json_t *times = NULL;

	for (int i = 0; i < DEFECTS; i++) {
		if (!l->defect_since[i])
			continue;
		if (!times)
			times = json_object();
		json_object_set_new(times, defect_names[i], json_time(l->defect_since[i]));
	}
	return times;
}

/* The counters of each end as a list, or NULL if all are 0. */
static json_t *counted_encode(const struct counters counters[2])
{
	bool has_any = false;

	for (int i = 0; i < 2 * CABLE_COUNTERS; i++)
		has_any |= counters[i / CABLE_COUNTERS].values[i % CABLE_COUNTERS] != 0;
	json_t *list = has_any ? json_array() : NULL;

	for (int i = 0; list && i < 2 * CABLE_COUNTERS; i++)
		json_array_append_new(
			list,
			json_integer(counters[i / CABLE_COUNTERS].values[i % CABLE_COUNTERS]));
	return list;
}

static void counted_decode(const json_t *list, struct counters counters[2])
{
	for (int i = 0; list && i < 2 * CABLE_COUNTERS; i++)
		counters[i / CABLE_COUNTERS].values[i % CABLE_COUNTERS] =
			(uint32_t)json_integer_value(json_array_get(list, (size_t)i));
}

/* LinkDownedCounter of each end, or NULL if both are 0. */
static json_t *falls_encode(const struct counters counters[2])
{
	json_int_t first = counters[0].values[COUNTER_LINK_DOWNED],
		   second = counters[1].values[COUNTER_LINK_DOWNED];

	return first || second ? json_pack("[II]", first, second) : NULL;
}

static void falls_decode(const json_t *list, struct counters counters[2])
{
	for (size_t i = 0; i < 2; i++)
		counters[i].values[COUNTER_LINK_DOWNED] =
			(uint32_t)json_integer_value(json_array_get(list, i));
}

static json_t *managers_encode(const struct known_managers *managers)
{
	json_t *list = managers->guids[0] ? json_array() : NULL;

	for (size_t i = 0; i < MANAGERS_MAX && managers->guids[i]; i++)
		json_array_append_new(list, json_guid(managers->guids[i]));
	return list;
}

static void managers_decode(const json_t *list, struct known_managers *managers)
{
	for (size_t i = 0; i < MIN(json_array_size(list), MANAGERS_MAX); i++)
		guid_parse(json_string_value(json_array_get(list, i)) ?: "", &managers->guids[i]);
}

/* A healthy cable has none of these fields. */
static json_t *defects_encode(const struct link_status *l)
{
	bool was_better = !rate_equal(l->rate, l->best) && l->best.lanes;

	return json_pack("{so* so* so* so* so* so* so* so* so*}", "best",
			 was_better ? json_rate(l->best) : NULL, "could_be",
			 l->has[DEFECT_DEGRADED] ? json_rate(l->could_be) : NULL, "errors",
			 l->has[DEFECT_ERRORS] ? json_errors(l->errors) : NULL, "failures",
			 failures_encode(&l->failures), "unreliable",
			 rare_flag(l->has[DEFECT_UNRELIABLE]), "defect_since",
			 defect_times_encode(l), "counted", counted_encode(l->counters), "falls",
			 falls_encode(l->counters), "disabled", rare_flag(l->is_disabled));
}

static void defects_decode(const json_t *line, struct link_status *l)
{
	const json_t *could_be = json_object_get(line, "could_be"),
		     *errors = json_object_get(line, "errors"),
		     *times = json_object_get(line, "defect_since");

	l->best = json_object_get(line, "best") ? json_to_rate(json_object_get(line, "best")) :
						  l->rate;
	l->is_plane = json_get_flag(line, "plane");
	l->is_management = json_get_flag(line, "management");
	json_to_link_health(line, l->health);
	l->has[DEFECT_DEGRADED] = could_be != NULL;
	l->could_be = json_to_rate(could_be);
	l->has[DEFECT_ERRORS] = errors != NULL;
	l->errors = json_to_errors(errors);
	l->has[DEFECT_UNRELIABLE] = json_get_flag(line, "unreliable");
	l->is_disabled = json_get_flag(line, "disabled");
	counted_decode(json_object_get(line, "counted"), l->counters);
	falls_decode(json_object_get(line, "falls"), l->counters);
	l->failures = failures_decode(json_object_get(line, "failures"));
	for (int i = 0; times && i < DEFECTS; i++)
		l->defect_since[i] = json_get_time(times, defect_names[i]);
}

static json_t *link_encode(const struct link_status *l)
{
	json_t *line = json_pack("{so si so si ss sb sb si ss so* so* so* so*}", "a",
				 json_guid(l->end[0].guid), "a_num", l->end[0].num, "b",
				 json_guid(l->end[1].guid), "b_num", l->end[1].num, "state",
				 state_names[l->state], "up", l->active, "flapping",
				 l->has[DEFECT_FLAPPING], "lanes", l->rate.lanes, "speed",
				 speed_names[l->rate.speed], "since", rare_time(l->since),
				 "forgotten", rare_flag(l->forgotten), "plane",
				 rare_flag(l->is_plane), "management", rare_flag(l->is_management));

	if (json_merge(line, defects_encode(l)) == 0 &&
	    json_merge(line, json_link_health(l->health)) == 0)
		return line;
	json_decref(line);
	return NULL;
}

static struct link_status link_decode(const json_t *line)
{
	return (struct link_status){
		.end[0] = { json_get_guid(line, "a"), (uint8_t)json_get_number(line, "a_num") },
		.end[1] = { json_get_guid(line, "b"), (uint8_t)json_get_number(line, "b_num") },
		.state = json_get_word(line, "state", state_names, STATES),
		.active = json_get_flag(line, "up"),
		.has[DEFECT_FLAPPING] = json_get_flag(line, "flapping"),
		.forgotten = json_get_flag(line, "forgotten"),
		.since = json_get_time(line, "since"),
		.rate.lanes = (uint8_t)json_get_number(line, "lanes"),
		.rate.speed = json_get_word(line, "speed", speed_names, SPEEDS),
	};
}

static json_t *records_encode(const struct inventory *told)
{
	json_t *list = told->record_count ? json_array() : NULL;

	for (size_t i = 0; i < told->record_count; i++) {
		const struct module_record *r = &told->records[i];

		json_array_append_new(
			list, json_pack("{ss ss so si so si so* so* so* so* so*}", "vendor",
					r->module.vendor, "serial", r->module.serial, "guid",
					json_guid(r->place.guid), "num", r->place.num, "far_guid",
					json_guid(r->far.guid), "far_num", r->far.num, "failures",
					failures_encode(&r->failures), "unreliable",
					rare_flag(r->is_unreliable), "errors",
					r->is_erring ? json_errors(r->errors) : NULL,
					"bit_errors_at", rare_time(r->bit_errors_at),
					"brought_errors_at", rare_time(r->brought_errors_at)));
	}
	return list;
}

/* Returns false without memory. */
static bool records_decode(const json_t *list, struct inventory *told)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i),
			     *errors = json_object_get(item, "errors");
		struct module_record *r = ARRAY_APPEND(told->records, told->record_count);

		if (!r)
			return false;
		*r = (struct module_record){
			.place = { json_get_guid(item, "guid"),
				   (uint8_t)json_get_number(item, "num") },
			.far = { json_get_guid(item, "far_guid"),
				 (uint8_t)json_get_number(item, "far_num") },
			.failures = failures_decode(json_object_get(item, "failures")),
			.is_unreliable = json_get_flag(item, "unreliable"),
			.is_erring = errors != NULL,
			.errors = json_to_errors(errors),
			.bit_errors_at = json_get_time(item, "bit_errors_at"),
			.brought_errors_at = json_get_time(item, "brought_errors_at"),
		};
		text_copy(r->module.vendor, MODULE_TEXT_LEN, json_get_text(item, "vendor"));
		text_copy(r->module.serial, MODULE_TEXT_LEN, json_get_text(item, "serial"));
	}
	return true;
}

/* Ports that have the same P_Keys share one key of the object, such as "ffff 8011". */
static json_t *pkeys_encode(const struct inventory *told)
{
	json_t *object = told->pkeys_count ? json_object() : NULL;

	for (size_t i = 0; i < told->pkeys_count; i++) {
		const struct port_pkeys *port = &told->pkeys[i];
		char key[5 * PKEYS_MAX] = "";

		for (size_t k = 0; k < PKEYS_MAX && port->pkeys[k]; k++)
			text_format(key + strlen(key), sizeof(key) - strlen(key), "%s%04x",
				    k ? " " : "", port->pkeys[k]);
		if (!json_object_get(object, key))
			json_object_set_new(object, key, json_array());
		json_array_append_new(json_object_get(object, key), json_guid(port->guid));
	}
	return object;
}

/* Returns false without memory. */
static bool pkeys_decode(json_t *object, struct inventory *told)
{
	const char *key;
	json_t *guids;

	json_object_foreach(object, key, guids) {
		struct port_pkeys port = { 0 };
		char *rest = (char *)key;

		for (size_t k = 0; k < PKEYS_MAX; k++)
			port.pkeys[k] = (uint16_t)strtoul(rest, &rest, 16);
		for (size_t i = 0; i < json_array_size(guids); i++) {
			if (!guid_parse(json_string_value(json_array_get(guids, i)) ?: "",
					&port.guid))
				continue;
			struct port_pkeys *added = ARRAY_APPEND(told->pkeys, told->pkeys_count);

			if (!added)
				return false;
			*added = port;
		}
	}
	return true;
}

int state_encode(struct buffer *out, const struct inventory *told)
{
	json_int_t nodes = (json_int_t)told->switch_count + (json_int_t)told->port_count;

	json_append_line(
		out, json_pack("{si so sb sI sI so* so* so* so* so* so* so*}", "v", STATE_VERSION,
			       "id", json_id(told->id), "view_lost", told->view_lost, "nodes",
			       nodes, "cables", (json_int_t)told->link_count, "master_missing",
			       rare_flag(told->master_missing), "lost_at", rare_time(told->lost_at),
			       "master_missed_at", rare_time(told->master_missed_at), "findings",
			       told->finding_count ? json_integer((json_int_t)told->finding_count) :
						     NULL,
			       "managers", managers_encode(&told->managers), "modules",
			       records_encode(told), "pkeys", pkeys_encode(told)));
	for (size_t i = 0; i < told->switch_count; i++)
		json_append_line(out, switch_encode(&told->switches[i]));
	for (size_t i = 0; i < told->port_count; i++)
		json_append_line(out, node_encode(&told->ports[i]));
	for (size_t i = 0; i < told->link_count; i++)
		json_append_line(out, link_encode(&told->links[i]));
	for (size_t i = 0; i < told->finding_count; i++)
		event_encode(out, &told->findings[i], "");
	return out->failed ? -1 : 0;
}

struct lines {
	const char *text;
	size_t len;
};

/* Returns NULL if the next line is missing, unfinished or not JSON. */
static json_t *next_line(struct lines *lines)
{
	const char *line = lines->text, *end = memchr(line, '\n', lines->len);
	size_t len = end ? (size_t)(end + 1 - line) : 0;

	lines->text += len;
	lines->len -= len;
	return len ? json_loadb(line, len, 0, NULL) : NULL;
}

static bool read_node(struct lines *lines, struct inventory *told)
{
	json_t *line = next_line(lines);

	if (!line)
		return false;
	struct port_status n = node_decode(line);
	struct alias_room room;

	if (n.type == NODE_SWITCH) {
		told->switches[told->switch_count++] = switch_decode(&n);
	} else {
		n.port.aliases = json_get_aliases(json_object_get(line, "port"), &room);
		inventory_add_port(told, &n);
	}
	json_decref(line);
	return true;
}

static bool read_link(struct lines *lines, struct inventory *told)
{
	json_t *line = next_line(lines);

	if (!line)
		return false;
	told->links[told->link_count] = link_decode(line);
	defects_decode(line, &told->links[told->link_count++]);
	json_decref(line);
	return true;
}

static bool read_finding(struct lines *lines, struct inventory *told)
{
	json_t *line = next_line(lines);
	struct event event;
	bool is_event = event_decode(line, &event, NULL);

	json_decref(line);
	/* A later version may have more kinds. */
	return is_event && (!event_is_finding(&event) || inventory_add_finding(told, &event));
}

static bool read_body(struct lines *lines, size_t nodes, size_t links, size_t findings,
		      struct inventory *told)
{
	bool is_whole = true;

	for (size_t i = 0; is_whole && i < nodes; i++)
		is_whole = read_node(lines, told);
	for (size_t i = 0; is_whole && i < links; i++)
		is_whole = read_link(lines, told);
	for (size_t i = 0; is_whole && i < findings; i++)
		is_whole = read_finding(lines, told);
	return is_whole;
}

struct inventory *state_decode(const char *text, size_t len)
{
	struct lines lines = { text, len };
	json_t *head = next_line(&lines);
	size_t nodes = (size_t)json_get_number(head, "nodes");
	size_t links = (size_t)json_get_number(head, "cables");
	size_t findings = (size_t)json_get_number(head, "findings");
	bool plausible = nodes <= len / LINE_LEN_MIN && links <= len / LINE_LEN_MIN;
	struct inventory *told = NULL;

	if (json_get_number(head, "v") == STATE_VERSION && plausible)
		told = inventory_new(nodes, links, nodes);
	bool whole = told && id_parse(json_get_text(head, "id"), &told->id) &&
		     records_decode(json_object_get(head, "modules"), told) &&
		     pkeys_decode(json_object_get(head, "pkeys"), told);

	if (whole) {
		told->view_lost = json_get_flag(head, "view_lost");
		told->master_missing = json_get_flag(head, "master_missing");
		managers_decode(json_object_get(head, "managers"), &told->managers);
		told->lost_at = json_get_time(head, "lost_at");
		told->master_missed_at = json_get_time(head, "master_missed_at");
	}
	json_decref(head);
	if (whole && read_body(&lines, nodes, links, findings, told))
		return told;
	inventory_free(told);
	return NULL;
}

struct inventory *state_read(int dirfd, const char *name)
{
	struct buffer text = { 0 };

	if (buffer_read_file(&text, dirfd, name, STATE_MAX) < 0) {
		int error = errno;

		buffer_free(&text);
		errno = error;
		return NULL;
	}
	struct inventory *saved = state_decode(text.data, text.len);

	buffer_free(&text);
	errno = EINVAL;
	return saved;
}
