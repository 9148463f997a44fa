/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/analysis.h"
#include "common/ask/congested.h"
#include "common/ask/port_details.h"
#include "common/ask/tenants.h"
#include "common/ask/times.h"
#include "common/ask/unchecked.h"
#include "common/ask/why.h"
#include "common/faults/fault_text.h"
#include "common/model/address/place.h"
#include "common/model/json.h"
#include "common/util/array.h"
#include "common/util/hostlist_fold.h"
#include "common/util/need.h"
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

static void describe_targets(struct buffer *text, const struct analysis *a)
{
	const struct targets *t = &a->question.targets;
	char **names = NULL;
	size_t count = 0;

	/* If only one rail was asked about, the sentence names that rail and not its host. */
	for (const struct target_port *s = a->ports; s < a->ports + a->port_count; s++)
		add_name(&names, &count,
			 s->is_one_rail ? s->status.port.name : name_of(&s->status.port));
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

static void describe_fault(struct buffer *text, const struct analysis *a,
			   const struct relevant_fault *c)
{
	const struct relevant *all = &a->relevant;
	char when[LOCAL_TIME_LEN], lasted[DURATION_TEXT_LEN], sentence[EVENT_TEXT_LEN];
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
	fault_text(f, fault_tense(f), sentence);
	buffer_printf(text, "%s", sentence);
	for (const struct relevant_fault *other = all->all; other < all->all + all->count;
	     other++) {
		if (other->cause == f && f->event.type == EVENT_SWITCH_DOWN &&
		    other->fault->event.type == EVENT_PORT_DOWN)
			add_name(&hosts, &count, name_of(&other->fault->event.port));
	}
	if (count)
		buffer_printf(text, "; %zu %s went down with it: ", count,
			      plural(count, "port", "ports"));
	else if (c->bearing == BEARING_BETWEEN)
		buffer_printf(text, "; that %s on the way",
			      target_routes_use(&a->keys.routes, f) == ROUTES_USE ? "is" :
										    "may be");
	add_folded(text, hosts, count);
}

/* Lists the relevant faults whose bearing is from @first to @last. */
static json_t *list_faults(const struct analysis *a, enum bearing first, enum bearing last)
{
	static const char *const bearings[BEARINGS] = { "own",	"between", "manager", "congested",
							"also", "nearby",  "avoided" };
	json_t *list = need(json_array());

	for (const struct relevant_fault *c = a->relevant.all;
	     c < a->relevant.all + a->relevant.count; c++) {
		const struct timeline_event *opening =
			timeline_find(&a->timeline, c->fault->event.id);
		struct buffer text = { 0 };

		if (c->bearing < first || c->bearing > last || c->cause)
			continue;
		json_t *entry = need(json_fault(c->fault, clock_wall()));

		describe_fault(&text, a, c);
		json_object_del(entry, "event");
		need_success(
			json_merge(entry, json_pack("{ss so* so}", "bearing", bearings[c->bearing],
						    "event", timeline_event_json(opening), "text",
						    json_take_text(&text))));
		json_array_append_new(list, entry);
	}
	return list;
}

/* Returns the verdict, and writes its sentence. */
static const char *decide_verdict(struct buffer *text, struct analysis *a, const json_t *faults,
				  const json_t *congestion, size_t unknown, const char *caveat)
{
	const struct question *q = &a->question;

	if (json_array_size(faults)) {
		buffer_printf(text, "%s", json_get_text(json_array_get(faults, 0), "text"));
		return "fault";
	}
	if (json_array_size(congestion)) {
		buffer_printf(text, "%s", json_get_text(json_array_get(congestion, 0), "text"));
		return "congested";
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
	if (caveat)
		buffer_printf(text, "%s; no fault is known for ", caveat);
	else if (unknown)
		buffer_printf(text, "%zu of the targets %s not known; there %s no fault for ",
			      unknown, plural(unknown, "is", "are"), q->is_now ? "is" : "was");
	else
		buffer_printf(text, "the fabric %s watched and healthy for ",
			      q->is_now ? "is" : "was");
	describe_targets(text, a);
	buffer_add(text, " ", 1);
	describe_span(text, q);
	return caveat || unknown ? "unknown" : "healthy";
}

static void describe_taken(struct buffer *text, const struct analysis *a)
{
	const struct question *q = &a->question;
	char when[LOCAL_TIME_LEN];

	buffer_printf(text, "took from the line: ");
	for (const struct named_target *n = q->targets.all; n < q->targets.all + q->targets.count;
	     n++) {
		const char *host = "";

		for (size_t i = 0; n->port && i < a->port_count; i++) {
			if (port_has_key(&a->ports[i].status.port, n->port->target.key))
				host = name_of(&a->ports[i].status.port);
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

static void note_shared_lids(json_t *notes, const struct analysis *a)
{
	const struct targets *t = &a->question.targets;
	struct buffer text = { 0 };

	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		size_t owners = 0;

		if (!n->port || n->port->target.kind != TARGET_LID)
			continue;
		for (size_t i = 0; i < a->port_count; i++)
			owners += port_has_key(&a->ports[i].status.port, n->port->target.key);
		if (owners < 2)
			continue;
		buffer_printf(
			&text,
			"%s stands for %zu ports, in different subnets or at different times, and each counts",
			n->text, owners);
		add_note(notes, &text);
	}
}

static void note_forgotten(json_t *notes, const struct analysis *a)
{
	struct buffer text = { 0 };
	char **names = NULL;
	size_t count = 0;

	for (const struct target_port *s = a->ports; s < a->ports + a->port_count; s++) {
		if (!ports_find(&a->snapshot->store.ports, s->status.port.guid))
			add_name(&names, &count, s->status.port.name);
	}
	if (!count || !a->snapshot->is_live) {
		free(names);
		return;
	}
	buffer_printf(&text, "forgotten since, as retired or replaced: ");
	add_folded(&text, names, count);
	add_note(notes, &text);
}

/* The part of the capacity between @leaf and other switches that leads to @f's switch or cable. */
static double share_lost(const struct store *store, const struct switch_status *leaf,
			 const struct fault *f)
{
	const struct event *e = &f->event;
	double lost = 0, all = 0;

	for (unsigned int num = 1; num <= leaf->port.num; num++) {
		const struct link_status *link =
			store_link(store, (struct link_end){ leaf->port.guid, (uint8_t)num });

		if (!link || !store_switch(store, link->end[0].guid))
			continue;
		all += rate_in_mbits(link->rate);
		for (int i = 0; i < 2; i++) {
			if (link->end[i].guid == e->port.guid &&
			    (e->type == EVENT_SWITCH_DOWN || link->end[i].num == e->port.num))
				lost += rate_in_mbits(link->rate);
		}
	}
	return lost ? lost / all : 0;
}

static void describe_capacity(struct buffer *text, const struct analysis *a, const struct fault *f)
{
	const struct switch_status *worst = NULL;
	const struct map_entry *at;
	char name[NAME_LEN];
	double most = 0;

	LIST_FOREACH(at, &a->keys.leaves.all, link) {
		const struct switch_status *leaf =
			store_switch(&a->snapshot->store, at->by_key.key);
		double share = leaf ? share_lost(&a->snapshot->store, leaf, f) : 0;

		worst = share > most ? leaf : worst;
		most = MAX(most, share);
	}
	if (worst)
		buffer_printf(text, ", and %s %s without %.0f%% of its uplinks' capacity",
			      switch_short_name(name, worst->port.name), verb_is(fault_tense(f)),
			      100 * most);
}

static void note_avoided(json_t *notes, const struct analysis *a)
{
	struct buffer text = { 0 };

	for (const struct relevant_fault *c = a->relevant.all;
	     c < a->relevant.all + a->relevant.count; c++) {
		if (c->bearing != BEARING_AVOIDED || c->cause)
			continue;
		describe_fault(&text, a, c);
		if (c->fault->event.type != EVENT_CHECK_MISSING_UPLINK)
			buffer_printf(&text, "; their routes %s around that",
				      a->question.is_now ? "go" : "went");
		if (event_state(&c->fault->event) == STATE_DOWN)
			describe_capacity(&text, a, c->fault);
		add_note(notes, &text);
	}
}

/* @caveat is a limit of the answer that the verdict does not already mention, or NULL. */
static json_t *list_notes(const struct analysis *a, const char *job, const char *caveat)
{
	json_t *notes = need(json_array());
	struct buffer text = { 0 };

	if (a->question.is_pasted && a->question.targets.count) {
		describe_taken(&text, a);
		add_note(notes, &text);
	}
	for (size_t i = 0; a->port_count && i < a->question.rails.count; i++) {
		const struct rail *rail = &a->question.rails.all[i];

		if (analysis_has_rail(a, rail, rail_has_port))
			continue;
		buffer_printf(&text, "no port of %s is described as %s",
			      *rail->host ? rail->host : "any host", rail->device);
		if (rail->num > 1)
			buffer_printf(&text, " port %u", rail->num);
		buffer_printf(&text, ", so all its ports count");
		add_note(notes, &text);
	}
	note_avoided(notes, a);
	note_shared_lids(notes, a);
	note_forgotten(notes, a);
	if (job) {
		buffer_printf(&text, "job %s ran on ", job);
		describe_targets(&text, a);
		buffer_printf(&text, "; this is ");
		describe_span(&text, &a->question);
		add_note(notes, &text);
	}
	if (caveat || a->timeline.is_abridged) {
		buffer_printf(&text, "there may have been more: %s",
			      caveat ? caveat :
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

static json_t *list_places(const struct analysis *a)
{
	const struct targets *t = &a->question.targets;
	json_t *list = need(json_array());

	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; i < n->switch_count; i++) {
			const struct switch_status *sw =
				store_switch(&a->snapshot->store, n->switches[i]);
			json_t *place = need(json_switch(sw, NULL));

			need_success(json_merge(
				place,
				json_pack("{so* so* so}", "num",
					  n->num ? json_integer(n->num) : NULL, "link",
					  n->num ? cable_in(&a->snapshot->store, sw, n->num) : NULL,
					  "history",
					  details_of_place(&a->timeline, n->switches[i], n->num,
							   a->question.until))));
			json_array_append_new(list, place);
		}
	}
	return list;
}

static json_t *list_ports(const struct analysis *a)
{
	json_t *list = need(json_array());

	for (const struct target_port *s = a->ports; s < a->ports + a->port_count; s++) {
		json_t *entry = details_of_port(&a->timeline, &s->status, s->at, a->question.until);

		json_object_set_new(entry, "machine", json_integer((json_int_t)s->machine));
		json_array_append_new(list, entry);
	}
	return list;
}

static json_t *answer_question(struct analysis *a, const char *job)
{
	struct question *q = &a->question;
	struct buffer text = { 0 };

	analysis_make(a);
	size_t unknown = targets_count_unknown(&q->targets);
	json_t *faults = unknown < q->targets.count ? list_faults(a, BEARING_OWN, BEARING_MANAGER) :
						      json_array();
	json_t *apart = tenants_find_apart(a);

	if (apart)
		json_array_append_new(faults, apart);
	json_t *congestion =
		congested_list(a, list_faults(a, BEARING_CONGESTED, BEARING_CONGESTED));
	struct unchecked unchecked = unchecked_find(a);
	const char *caveat = unchecked.serious_count ?
				     json_get_text(json_array_get(unchecked.list, 0), "text") :
				     NULL;
	const char *verdict = decide_verdict(&text, a, faults, congestion, unknown, caveat);
	json_t *notes = list_notes(
		a, job, json_array_size(faults) || json_array_size(congestion) ? caveat : NULL);

	return need(json_pack("{ss so so so* so so so so so so so so so so so so}", "verdict",
			      verdict, "text", json_take_text(&text), "target",
			      json_take_text(&q->words), "at", q->is_now ? NULL : json_time(q->at),
			      "from", json_time(q->from), "until", json_time(q->until), "faults",
			      faults, "congestion", congestion, "also",
			      list_faults(a, BEARING_ALSO, BEARING_ALSO), "nearby",
			      list_faults(a, BEARING_NEARBY, BEARING_NEARBY), "avoided",
			      list_faults(a, BEARING_AVOIDED, BEARING_AVOIDED), "notes", notes,
			      "unchecked", unchecked.list, "unknown",
			      targets_list_unknown(&q->targets, q->is_now ? "is" : "was then"),
			      "switches", list_places(a), "ports", list_ports(a)));
}

static json_t *answer_run(const struct why_request *r, size_t run, struct snapshot *snapshot,
			  struct buffer *problem)
{
	struct analysis a = { .snapshot = snapshot };
	const struct buffer *refusal = &a.question.targets.problem;
	json_t *answer = NULL;

	question_read(&a.question, r, run, snapshot);
	if (refusal->len)
		buffer_printf(problem, "%s", refusal->data);
	else
		answer = answer_question(&a, r->job_id);
	analysis_free(&a);
	return answer;
}

static int verdict_rank(const json_t *answer)
{
	static const char *const verdicts[] = { "healthy", "unknown", "congested", "fault" };

	return text_lookup(json_get_text(answer, "verdict"), verdicts, ARRAY_LEN(verdicts));
}

static void name_run(json_t *answer, size_t run, size_t count)
{
	struct buffer text = { 0 };

	buffer_printf(&text, "run %zu of %zu: %s", run + 1, count, json_get_text(answer, "text"));
	json_object_set_new(answer, "text", json_take_text(&text));
}

/*
 * Returns the answer for the job's worst run, or the last of equally bad runs. Its field "runs" has
 * the answers for all runs.
 */
static json_t *answer_for_job(const struct why_request *r, struct snapshot *snapshot,
			      struct buffer *problem)
{
	json_t *runs = need(json_array()), *worst = NULL;

	for (size_t i = 0; i < r->job.count; i++) {
		json_t *answer = answer_run(r, i, snapshot, problem);

		if (!answer) {
			json_decref(runs);
			return NULL;
		}
		if (r->job.count > 1)
			name_run(answer, i, r->job.count);
		json_object_set_new(answer, "run", json_integer((json_int_t)i + 1));
		json_object_set_new(answer, "nodes", json_string(r->job.runs[i].nodes.data));
		need_success(json_array_append_new(runs, answer));
		if (!worst || verdict_rank(answer) >= verdict_rank(worst))
			worst = answer;
	}
	json_t *answer = need(json_copy(worst));

	json_object_set_new(answer, "runs", runs);
	return answer;
}

json_t *why_answer(const struct why_request *r, struct snapshot *snapshot, struct buffer *problem)
{
	return r->job_id ? answer_for_job(r, snapshot, problem) :
			   answer_run(r, 0, snapshot, problem);
}
