/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/output/check_text.h"
#include "client/cmd/output/print.h"
#include "common/faults/fault.h"
#include "common/util/array.h"
#include "common/util/hostlist_fold.h"

/* Of more faults of one kind than this, the rest are given only by their places. */
#define ALIKE_SHOWN 5
#define PLACES_SHOWN 400
#define INDENT 10

static int rank_of(const json_t *fault)
{
	int severity = json_get_word(fault, "severity", severity_names, SEVERITIES);

	return json_object_get(fault, "silence") ? 1 : 2 * severity;
}

static bool are_alike(const json_t *a, const json_t *b)
{
	return rank_of(a) == rank_of(b) &&
	       !strcmp(json_get_text(a, "type"), json_get_text(b, "type")) &&
	       !strcmp(json_get_text(a, "advice"), json_get_text(b, "advice"));
}

void check_sort(json_t *answer)
{
	json_t *rest = json_object_get(answer, "faults"), *sorted = need(json_array());

	for (int rank = 2 * SEVERITY_CRITICAL; rank >= 0; rank--) {
		for (size_t i = 0; i < json_array_size(rest); i++) {
			json_t *first = json_array_get(rest, i);

			for (size_t k = i; !json_is_null(first) && rank_of(first) == rank &&
					   k < json_array_size(rest);
			     k++) {
				json_t *other = json_array_get(rest, k);

				if (json_is_null(other) || !are_alike(first, other))
					continue;
				need_success(json_array_append(sorted, other));
				json_array_set(rest, k, json_null());
			}
		}
	}
	json_object_set_new(answer, "faults", sorted);
}

static void add_name(char ***names, size_t *count, const char *name)
{
	if (*name)
		*(const char **)need(ARRAY_APPEND(*names, *count)) = name;
}

static void describe_managers_in(struct buffer *text, const json_t *managers, const char *state,
				 const char *one, const char *many)
{
	char **names = NULL;
	size_t i, count = 0;
	json_t *manager;

	json_array_foreach(managers, i, manager) {
		if (!strcmp(json_get_text(manager, "state"), state))
			add_name(&names, &count, json_get_text(manager, "name"));
	}
	hostlist_fold(text, names, count);
	buffer_printf(text, "%s %s", count ? "" : "none", count > 1 ? many : one);
	free(names);
}

void managers_describe(struct buffer *text, const json_t *managers)
{
	describe_managers_in(text, managers, "master", "is the master", "are masters");
	buffer_printf(text, ", and ");
	describe_managers_in(text, managers, "standby", "stands by", "stand by");
}

static void print_line(const char *word, const char *text)
{
	print_word(word, INDENT);
	print_clean(text);
	putchar('\n');
}

static void print_fault(const json_t *fault)
{
	struct buffer text = { 0 };
	json_t *other;
	size_t i;

	buffer_printf(&text, "%s", json_get_text(fault, "text"));
	if (json_object_get(fault, "place"))
		buffer_printf(&text, " [%s]", json_get_text(fault, "place"));
	print_line(json_object_get(fault, "silence") ? "planned" : json_get_text(fault, "severity"),
		   need(text.data));
	buffer_free(&text);
	json_array_foreach(json_object_get(fault, "also"), i, other)
		print_line("  also", json_get_text(other, "text"));
}

static void print_folded(const json_t *faults, size_t first, size_t end)
{
	struct buffer places = { 0 }, text = { 0 };
	char **names = NULL;
	size_t count = 0;

	for (size_t i = first; i < end; i++)
		add_name(&names, &count, json_get_text(json_array_get(faults, i), "place"));
	hostlist_fold(&places, names, count);
	buffer_printf(&text, "and %zu more like these: %.*s%s", end - first, PLACES_SHOWN,
		      places.len ? places.data : "",
		      places.len > PLACES_SHOWN ? "...; --csv has them all" : "");
	print_line("", need(text.data));
	buffer_free(&text);
	buffer_free(&places);
	free(names);
}

/* Prints the fault at @first and those like it. Returns the index after them. */
static size_t print_alike(const json_t *faults, size_t first)
{
	const json_t *fault = json_array_get(faults, first);
	size_t end = first;

	while (end < json_array_size(faults) && are_alike(fault, json_array_get(faults, end)))
		end++;
	size_t shown = end - first > ALIKE_SHOWN + 1 ? first + ALIKE_SHOWN : end;

	for (size_t i = first; i < shown; i++)
		print_fault(json_array_get(faults, i));
	if (shown < end)
		print_folded(faults, shown, end);
	if (json_object_get(fault, "advice"))
		print_line("  to do", json_get_text(fault, "advice"));
	return end;
}

void check_print(const json_t *answer)
{
	const json_t *faults = json_object_get(answer, "faults");
	struct buffer text = { 0 };
	json_t *item;
	size_t i;

	for (i = 0; i < json_array_size(faults);)
		i = print_alike(faults, i);
	json_array_foreach(json_object_get(answer, "unchecked"), i, item)
		print_line("unknown", json_get_text(item, "text"));
	if (json_get_flag(answer, "ok"))
		print_line("ok",
			   json_array_size(faults) ? "nothing else is wrong" : "nothing is wrong");
	buffer_printf(&text, "Of the subnet managers, ");
	managers_describe(&text, json_object_get(answer, "subnet_managers"));
	print_clean(need(text.data));
	puts(".");
	buffer_free(&text);
}

static void add_row(struct table *t, const json_t *fault)
{
	static const char *const keys[] = { "severity", "type", "place", "from", "text", "advice" };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		table_add(t, "%s", json_get_text(fault, keys[i]));
	table_add(t, "%s", json_object_get(fault, "silence") ? "yes" : "no");
}

void check_print_csv(const json_t *answer)
{
	static const char *const headings[] = { "SEVERITY", "TYPE",   "PLACE",	 "SINCE",
						"TEXT",	    "ADVICE", "PLANNED", NULL };
	struct table t = { .is_csv = true };
	json_t *fault, *other;
	size_t i, k;

	table_head(&t, headings);
	json_array_foreach(json_object_get(answer, "faults"), i, fault) {
		add_row(&t, fault);
		json_array_foreach(json_object_get(fault, "also"), k, other)
			add_row(&t, other);
		json_array_foreach(json_object_get(fault, "switches"), k, other)
			add_row(&t, other);
	}
	table_print(&t);
}

static bool makes_host_bad(const json_t *fault)
{
	enum event_type type = event_type_named(json_get_text(fault, "type"));
	const char *bearing = json_get_text(fault, "bearing");

	return (!*bearing || !strcmp(bearing, "own")) &&
	       (fault_kinds[type].concerns == CONCERNS_SUBJECT ||
		fault_kinds[type].concerns == CONCERNS_ROUTES) &&
	       (type_takes_port_away(type) ||
		strcmp(json_get_text(fault, "severity"), "note") != 0);
}

const char *check_slow_switch(const json_t *fault)
{
	const json_t *subject = json_object_get(fault, "port");
	bool is_slow = event_type_named(json_get_text(fault, "type")) == EVENT_CHECK_SLOW_LINK;

	return is_slow && !json_get_number(subject, "num") ? json_get_text(subject, "node_guid") :
							     NULL;
}

static bool is_on_slow_switch(const json_t *port, const json_t *faults)
{
	const char *own = json_get_text(json_object_get(port, "peer"), "node_guid");
	json_t *fault;
	size_t i;

	json_array_foreach(faults, i, fault) {
		if (!strcmp(check_slow_switch(fault) ?: "none", own))
			return true;
	}
	return false;
}

void check_print_bad_hosts(const json_t *answer)
{
	struct buffer text = { 0 };
	char **names = NULL;
	size_t i, count = 0;
	json_t *item;

	json_array_foreach(json_object_get(answer, "faults"), i, item) {
		if (makes_host_bad(item))
			add_name(&names, &count,
				 json_get_text(json_object_get(item, "port"), "host"));
	}
	/* The fault of a switch stands for the ports on it. */
	json_array_foreach(json_object_get(answer, "ports"), i, item) {
		if (!strcmp(json_get_text(item, "state"), "down") ||
		    is_on_slow_switch(item, json_object_get(answer, "faults")))
			add_name(&names, &count, json_get_text(item, "host"));
	}
	json_array_foreach(json_object_get(answer, "absent"), i, item)
		add_name(&names, &count, json_string_value(item));
	hostlist_fold(&text, names, count);
	print_clean(text.len ? text.data : "");
	if (text.len)
		putchar('\n');
	buffer_free(&text);
	free(names);
}
