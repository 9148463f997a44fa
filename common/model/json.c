/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/json.h"
#include "common/util/text.h"

json_t *json_guid(uint64_t guid)
{
	char text[GUID_TEXT_LEN];

	return json_string_nocheck(guid_format(text, guid));
}

uint64_t json_get_guid(const json_t *object, const char *key)
{
	uint64_t guid;

	return guid_parse(json_get_text(object, key), &guid) ? guid : 0;
}

json_t *json_id(struct event_id id)
{
	char text[ID_TEXT_LEN];

	return json_string_nocheck(id_format(text, id));
}

json_t *json_cause(struct event_id id)
{
	return id.seq ? json_id(id) : NULL;
}

json_t *json_silence_id(uint32_t id)
{
	return id ? json_integer(id) : NULL;
}

static json_t *json_aliases(const uint64_t *aliases)
{
	json_t *list = aliases_count(aliases) ? json_array() : NULL;

	for (; list && *aliases; aliases++)
		json_array_append_new(list, json_guid(*aliases));
	return list;
}

const uint64_t *json_get_aliases(const json_t *port, struct alias_room *room)
{
	const json_t *list = json_object_get(port, "aliases");
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(list) && count < ALIASES_MAX; i++) {
		const char *text = json_string_value(json_array_get(list, i));

		if (text && guid_parse(text, &room->guids[count]) && room->guids[count])
			count++;
	}
	room->guids[count] = 0;
	return count ? room->guids : NULL;
}

json_t *json_port(const struct port *p)
{
	char gid[GID_TEXT_LEN];

	return json_pack("{so ss si si si so ss ss* so*}", "guid", json_guid(p->guid), "gid",
			 gid_format(gid, p->prefix, p->guid), "lid", p->lid, "lmc", p->lmc, "num",
			 p->num, "node_guid", json_guid(p->node_guid), "name", p->name, "host",
			 *p->host ? p->host : NULL, "aliases", json_aliases(p->aliases));
}

void json_to_port(const json_t *object, struct port *port)
{
	uint64_t guid;

	*port = (struct port){
		.guid = json_get_guid(object, "guid"),
		.node_guid = json_get_guid(object, "node_guid"),
		.lid = (uint16_t)json_get_number(object, "lid"),
		.lmc = json_get_number(object, "lmc") & LMC_MAX,
		.num = (uint8_t)json_get_number(object, "num"),
	};
	gid_parse(json_get_text(object, "gid"), &port->prefix, &guid);
	text_clean(port->name, NAME_LEN, json_get_text(object, "name"), NAME_LEN);
	text_clean(port->host, HOST_LEN, json_get_text(object, "host"), HOST_LEN);
}

json_t *json_peer(const struct peer *peer)
{
	return json_pack("{so si ss}", "node_guid", json_guid(peer->node_guid), "num", peer->num,
			 "name", peer->name);
}

void json_to_peer(const json_t *object, struct peer *peer)
{
	*peer = (struct peer){
		.node_guid = json_get_guid(object, "node_guid"),
		.num = (uint8_t)json_get_number(object, "num"),
	};
	text_clean(peer->name, NAME_LEN, json_get_text(object, "name"), NAME_LEN);
}

json_t *json_caveats(unsigned int caveats)
{
	json_t *object = json_object();

	for (int bit = 0; bit < CAVEATS; bit++) {
		if (caveats & 1U << bit)
			json_object_set_new(object, caveat_names[bit], json_true());
	}
	return object;
}

unsigned int json_get_caveats(const json_t *object)
{
	unsigned int caveats = 0;

	for (int bit = 0; bit < CAVEATS; bit++) {
		if (json_get_flag(object, caveat_names[bit]))
			caveats |= 1U << bit;
	}
	return caveats;
}

json_t *json_rate(struct rate rate)
{
	return json_pack("{so ss}", "width", json_sprintf("%ux", rate.lanes), "speed",
			 speed_names[rate.speed]);
}

struct rate json_to_rate(const json_t *object)
{
	return (struct rate){
		.lanes = (uint8_t)strtoul(json_get_text(object, "width"), NULL, 10),
		.speed = json_get_word(object, "speed", speed_names, SPEEDS),
	};
}

json_t *json_errors(struct error_count errors)
{
	return json_pack("{ss sI sI ss}", "counter", counter_names[errors.counter], "count",
			 (json_int_t)MIN(errors.count, INT64_MAX), "seconds",
			 (json_int_t)errors.seconds, "seen_at", end_names[errors.end]);
}

struct error_count json_to_errors(const json_t *object)
{
	return (struct error_count){
		.count = (uint64_t)MAX(json_get_number(object, "count"), 0),
		.seconds = (uint32_t)json_get_number(object, "seconds"),
		.counter = json_get_word(object, "counter", counter_names, CABLE_COUNTERS),
		.end = json_get_word(object, "seen_at", end_names, ARRAY_LEN(end_names)),
	};
}

json_t *json_unheard(int64_t until)
{
	if (until == NEVER)
		return json_null();
	return until ? json_time(until) : NULL;
}

int64_t json_get_unheard(const json_t *object)
{
	return json_is_null(json_object_get(object, "unheard_until")) ?
		       NEVER :
		       json_get_time(object, "unheard_until");
}

json_t *json_port_status(const struct port_status *s, const char *type)
{
	json_t *port = json_port(&s->port);
	json_t *entry = json_pack("{ss*}", "type", type);
	json_t *rest = json_pack(
		"{so* ss ss? so ss so* so* so* so*}", "peer",
		s->peer.node_guid ? json_peer(&s->peer) : NULL, "state", state_names[s->state],
		"reason", reason_names[s->reason], "since", json_time(s->since), "host_state",
		state_names[s->host_state], "cause", json_cause(s->cause), "island",
		s->island ? json_guid(s->island) : NULL, "silence", json_silence_id(s->silence),
		"unheard_until", json_unheard(s->unheard_until));

	if (json_merge(entry, port) | json_merge(entry, rest) |
	    json_merge(entry, json_caveats(s->caveats))) {
		json_decref(entry);
		entry = NULL;
	}
	return entry;
}

void json_to_port_status(const json_t *object, struct port_status *status)
{
	*status = (struct port_status){
		.state = json_get_word(object, "state", state_names, STATES),
		.host_state = json_get_word(object, "host_state", state_names, STATES),
		.reason = json_get_word(object, "reason", reason_names, REASONS),
		.caveats = json_get_caveats(object),
		.since = json_get_time(object, "since"),
		.island = json_get_guid(object, "island"),
		.unheard_until = json_get_unheard(object),
	};
	json_to_port(object, &status->port);
	json_to_peer(json_object_get(object, "peer"), &status->peer);
	id_parse(json_get_text(object, "cause"), &status->cause);
}
