/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/fault_text.h"
#include "common/faults/incidents.h"
#include "common/model/json.h"
#include "common/util/text.h"
#include "plugin/server/api/status.h"
#include "plugin/server/api/summary.h"

struct headline {
	json_t *unchecked;
	bool is_hidden, has_warning;
	const char *sign;
	struct buffer text, rest;
};

static bool calls_for_action(const struct incident *in)
{
	return !in->fault->is_silenced && fault_severity(in->fault) != SEVERITY_NOTE;
}

static bool are_alike(const struct fault *a, const struct fault *b)
{
	return a->event.type == b->event.type && a->is_silenced == b->is_silenced &&
	       fault_phrase_for_many(a) && fault_phrase_for_many(a) == fault_phrase_for_many(b);
}

/* Describes @first and the like incidents after it in one phrase. Returns how many it covered. */
static size_t describe_alike(struct buffer *out, const struct incident *first,
			     const struct incident *end)
{
	size_t count = 1, ports = first->ports.count, joined = first->switches.count;
	char title[EVENT_TEXT_LEN];

	for (; first + count < end && are_alike(first->fault, first[count].fault); count++) {
		ports += first[count].ports.count;
		joined += first[count].switches.count;
	}
	fault_title(first->fault, title);
	buffer_printf(out, "%s", out->len ? " · " : "");
	if (count + joined == 1)
		buffer_printf(out, "%s", title);
	else
		buffer_printf(out, "%zu %s", count + joined, fault_phrase_for_many(first->fault));
	if (ports)
		buffer_printf(out, ", with %zu %s", ports, plural(ports, "port", "ports"));
	return count;
}

/* The headline names the first incident and all critical ones. The others go into @top->rest. */
static void describe_incidents(struct headline *top, const struct incidents *set)
{
	const struct incident *in = set->all, *end = set->all + set->count;

	top->sign = sign_names[fault_sign(in->fault)];
	while (in < end && calls_for_action(in)) {
		bool leads = in == set->all || fault_severity(in->fault) == SEVERITY_CRITICAL;

		in += describe_alike(leads ? &top->text : &top->rest, in, end);
	}
}

/* A cable is neither up nor a fault while it trains, as after its switch's return. */
static size_t count_unsettled_links(const struct store *store)
{
	struct link_view view;
	size_t count = 0;

	foreach_stored_link(link, store)
		count += link_view_of(store, link, &view) && view.state != STATE_UP &&
			 !link->silence && !link->is_disabled;
	return count;
}

static void PRINTF_LIKE(2, 3) add_unchecked(json_t *list, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_array_append_new(list, json_pack("{so}", "text", json_vsprintf(format, args)));
	va_end(args);
}

/* What is not seen, and has no fault to say so. Returns whether more than kernels is unseen. */
static bool list_unchecked(json_t *list, struct route_sources *s, bool has_fault)
{
	const struct store *store = &s->history->store;
	size_t unseen = store->ports.states[STATE_UNKNOWN], unheard = status_count_unheard(s);
	const struct view *view = &s->engine->health.tracker.view;
	size_t unsettled = has_fault ? 0 : count_unsettled_links(store);

	if (!s->history->has_role)
		add_unchecked(list, "The fabric has not been read yet");
	else if (unseen)
		add_unchecked(list, "%zu %s cannot be seen", unseen,
			      plural(unseen, "port", "ports"));
	else if (unsettled)
		add_unchecked(list, "%zu %s not up", unsettled,
			      plural(unsettled, "cable is", "cables are"));
	else if (!s->history->is_inspected)
		add_unchecked(list, "The fabric has not been inspected yet");
	else if (view->reads_routes && !view->has_judged_routes)
		add_unchecked(list, "The forwarding tables have not all been read yet");
	else if (view->doubts_routes && !has_fault)
		add_unchecked(list,
			      "Some routes are broken, and the subnet manager may be mending them");
	bool is_hidden = json_array_size(list);

	if (unheard)
		add_unchecked(
			list,
			"The kernel of %zu %s has not answered a probe, so a crash would not show",
			unheard, plural(unheard, "host", "hosts"));
	return is_hidden;
}

/* Writes the headline when no unsilenced fault is open. "All well" needs everything to be seen. */
static void describe_no_fault(struct headline *top, const struct incidents *set)
{
	const char *unchecked = json_get_text(json_array_get(top->unchecked, 0), "text");
	bool has_planned_work = set->count && set->all[set->count - 1].fault->is_silenced;

	top->sign = "unknown";
	if (top->is_hidden) {
		buffer_printf(&top->text, "%s", unchecked);
	} else if (*unchecked) {
		buffer_printf(&top->text, "No fault is known");
		buffer_printf(&top->rest, "%s", unchecked);
	} else if (top->has_warning) {
		top->sign = "degraded";
		buffer_printf(&top->text, "No fault, but a warning");
	} else {
		top->sign = has_planned_work ? "silenced" : "up";
		buffer_printf(&top->text, "All well%s",
			      has_planned_work ? ", but for planned work" : "");
	}
}

static json_t *json_summary(struct headline *top, const struct incidents *set)
{
	buffer_add(&top->rest, "", 0);
	if (set->count && calls_for_action(set->all))
		describe_incidents(top, set);
	else
		describe_no_fault(top, set);
	return json_pack("{ss so so}", "sign", top->sign, "headline", json_take_text(&top->text),
			 "text", json_take_text(&top->rest));
}

static struct incidents find_open(const struct history *h, const struct filter *filter)
{
	struct fault_list open = { 0 };
	bool has_failed = false;

	/* Kinds with no alert, such as an unwatched time, would only repeat the lost view. */
	foreach_fault(f, &h->fault_record.set) {
		if (fault_is_open(f) && !fault_is_redundant(f) &&
		    (fault_kinds[f->event.type].alert || event_is_finding(&f->event)) &&
		    fault_matches(f, filter, &h->store))
			has_failed |= !fault_list_add(&open, f);
	}
	struct incidents set = incidents_by_severity(&open, &h->store);

	set.has_failed |= has_failed;
	free(open.all);
	return set;
}

void summary_write(struct route_sources *s, const struct parameters *p, struct buffer *out)
{
	const struct history *h = s->history;
	struct incidents set = find_open(h, &p->filter);
	json_t *warnings = status_warnings(s);
	bool is_whole = !p->filter.items && !p->filter.types;
	struct headline top = { json_array(), .has_warning = json_array_size(warnings) };

	top.is_hidden = list_unchecked(top.unchecked, s, set.count && calls_for_action(set.all));
	json_append_line(out,
			 json_pack("{so so* so so sI so}", "id", json_id(h->latest), "summary",
				   is_whole ? json_summary(&top, &set) : NULL, "warnings", warnings,
				   "unchecked", top.unchecked, "count", (json_int_t)set.count,
				   "incidents", json_incidents(&set, p->limit, &h->store)));
	incidents_free(&set);
}
