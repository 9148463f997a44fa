/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald why: the verdict on an inquiry, and its answer as JSON. */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/commands.h"
#include "client/cmd/die.h"
#include "client/cmd/doubts.h"
#include "client/cmd/explain.h"
#include "common/util/fold.h"
#include "client/cmd/inquiry.h"
#include "client/cmd/present.h"
#include "client/cmd/print.h"
#include "client/cmd/times.h"
#include "client/cmd/why_text.h"
#include "common/faults/fault_text.h"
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

	/* What is said of one rail is not said of its host. */
	for (const struct suspect *s = in->ports; s < in->ports + in->port_count; s++)
		add_name(&names, &count,
			 in->concern.other_ports.index.count ? s->status.port.name :
							       name_of(&s->status.port));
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

/* The first verb of a fault that is over goes into the past. */
static void add_sentence(struct buffer *text, const struct fault *f)
{
	const char *present = fault_is_of_one_rail(f) ? " has lost" : " is down";
	const char *past = fault_is_of_one_rail(f) ? " had lost" : " was down";
	char sentence[EVENT_TEXT_LEN];

	fault_text(f, sentence);
	const char *verb =
		!fault_is_open(f) && f->from != f->until ? strstr(sentence, present) : NULL;

	if (verb)
		buffer_printf(text, "%.*s%s%s", (int)(verb - sentence), sentence, past,
			      verb + strlen(present));
	else
		buffer_printf(text, "%s", sentence);
}

static void describe_charge(struct buffer *text, const struct charges *all, const struct charge *c)
{
	char when[LOCAL_TIME_LEN], lasted[DURATION_TEXT_LEN];
	const struct fault *f = c->fault;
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
	add_sentence(text, f);
	for (const struct charge *other = all->all; other < all->all + all->count; other++) {
		if (other->cause == f && f->event.type == EVENT_SWITCH_DOWN &&
		    other->fault->event.type == EVENT_PORT_DOWN)
			add_name(&hosts, &count, name_of(&other->fault->event.port));
	}
	if (count)
		buffer_printf(text, "; down with it: ");
	else if (c->bearing == BEARING_BETWEEN)
		buffer_printf(text, "; that is on the way");
	add_folded(text, hosts, count);
}

/* Lists those whose bearing is from @first to @last. */
static json_t *list_faults(const struct inquiry *in, enum bearing first, enum bearing last)
{
	static const char *const bearings[BEARINGS] = { "own", "between", "manager", "also",
							"nearby" };
	json_t *list = need(json_array());

	for (const struct charge *c = in->charges.all; c < in->charges.all + in->charges.count;
	     c++) {
		const struct record *record = story_find(&in->story, c->fault->event.id);
		struct buffer text = { 0 };

		if (c->bearing < first || c->bearing > last || c->cause)
			continue;
		json_t *entry = need(json_fault(c->fault, clock_wall()));

		describe_charge(&text, &in->charges, c);
		json_object_del(entry, "event");
		need_success(json_merge(
			entry, json_pack("{ss so* so}", "bearing", bearings[c->bearing], "event",
					 record_json(record), "text", json_take_text(&text))));
		json_array_append_new(list, entry);
	}
	return list;
}

/* Returns the verdict, and writes its sentence. */
static const char *judge(struct buffer *text, struct inquiry *in, const json_t *faults,
			 size_t unknown, const char *doubt)
{
	const struct question *q = &in->question;

	if (json_array_size(faults)) {
		buffer_printf(text, "%s", json_get_text(json_array_get(faults, 0), "text"));
		return "fault";
	}
	if (!q->targets.count && q->unchecked.len) {
		buffer_printf(text, "%s; there is no other address or known name in that line",
			      q->unchecked.data);
		return "unknown";
	}
	if (unknown == q->targets.count) {
		buffer_printf(text, "%s",
			      q->targets.count ? "none of that is known on the fabric" :
						 "there is no address or known name in that line");
		return "unknown";
	}
	if (doubt)
		buffer_printf(text, "%s; no fault is known for ", doubt);
	else if (unknown)
		buffer_printf(text, "%zu of the targets %s not known; there %s no fault for ",
			      unknown, plural(unknown, "is", "are"), q->is_now ? "is" : "was");
	else
		buffer_printf(text, "the fabric %s watched and healthy for ",
			      q->is_now ? "is" : "was");
	describe_targets(text, in);
	buffer_add(text, " ", 1);
	describe_span(text, q);
	return doubt || unknown ? "unknown" : "healthy";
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
	for (const struct rail *r = q->rails.all; r < q->rails.all + q->rails.count; r++)
		buffer_printf(text, ", %s of %s", r->device, r->host);
	if (q->has_pasted_time)
		buffer_printf(text, ", and the time %s", local_time(when, q->at, false));
}

static void add_note(json_t *notes, struct buffer *text)
{
	json_array_append_new(notes, need(json_pack("{so}", "text", json_take_text(text))));
}

static void note_shared_lids(json_t *notes, const struct inquiry *in)
{
	const struct targets *t = &in->question.targets;
	struct buffer text = { 0 };

	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		size_t owners = 0;

		if (!n->port || n->port->target.kind != TARGET_LID)
			continue;
		for (size_t i = 0; i < in->port_count; i++)
			owners += port_has_key(&in->ports[i].status.port, n->port->target.key);
		if (owners < 2)
			continue;
		buffer_printf(
			&text,
			"%s stands for %zu ports, in different subnets or at different times, and each counts",
			n->text, owners);
		add_note(notes, &text);
	}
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
	for (size_t i = 0; in->port_count && i < in->question.rails.count; i++) {
		const struct rail *rail = &in->question.rails.all[i];

		if (inquiry_has_rail(in, rail, rail_has_port))
			continue;
		buffer_printf(&text, "no port of %s is described as %s, so all its ports count",
			      *rail->host ? rail->host : "any host", rail->device);
		add_note(notes, &text);
	}
	note_shared_lids(notes, in);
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

/* Sets @is_known if any of the targets is. */
static json_t *answer_question(const struct request *r, size_t run, bool *is_known)
{
	static struct inquiry in;
	struct question *q = &in.question;
	struct buffer text = { 0 };

	inquiry_make(&in, r, run);
	size_t unknown = targets_warn(&q->targets, q->is_now ? "is" : "was then");
	json_t *faults = unknown < q->targets.count ?
				 list_faults(&in, BEARING_OWN, BEARING_MANAGER) :
				 json_array();

	if (!in.story.present_is_live)
		warn_user("this is from the journal alone, which may be out of date");
	else if (q->is_now)
		present_warn_of_lost_view(&in.atlas.reached);
	struct doubts doubts = doubts_find(&in);
	const char *doubt =
		doubts.grave ? json_get_text(json_array_get(doubts.list, 0), "text") : NULL;
	const char *verdict = judge(&text, &in, faults, unknown, doubt);
	json_t *notes = list_notes(&in, r->options->job, json_array_size(faults) ? doubt : NULL);
	json_t *answer = need(json_pack(
		"{ss so so so* so so so so so so so so so}", "verdict", verdict, "text",
		json_take_text(&text), "target", json_take_text(&q->words), "at",
		q->is_now ? NULL : json_time(q->at), "from", json_time(q->from), "until",
		json_time(q->until), "faults", faults, "also",
		list_faults(&in, BEARING_ALSO, BEARING_ALSO), "nearby",
		list_faults(&in, BEARING_NEARBY, BEARING_NEARBY), "notes", notes, "unchecked",
		doubts.list, "switches", list_places(&in), "ports", list_ports(&in)));

	*is_known |= unknown < q->targets.count;
	inquiry_free(&in);
	return answer;
}

static int gravity_of(const json_t *answer)
{
	static const char *const verdicts[] = { "healthy", "unknown", "fault" };

	return text_lookup(json_get_text(answer, "verdict"), verdicts, ARRAY_LEN(verdicts));
}

static void name_run(json_t *answer, size_t run, size_t count)
{
	struct buffer text = { 0 };

	buffer_printf(&text, "run %zu of %zu: %s", run + 1, count, json_get_text(answer, "text"));
	json_object_set_new(answer, "text", json_take_text(&text));
}

/* The answer is that for the worst run, and of equal ones for the last. It has all as "runs". */
static json_t *answer_for_job(const struct request *r, bool *is_known)
{
	json_t *runs = need(json_array()), *worst = NULL;

	for (size_t i = 0; i < r->job.count; i++) {
		json_t *answer = answer_question(r, i, is_known);

		if (r->job.count > 1)
			name_run(answer, i, r->job.count);
		json_object_set_new(answer, "run", json_integer((json_int_t)i + 1));
		json_object_set_new(answer, "nodes", json_string(r->job.runs[i].nodes.data));
		need_success(json_array_append_new(runs, answer));
		if (!worst || gravity_of(answer) >= gravity_of(worst))
			worst = answer;
	}
	json_t *answer = need(json_copy(worst));

	json_object_set_new(answer, "runs", runs);
	return answer;
}

int command_why(struct options *o)
{
	struct request request;
	bool is_known = false;

	request_read(&request, o);
	json_t *answer = o->job ? answer_for_job(&request, &is_known) :
				  answer_question(&request, 0, &is_known);

	if (o->json)
		print_json(answer);
	else
		why_print(answer);
	json_decref(answer);
	request_free(&request);
	return is_known ? 0 : EXIT_NO;
}
