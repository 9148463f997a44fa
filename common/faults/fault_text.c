/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>

#include "common/faults/fault_text.h"
#include "common/model/event_json.h"
#include "common/model/host.h"
#include "common/model/json.h"
#include "common/util/text.h"

static void whole_host_text(const struct fault *f, char text[EVENT_TEXT_LEN])
{
	char room[NAME_LEN], peer[LABEL_LEN];
	const char *name = host_name(room, &f->event.port);
	bool has_link = f->event.reason == REASON_NO_ANSWER;

	if (has_link && f->host_ports <= 1)
		event_text(&f->event, text);
	else if (has_link)
		text_format(text, EVENT_TEXT_LEN,
			    "%s is down: its kernel does not answer on any of its %u ports", name,
			    f->host_ports);
	else if (f->host_ports <= 1)
		text_format(
			text, EVENT_TEXT_LEN,
			"%s is down: its kernel stopped answering, and then its link to %s fell",
			name, peer_label(peer, &f->event.peer));
	else
		text_format(text, EVENT_TEXT_LEN, "%s is down: it has lost all its %u ports", name,
			    f->host_ports);
}

void fault_text(const struct fault *f, char text[EVENT_TEXT_LEN])
{
	const struct event *e = &f->event;
	char host[NAME_LEN], rail[NAME_LEN], why[EVENT_TEXT_LEN], guid[GUID_TEXT_LEN];

	if (f->is_whole_host)
		whole_host_text(f, text);
	else if (fault_is_of_one_rail(f))
		text_format(text, EVENT_TEXT_LEN, "%s has lost %s (1 of %u): %s",
			    host_name(host, &e->port), rail_name(rail, &e->port), f->host_ports,
			    port_down_clause(why, e));
	else if (e->type == EVENT_SM_STOPPED)
		text_format(text, EVENT_TEXT_LEN, "ibherald on port %s is not watching the fabric",
			    guid_format(guid, e->sm));
	else
		event_text(e, text);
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
	else
		event_text(&end, text);
}

static json_t *json_fault_id(uint64_t id)
{
	return id ? json_sprintf("%016" PRIx64, id) : json_null();
}

json_t *json_fault(const struct fault *f, int64_t now)
{
	const struct event *e = &f->event;
	char text[EVENT_TEXT_LEN], name[NAME_LEN];
	json_t *object =
		json_pack("{so ss ss so so so ss? ss* so* ss* ss* so* so*}", "id",
			  json_fault_id(f->id), "type", event_types[e->type].name, "severity",
			  severity_names[fault_kinds[e->type].severity], "from",
			  f->from ? json_time(f->from) : json_null(), "until",
			  fault_is_open(f) ? json_null() : json_time(f->until), "cause",
			  json_fault_id(f->cause), "blame", blame_names[fault_blame(f, now)],
			  "reason", reason_names[e->reason], "event", json_cause(e->id), "ended_by",
			  fault_is_open(f) ? NULL : event_types[f->ending].name, "host",
			  f->is_whole_host ? host_name(name, &e->port) : NULL, "host_ports",
			  f->host_ports ? json_integer(f->host_ports) : NULL, "sm",
			  event_types[e->type].flags & EVENT_FOR_ALL ? json_guid(e->sm) : NULL);

	fault_text(f, text);
	if (json_merge(object, json_event_fields(e)) == 0 &&
	    json_merge(object, json_pack("{so* ss}", "silence", json_silence_id(f->silence), "text",
					 text)) == 0)
		return object;
	json_decref(object);
	return NULL;
}
