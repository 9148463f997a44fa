/* SPDX-License-Identifier: BSD-2-Clause */
/* Each part of an event has its encoder here, with its decoder just below it. */
#include <stdlib.h>
#include <string.h>

#include "common/model/event/event_json.h"
#include "common/model/json.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

static json_t *evidence_encode(unsigned int evidence)
{
	json_t *list = json_array();

	for (int bit = 0; bit < EVIDENCES; bit++) {
		if (evidence & 1U << bit)
			json_array_append_new(list, json_string_nocheck(evidence_names[bit]));
	}
	return list;
}

static unsigned int evidence_decode(const json_t *list)
{
	unsigned int evidence = 0;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *word = json_string_value(json_array_get(list, i));
		int bit = text_lookup(word, evidence_names, EVIDENCES);

		if (bit >= 0)
			evidence |= 1U << bit;
	}
	return evidence;
}

/* Sets two fields, and returns nonzero if either is missing for want of memory. */
static int set_pair(json_t *object, const char *first_key, json_t *first, const char *second_key,
		    json_t *second)
{
	int rc = json_object_set_new(object, first_key, first);

	return rc | json_object_set_new(object, second_key, second);
}

static int ends_encode(json_t *object, const struct event *e)
{
	return set_pair(object, "port", json_port(&e->port), "peer", json_peer(&e->peer));
}

static void ends_decode(const json_t *object, struct event *e)
{
	json_to_port(json_object_get(object, "port"), &e->port);
	json_to_peer(json_object_get(object, "peer"), &e->peer);
}

static int switch_encode(json_t *object, const struct event *e)
{
	json_t *sw = json_pack("{so si ss}", "node_guid", json_guid(e->port.node_guid), "lid",
			       e->port.lid, "name", e->port.name);

	return json_object_set_new(object, "switch", sw);
}

static void switch_decode(const json_t *object, struct event *e)
{
	json_to_port(json_object_get(object, "switch"), &e->port);
}

static int master_encode(json_t *object, const struct event *e)
{
	return json_object_set_new(object, "master", json_guid(e->master));
}

static void master_decode(const json_t *object, struct event *e)
{
	e->master = json_get_guid(object, "master");
}

/* Writes the optional fields, each only if it is set. */
static int optional_encode(json_t *object, const struct event *e)
{
	int rc = 0;

	if (event_subject(e) == SUBJECT_REMINDER)
		rc |= json_object_set_new(object, "still", json_string(event_types[e->still].name));
	if (e->caveats)
		rc |= json_merge(object, json_caveats(e->caveats));
	if (e->unwatched_since)
		rc |= json_object_set_new(object, "unwatched_since", json_time(e->unwatched_since));
	if (e->late_ms)
		rc |= json_object_set_new(object, "silent_ms", json_integer(e->late_ms));
	if (e->is_new)
		rc |= json_object_set_new(object, "new", json_true());
	if (*e->silenced)
		rc |= json_object_set_new(object, "silenced", json_string(e->silenced));
	if (e->beside_master)
		rc |= json_object_set_new(object, "beside_master", json_true());
	if (e->held_after.run)
		rc |= json_object_set_new(object, "held_after", json_id(e->held_after));
	return rc;
}

static void optional_decode(const json_t *object, struct event *e)
{
	if (event_subject(e) == SUBJECT_REMINDER)
		e->still = event_type_named(json_get_text(object, "still"));
	e->caveats = json_get_caveats(object);
	e->unwatched_since = json_get_time(object, "unwatched_since");
	e->late_ms = (uint32_t)json_get_number(object, "silent_ms");
	e->is_new = json_get_flag(object, "new");
	text_clean(e->silenced, sizeof(e->silenced), json_get_text(object, "silenced"), SIZE_MAX);
	e->beside_master = json_get_flag(object, "beside_master");
	id_parse(json_get_text(object, "held_after"), &e->held_after);
	e->notices_dropped = (uint64_t)MAX(json_get_number(object, "notices_dropped"), 0);
}

/* An event of a later version can still be filtered by whatever it names. */
static void unknown_subject_decode(const json_t *object, struct event *e)
{
	if (json_object_get(object, "port"))
		ends_decode(object, e);
	else
		switch_decode(object, e);
}

static int rates_encode(json_t *object, const struct event *e)
{
	return set_pair(object, "before", json_rate(e->rates.before), "after",
			json_rate(e->rates.after));
}

static void rates_decode(const json_t *object, struct event *e)
{
	e->rates.before = json_to_rate(json_object_get(object, "before"));
	e->rates.after = json_to_rate(json_object_get(object, "after"));
}

static int held_encode(json_t *object, const struct event *e)
{
	return set_pair(object, "ports", json_integer(e->held.ports), "hosts",
			json_integer(e->held.hosts));
}

static void held_decode(const json_t *object, struct event *e)
{
	e->held.ports = (uint32_t)json_get_number(object, "ports");
	e->held.hosts = (uint32_t)json_get_number(object, "hosts");
}

static int trap_encode(json_t *object, const struct event *e)
{
	const struct notice *n = &e->trap.notice;
	json_t *trap = json_pack("{si ss sb si so sI}", "number", n->number, "name", notice_name(n),
				 "generic", n->generic, "issuer_lid", n->issuer_lid, "issuer",
				 json_port(&e->port), "suppressed", (json_int_t)e->trap.suppressed);

	notice_add_details(trap, n);
	return json_object_set_new(object, "trap", trap);
}

static void trap_decode(const json_t *object, struct event *e)
{
	const json_t *trap = json_object_get(object, "trap");

	json_to_port(json_object_get(trap, "issuer"), &e->port);
	e->trap.notice.number = (uint16_t)json_get_number(trap, "number");
	e->trap.notice.generic = json_get_flag(trap, "generic");
	e->trap.notice.issuer_lid = (uint16_t)json_get_number(trap, "issuer_lid");
	e->trap.suppressed = (uint32_t)json_get_number(trap, "suppressed");
}

static int before_encode(json_t *object, const struct event *e)
{
	return json_object_set_new(object, "before", json_port(&e->before));
}

static void before_decode(const json_t *object, struct event *e)
{
	json_to_port(json_object_get(object, "before"), &e->before);
}

static int errors_encode(json_t *object, const struct event *e)
{
	return json_merge(object, json_errors(e->errors));
}

static void errors_decode(const json_t *object, struct event *e)
{
	e->errors = json_to_errors(object);
}

static int failures_encode(json_t *object, const struct event *e)
{
	return json_object_set_new(object, "count", json_integer(e->failures));
}

static void failures_decode(const json_t *object, struct event *e)
{
	e->failures = (uint32_t)json_get_number(object, "count");
}

static int old_peer_encode(json_t *object, const struct event *e)
{
	return json_object_set_new(object, "before", json_peer(&e->old_peer));
}

static void old_peer_decode(const json_t *object, struct event *e)
{
	json_to_peer(json_object_get(object, "before"), &e->old_peer);
}

static int removed_encode(json_t *object, const struct event *e)
{
	return json_merge(object, json_link_health(e->removed));
}

static void removed_decode(const json_t *object, struct event *e)
{
	json_to_link_health(object, e->removed);
}

static bool has_other_type(const struct event *e)
{
	return e->type == EVENT_CHECK_ENDED || e->type == EVENT_CHECK_ACCEPTED;
}

static int finding_encode(json_t *object, const struct event *e)
{
	return json_merge(object,
			  json_pack("{ss so* ss*}", "finding", e->finding, "number",
				    e->finding_number ? json_integer(e->finding_number) : NULL,
				    "of", has_other_type(e) ? event_types[e->still].name : NULL));
}

static void finding_decode(const json_t *object, struct event *e)
{
	text_clean(e->finding, sizeof(e->finding), json_get_text(object, "finding"), SIZE_MAX);
	e->finding_number = (uint16_t)json_get_number(object, "number");
	if (has_other_type(e))
		e->still = event_type_named(json_get_text(object, "of"));
}

/* Either is NULL where there is nothing to write or to read. */
struct codec {
	int (*encode)(json_t *object, const struct event *e);
	void (*decode)(const json_t *object, struct event *e);
};

static const struct codec subject_codecs[SUBJECTS] = {
	[SUBJECT_UNKNOWN] = { NULL, unknown_subject_decode },
	[SUBJECT_PORT] = { ends_encode, ends_decode },
	[SUBJECT_HOST] = { ends_encode, ends_decode },
	[SUBJECT_LINK] = { ends_encode, ends_decode },
	[SUBJECT_FINDING] = { ends_encode, ends_decode },
	[SUBJECT_SWITCH] = { switch_encode, switch_decode },
	[SUBJECT_MASTER] = { master_encode, master_decode },
};

static const struct codec detail_codecs[DETAILS] = {
	[DETAIL_RATES] = { rates_encode, rates_decode },
	[DETAIL_HELD] = { held_encode, held_decode },
	[DETAIL_TRAP] = { trap_encode, trap_decode },
	[DETAIL_BEFORE] = { before_encode, before_decode },
	[DETAIL_ERRORS] = { errors_encode, errors_decode },
	[DETAIL_FAILURES] = { failures_encode, failures_decode },
	[DETAIL_OLD_PEER] = { old_peer_encode, old_peer_decode },
	[DETAIL_REMOVED] = { removed_encode, removed_decode },
	[DETAIL_FINDING] = { finding_encode, finding_decode },
};

/* The type whose subject and detail the event has. */
static const struct event_type_info *type_of_fields(const struct event *e)
{
	return &event_types[event_subject(e) == SUBJECT_REMINDER ? e->still : e->type];
}

static int fields_encode(json_t *object, const struct event *e)
{
	const struct codec *subject = &subject_codecs[type_of_fields(e)->subject];
	const struct codec *detail = &detail_codecs[type_of_fields(e)->detail];
	int missing = 0;

	if (subject->encode)
		missing |= subject->encode(object, e);
	if (detail->encode)
		missing |= detail->encode(object, e);
	return missing;
}

json_t *json_event_fields(const struct event *e)
{
	json_t *object = json_object();

	if (!fields_encode(object, e) && json_merge(object, json_caveats(e->caveats)) == 0)
		return object;
	json_decref(object);
	return NULL;
}

/*
 * Keep the first five fields and their order: journal/line_layout.c finds them by position, and
 * falls back to slow parsing otherwise.
 */
int event_encode(struct buffer *out, const struct event *e, const char *text)
{
	json_t *object =
		json_pack("{si so so so ss ss* so* so}", "v", EVENT_VERSION, "id", json_id(e->id),
			  "time", json_time(e->time), "sm", json_guid(e->sm), "type",
			  event_types[e->type].name, "reason", reason_names[e->reason], "cause",
			  json_cause(e->cause), "evidence", evidence_encode(e->evidence));
	int missing = fields_encode(object, e);

	missing |= optional_encode(object, e);
	missing |= json_object_set_new(object, "text", json_string(text));
	if (missing) {
		json_decref(object);
		object = NULL;
	}
	return json_append_line(out, object);
}

bool event_decode(const json_t *object, struct event *e, struct alias_room *room)
{
	const char *name = json_get_text(object, "type");

	memset(e, 0, sizeof(*e));
	e->type = event_type_named(name);
	e->reason = json_get_word(object, "reason", reason_names, REASONS);
	e->evidence = evidence_decode(json_object_get(object, "evidence"));
	e->time = json_get_time(object, "time");
	optional_decode(object, e);
	e->sm = json_get_guid(object, "sm");
	id_parse(json_get_text(object, "cause"), &e->cause);

	const struct codec *subject = &subject_codecs[type_of_fields(e)->subject];
	const struct codec *detail = &detail_codecs[type_of_fields(e)->detail];

	if (subject->decode)
		subject->decode(object, e);
	if (detail->decode)
		detail->decode(object, e);
	if (room)
		e->port.aliases = json_get_aliases(json_object_get(object, "port"), room);
	/* Other lines of a stream may have an id too, but only an event's type has a dot. */
	return id_parse(json_get_text(object, "id"), &e->id) && strchr(name, '.');
}

bool event_parse(const char *line, size_t len, struct event *event, struct alias_room *room)
{
	json_t *object = json_loadb(line, len, 0, NULL);
	bool is_event = event_decode(object, event, room);

	json_decref(object);
	return is_event;
}
