/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald why: the verdict on an inquiry, and its answer as JSON. */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/commands.h"
#include "client/cmd/die.h"
#include "client/cmd/explain.h"
#include "common/util/fold.h"
#include "client/cmd/inquiry.h"
#include "client/cmd/present.h"
#include "client/cmd/print.h"
#include "client/cmd/times.h"
#include "client/cmd/why_text.h"
#include "common/model/event_text.h"
#include "common/model/json.h"
#include "common/util/array.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

/* Of a longer list of names, a sentence has only the start. */
#define NAMES_LEN 200

static void add_folded(struct buffer *text, char **names, size_t count)
{
	struct buffer folded = { 0 };

	hostlist_fold(&folded, names, count);
	buffer_printf(text, "%.*s%s", NAMES_LEN, folded.len ? folded.data : "",
		      folded.len > NAMES_LEN ? "..." : "");
	buffer_free(&folded);
	free(names);
}

static void add_name(char ***names, size_t *count, const char *name)
{
	*(const char **)need(ARRAY_APPEND(*names, *count)) = name;
}

static const char *name_of(const struct port *port)
{
	return *port->host ? port->host : port->name;
}

static void describe_targets(struct buffer *text, const struct inquiry *in)
{
	const struct targets *t = &in->question.targets;
	char **names = NULL;
	size_t count = 0;

	for (size_t i = 0; i < in->port_count; i++)
		add_name(&names, &count, name_of(&in->ports[i].status.port));
	for (size_t i = 0; i < t->count; i++) {
		if (t->all[i].switch_count)
			add_name(&names, &count, t->all[i].text);
	}
	add_folded(text, names, count);
}

static void describe_span(struct buffer *text, const struct question *q)
{
	char from[LOCAL_TIME_LEN], until[LOCAL_TIME_LEN];

	local_time(from, q->from, false);
	local_time(until, q->until, false);
	if (q->is_now)
		buffer_printf(text, "now");
	else if (!strcmp(from, until))
		buffer_printf(text, "at %s", from);
	else
		buffer_printf(text, "from %s to %s", from, until);
}

static bool is_down_with(const struct fault *port, const struct fault *sw)
{
	return sw->event.type == EVENT_SWITCH_DOWN && port->event.type == EVENT_PORT_DOWN &&
	       port->event.reason == REASON_UNREACHABLE &&
	       port->event.peer.node_guid == sw->event.port.node_guid && port->from <= sw->until &&
	       port->until >= sw->from;
}

static bool is_explained(const struct faults *all, const struct fault *f)
{
	for (const struct fault *earlier = all->all; earlier < f; earlier++) {
		if (is_down_with(f, earlier))
			return true;
	}
	return false;
}

static void describe_fault(struct buffer *text, const struct faults *all, const struct fault *f)
{
	char sentence[EVENT_TEXT_LEN], when[LOCAL_TIME_LEN], lasted[DURATION_TEXT_LEN];
	char **hosts = NULL;
	size_t count = 0;

	if (f->from && f->until == NEVER)
		buffer_printf(text, "since %s, ", local_time(when, f->from, false));
	else if (f->from == f->until)
		buffer_printf(text, "at %s, ", local_time(when, f->from, false));
	else if (f->from)
		buffer_printf(text, "at %s, for %s, ", local_time(when, f->from, false),
			      duration_format(lasted, f->until - f->from));
	else if (f->until != NEVER)
		buffer_printf(text, "until %s, ", local_time(when, f->until, false));
	event_text(&f->event, sentence);
	/* The first verb of a fault that is over goes into the past. */
	const char *verb =
		f->until != NEVER && f->from != f->until ? strstr(sentence, " is down") : NULL;

	if (verb)
		buffer_printf(text, "%.*s was%s", (int)(verb - sentence), sentence,
			      verb + strlen(" is"));
	else
		buffer_printf(text, "%s", sentence);
	for (size_t i = 0; i < all->count; i++) {
		if (is_down_with(&all->all[i], f))
			add_name(&hosts, &count, name_of(&all->all[i].event.port));
	}
	if (count)
		buffer_printf(text, "; down with it: ");
	else if (f->bearing == BEARING_BETWEEN)
		buffer_printf(text, "; that is on the way");
	add_folded(text, hosts, count);
}

static json_t *list_faults(const struct faults *all, bool nearby)
{
	static const char *const bearings[BEARINGS] = { "own", "between", "manager", "nearby" };
	json_t *list = need(json_array());

	for (const struct fault *f = all->all; f < all->all + all->count; f++) {
		struct buffer text = { 0 };

		if ((f->bearing == BEARING_NEARBY) != nearby || is_explained(all, f))
			continue;
		describe_fault(&text, all, f);
		json_array_append_new(
			list,
			need(json_pack("{ss ss so? so? so* so}", "type",
				       event_types[f->event.type].name, "bearing",
				       bearings[f->bearing], "from",
				       f->from ? json_time(f->from) : NULL, "until",
				       f->until != NEVER ? json_time(f->until) : NULL, "event",
				       record_json(f->record), "text", json_take_text(&text))));
	}
	return list;
}

/* Says why nothing can be ruled out, or leaves @text empty. */
static void describe_doubt(struct buffer *text, struct inquiry *in)
{
	const struct question *q = &in->question;
	struct coverage *whole = &in->story.whole_view;
	char when[LOCAL_TIME_LEN];
	bool is_live = q->is_now && in->story.present_is_live;
	bool was_watched = coverage_has(whole, q->from) &&
			   coverage_within(whole, q->from, q->until) == q->until - q->from;

	if (is_live && json_get_flag(in->atlas.reached.all[0].status, "view_lost"))
		buffer_printf(text, "the view of the fabric is lost (%s)",
			      json_get_text(in->atlas.reached.all[0].status, "reason"));
	else if (q->from > clock_wall())
		buffer_printf(text, "that time is in the future");
	else if (!is_live && q->from < whole->begins)
		buffer_printf(text, "the journal begins only at %s",
			      local_time(when, whole->begins, false));
	else if (!is_live && !was_watched)
		buffer_printf(text, "the fabric was not watched%s",
			      coverage_within(whole, q->from, q->until) ? " all that time" : "");
	else if (!is_live && in->story.has_gap)
		buffer_printf(text, "the journal has a gap there");
	for (size_t i = 0; !text->len && i < in->port_count; i++) {
		if (in->ports[i].status.state == STATE_UNKNOWN)
			buffer_printf(text, "%s %s not in view", in->ports[i].status.port.name,
				      q->is_now ? "is" : "was");
	}
}

/* Returns the verdict, and writes its sentence. */
static const char *judge(struct buffer *text, struct inquiry *in, const json_t *faults,
			 size_t unknown, const struct buffer *doubt)
{
	const struct question *q = &in->question;

	if (json_array_size(faults)) {
		buffer_printf(text, "%s", json_get_text(json_array_get(faults, 0), "text"));
		return "fault";
	}
	if (unknown == q->targets.count) {
		buffer_printf(text, "%s",
			      q->targets.count ? "none of that is known on the fabric" :
						 "there is no address or known name in that line");
		return "unknown";
	}
	if (doubt->len)
		buffer_printf(text, "%s; no fault is known for ", doubt->data);
	else if (unknown)
		buffer_printf(text, "%zu of the targets %s not known; there %s no fault for ",
			      unknown, plural(unknown, "is", "are"), q->is_now ? "is" : "was");
	else
		buffer_printf(text, "the fabric %s watched and healthy for ",
			      q->is_now ? "is" : "was");
	describe_targets(text, in);
	buffer_add(text, " ", 1);
	describe_span(text, q);
	return doubt->len || unknown ? "unknown" : "healthy";
}

static void describe_taken(struct buffer *text, const struct inquiry *in)
{
	const struct question *q = &in->question;
	char when[LOCAL_TIME_LEN];

	buffer_printf(text, "took from the line: ");
	for (const struct named *n = q->targets.all; n < q->targets.all + q->targets.count; n++) {
		const char *host = "";

		for (size_t i = 0; n->port && i < in->port_count; i++) {
			if (port_has_key(&in->ports[i].status.port, n->port->target.key))
				host = name_of(&in->ports[i].status.port);
		}
		bool says_more = *host && strcasecmp(host, n->text) != 0;

		buffer_printf(text, "%s%s%s%s%s", n == q->targets.all ? "" : ", ", n->text,
			      says_more ? " (" : "", says_more ? host : "", says_more ? ")" : "");
	}
	if (q->has_pasted_time)
		buffer_printf(text, ", and the time %s", local_time(when, q->at, false));
}

static void add_note(json_t *notes, struct buffer *text)
{
	json_array_append_new(notes, need(json_pack("{so}", "text", json_take_text(text))));
}

/* @doubt is what the verdict does not already say. */
static json_t *list_notes(const struct inquiry *in, const char *job, const char *doubt)
{
	json_t *notes = need(json_array());
	struct buffer text = { 0 };

	if (in->question.is_pasted && in->question.targets.count) {
		describe_taken(&text, in);
		add_note(notes, &text);
	}
	if (job) {
		buffer_printf(&text, "job %s ran on ", job);
		describe_targets(&text, in);
		buffer_printf(&text, "; this is ");
		describe_span(&text, &in->question);
		add_note(notes, &text);
	}
	if (doubt || in->story.is_abridged) {
		buffer_printf(&text, "there may have been more: %s",
			      doubt ? doubt :
				      "that span has many events, which 'ibherald log' lists");
		add_note(notes, &text);
	}
	return notes;
}

static json_t *cable_in(const struct store *store, const struct switch_status *sw, unsigned int num)
{
	const struct link_status *link = store_link(store, (struct link_end){ sw->port.guid, num });
	char label[LABEL_LEN];
	struct link_view view;

	if (!link || !link_view_of(store, link, &view))
		return NULL;
	const struct port *far =
		&view.ends[link_end_equal(link->end[0], (struct link_end){ sw->port.guid, num })];
	struct peer end = peer_of_port(far, far->num);
	json_t *cable = need(json_rate(link->rate));

	json_object_set_new(cable, "to", json_string(peer_label(label, &end)));
	return cable;
}

static json_t *list_places(const struct inquiry *in)
{
	const struct targets *t = &in->question.targets;
	json_t *list = need(json_array());

	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; i < n->switch_count; i++) {
			const struct switch_status *sw =
				store_switch(&in->atlas.store, n->switches[i]);
			json_t *place = need(json_switch(sw, NULL));

			need_success(json_merge(
				place,
				json_pack("{so* so* so}", "num",
					  n->num ? json_integer(n->num) : NULL, "link",
					  n->num ? cable_in(&in->atlas.store, sw, n->num) : NULL,
					  "history",
					  explain_place(&in->story, n->switches[i], n->num,
							in->question.until))));
			json_array_append_new(list, place);
		}
	}
	return list;
}

static json_t *list_ports(const struct inquiry *in)
{
	json_t *list = need(json_array());

	for (const struct suspect *s = in->ports; s < in->ports + in->port_count; s++) {
		json_t *entry = explain_port(&in->story, &s->status, s->at, in->question.until);

		json_object_set_new(entry, "machine", json_integer((json_int_t)s->machine));
		json_array_append_new(list, entry);
	}
	return list;
}

int command_why(struct options *o)
{
	static struct inquiry in;
	struct question *q = &in.question;
	struct buffer text = { 0 }, doubt = { 0 };

	question_check(o);
	inquiry_make(&in, o);
	size_t unknown = targets_warn(&q->targets, q->is_now ? "is" : "was then");
	json_t *faults = unknown < q->targets.count ? list_faults(&in.faults, false) : json_array();

	if (!in.story.present_is_live)
		warn_user("this is from the journal alone, which may be out of date");
	else if (q->is_now)
		present_warn_of_lost_view(&in.atlas.reached);
	describe_doubt(&doubt, &in);
	const char *verdict = judge(&text, &in, faults, unknown, &doubt);
	json_t *notes = list_notes(&in, o->job, json_array_size(faults) ? doubt.data : NULL);
	json_t *answer = need(json_pack(
		"{ss so so so* so so so so so so so}", "verdict", verdict, "text",
		json_take_text(&text), "target", json_take_text(&q->words), "at",
		q->is_now ? NULL : json_time(q->at), "from", json_time(q->from), "until",
		json_time(q->until), "faults", faults, "nearby", list_faults(&in.faults, true),
		"notes", notes, "switches", list_places(&in), "ports", list_ports(&in)));
	int status = unknown < q->targets.count ? 0 : EXIT_NO;

	if (o->json)
		print_json(answer);
	else
		why_print(answer);
	json_decref(answer);
	buffer_free(&doubt);
	inquiry_free(&in);
	return status;
}
