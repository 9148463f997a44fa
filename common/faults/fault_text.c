/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>

#include "common/faults/fault_text.h"
#include "common/model/address/place.h"
#include "common/model/event/event_json.h"
#include "common/model/json.h"
#include "common/model/store/host.h"
#include "common/util/text.h"

#define RAIL_TITLE_LEN (2 * NAME_LEN + 32)

static void whole_host_text(const struct fault *f, enum tense tense, char text[EVENT_TEXT_LEN])
{
	char room[NAME_LEN], peer[LABEL_LEN];
	const char *name = host_name(room, &f->event.port);
	bool has_link = f->event.reason == REASON_NO_ANSWER;

	if (has_link && f->host_ports <= 1)
		event_text_in(tense, &f->event, text);
	else if (has_link)
		text_format(text, EVENT_TEXT_LEN,
			    "%s %s down: its kernel does not answer on any of its %u ports", name,
			    verb_is(tense), f->host_ports);
	else if (f->host_ports <= 1)
		text_format(
			text, EVENT_TEXT_LEN,
			"%s %s down: its kernel stopped answering, and then its link to %s fell",
			name, verb_is(tense), peer_label(peer, &f->event.peer));
	else if (f->began_as_crash)
		text_format(
			text, EVENT_TEXT_LEN,
			"%s %s down: its kernel stopped answering, and later it lost all its %u ports",
			name, verb_is(tense), f->host_ports);
	else
		text_format(text, EVENT_TEXT_LEN, "%s %s down: it has lost all its %u ports", name,
			    verb_is(tense), f->host_ports);
}

static const char *rail_title(char text[RAIL_TITLE_LEN], const struct fault *f, enum tense tense)
{
	char host[NAME_LEN], rail[NAME_LEN];

	text_format(text, RAIL_TITLE_LEN, "%s %s lost %s (1 of %u)",
		    host_name(host, &f->event.port), tense == TENSE_PAST ? "had" : "has",
		    rail_name(rail, &f->event.port), f->host_ports);
	return text;
}

/* A switch's port, or a host's adapter. */
static const char *short_label(char out[LABEL_LEN], struct peer end, bool is_of_host)
{
	char name[NAME_LEN];

	text_copy(name, sizeof(name), switch_short_name(out, end.name));
	text_copy(end.name, sizeof(end.name), name);
	end.num = is_of_host && end.num == 1 ? 0 : end.num;
	return peer_label(out, &end);
}

/* The other findings that have a peer only say by it where their subject is. */
static bool is_about_cable(const struct event *e)
{
	return e->type == EVENT_CHECK_SLOW_LINK || e->type == EVENT_CHECK_WORN ||
	       e->type == EVENT_CHECK_PLAN || e->type == EVENT_CHECK_BIT_ERRORS ||
	       fault_kinds[e->type].concerns == CONCERNS_TRAFFIC;
}

void fault_title(const struct fault *f, char text[EVENT_TEXT_LEN])
{
	const struct event *e = &f->event;
	enum tense tense = fault_tense(f);
	const char *title = fault_kinds[e->type].title[tense];
	bool is_switch =
		event_subject(e) == SUBJECT_SWITCH || (event_is_finding(e) && !e->port.num);
	struct peer near = peer_of_port(&e->port, is_switch ? 0 : e->port.num);
	char name[LABEL_LEN], far[LABEL_LEN];

	if (event_types[e->type].flags & EVENT_FOR_ALL)
		text_copy(text, EVENT_TEXT_LEN, title);
	else if (finding_is_of_fabric(e))
		text_format(text, EVENT_TEXT_LEN, "The fabric %s", title);
	else if (is_switch)
		text_format(text, EVENT_TEXT_LEN, "Switch %s %s", short_label(name, near, false),
			    title);
	else if (event_is_finding(e) && !(e->peer.node_guid && is_about_cable(e)))
		text_format(text, EVENT_TEXT_LEN, "%s %s",
			    *e->port.host ? e->port.host : short_label(name, near, false), title);
	else if (event_subject(e) == SUBJECT_LINK || event_is_finding(e))
		text_format(text, EVENT_TEXT_LEN, "The link from %s to %s %s",
			    short_label(name, near, *e->port.host),
			    short_label(far, e->peer, false), title);
	else if (fault_is_of_one_rail(f))
		rail_title(text, f, tense);
	else
		text_format(text, EVENT_TEXT_LEN, "%s %s", host_name(name, &e->port),
			    fault_sign(f) == SIGN_DOWN ? fault_kinds[EVENT_PORT_DOWN].title[tense] :
							 title);
}

const char *fault_phrase_for_many(const struct fault *f)
{
	return fault_is_of_one_rail(f) ? "rails are lost" : fault_kinds[f->event.type].many;
}

void fault_text(const struct fault *f, enum tense tense, char text[EVENT_TEXT_LEN])
{
	const struct event *e = &f->event;
	char title[RAIL_TITLE_LEN], why[EVENT_TEXT_LEN], guid[GUID_TEXT_LEN];

	if (f->is_whole_host)
		whole_host_text(f, tense, text);
	else if (fault_is_of_one_rail(f))
		text_format(text, EVENT_TEXT_LEN, "%s: %s", rail_title(title, f, tense),
			    port_down_clause(why, e));
	else if (e->type == EVENT_SM_STOPPED)
		text_format(text, EVENT_TEXT_LEN, "ibherald on port %s %s not watching the fabric",
			    guid_format(guid, e->sm), verb_is(tense));
	else
		event_text_in(tense, e, text);
}

void fault_end_text(const struct fault *f, const struct event *subject, char text[EVENT_TEXT_LEN])
{
	struct event end = *subject;
	char name[NAME_LEN];

	end.type = f->ending;
	end.reason = f->ending_reason;
	if (f->is_whole_host && f->host_ports > 1)
		text_format(text, EVENT_TEXT_LEN, "%s is %s", host_name(name, &end.port),
			    event_forgets(&end) ? "forgotten" : "up again");
	else if (end.type == EVENT_SM_FOUND) /* The fault knows only the master that was lost. */
		text_copy(text, EVENT_TEXT_LEN, "a master subnet manager answers again");
	else
		event_text(&end, text);
}

/* Where to walk to, as a target of the command; or NULL. */
static json_t *json_place(const struct fault *f)
{
	const struct event *e = &f->event;
	bool is_whole_switch = event_subject(e) == SUBJECT_SWITCH || !e->port.num;
	char name[NAME_LEN];

	if (event_types[e->type].flags & EVENT_FOR_ALL || finding_is_of_fabric(e))
		return NULL;
	if (f->is_whole_host || (*e->port.host && !e->peer.node_guid))
		return json_string(host_name(name, &e->port));
	if (is_whole_switch)
		return json_string(switch_short_name(name, e->port.name));
	/* A cable between switches is named by the first of its ends, as in its sentence. */
	if (!e->peer.node_guid || (!*e->port.host && e->port.guid == e->port.node_guid))
		return json_sprintf("%s:%u", switch_short_name(name, e->port.name), e->port.num);
	return json_sprintf("%s:%u", switch_short_name(name, e->peer.name), e->peer.num);
}

/* What is only a note, such as a disabled port, calls for nothing. */
static const char *advice_for(const struct fault *f)
{
	const struct event *e = &f->event;
	bool is_in_init = event_state(e) == STATE_DOWN && e->caveats & CAVEAT_NOT_ACTIVATED;

	if (fault_severity(f) != fault_kinds[e->type].severity)
		return NULL;
	return fault_kinds[is_in_init ? EVENT_CHECK_NOT_ACTIVATED : e->type].advice;
}

static json_t *json_fault_id(uint64_t id)
{
	return id ? json_sprintf("%016" PRIx64, id) : json_null();
}

json_t *json_fault(const struct fault *f, int64_t now)
{
	const struct event *e = &f->event;
	char text[EVENT_TEXT_LEN], name[NAME_LEN];
	json_t *object = json_pack(
		"{so ss ss so so so ss? ss* so* ss* ss* so* so*}", "id", json_fault_id(f->id),
		"type", event_types[e->type].name, "severity", severity_names[fault_severity(f)],
		"from", f->from ? json_time(f->from) : json_null(), "until",
		fault_is_open(f) ? json_null() : json_time(f->until), "cause",
		json_fault_id(f->cause), "blame", blame_names[fault_blame(f, now)], "reason",
		reason_names[e->reason], "event", json_cause(e->id), "ended_by",
		fault_is_open(f) ? NULL : event_types[f->ending].name, "host",
		f->is_whole_host ? host_name(name, &e->port) : NULL, "host_ports",
		f->host_ports ? json_integer(f->host_ports) : NULL, "sm",
		event_types[e->type].flags & EVENT_FOR_ALL ? json_guid(e->sm) : NULL);

	fault_text(f, TENSE_PRESENT, text);
	if (json_merge(object, json_event_fields(e)) == 0 &&
	    json_merge(object,
		       json_pack("{so* so* ss* ss ss}", "silence", json_silence_id(f->silence),
				 "place", json_place(f), "advice", advice_for(f), "sign",
				 sign_names[fault_sign(f)], "text", text)) == 0)
		return object;
	json_decref(object);
	return NULL;
}
