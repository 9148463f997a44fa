/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald log, which folds a switch's ports into the switch's own line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/fabric/connect.h"
#include "client/cmd/fabric/merged_events.h"
#include "client/cmd/output/print.h"
#include "common/ask/times.h"
#include "common/model/store/host_names.h"
#include "common/util/array.h"

/* Lines are held back this long after a switch's event, so that its ports can be folded into it. */
#define INCIDENT_TIME (2 * SEC)

struct log_entry {
	struct event event;
	json_t *object;
	uint64_t fault; /* the id of the fault that the event opened or ended, or 0 */
	struct host_names hosts; /* the hosts of the ports that were folded into this line */
};

struct log {
	bool json;
	int64_t until;
	struct log_entry *held;
	size_t count;
	struct hole {
		struct span span;
		uint64_t sm; /* the GUID of an SM of the subnet, or 0 if there is only one subnet */
	} * holes; /* the spans of time in which no engine watched the subnet */
	size_t hole_count, next_hole;
};

static void print_line(struct log_entry *line)
{
	struct buffer hosts = { 0 };

	print_event(line->event.time, json_get_text(line->object, "type"),
		    json_get_text(line->object, "text"));
	host_names_write_with(&hosts, &line->hosts, state_names[event_state(&line->event)], "it");
	need_success(hosts.failed ? -1 : 0);
	print_clean(hosts.len ? hosts.data : "");
	if (*line->event.silenced)
		printf(" (silenced: %s)", line->event.silenced);
	putchar('\n');
	host_names_free(&line->hosts);
	json_decref(line->object);
	buffer_free(&hosts);
}

static void flush(void *arg)
{
	struct log *log = arg;

	for (size_t i = 0; i < log->count; i++)
		print_line(&log->held[i]);
	log->count = 0;
	if (fflush(stdout))
		die(EXIT_NO, "cannot write the output");
}

/* Folds a port's event into the line of its switch, if that line is still held back. */
static bool fold(struct log *log, const struct event *event, const struct fault *fault)
{
	if (!fault || !fault->cause || event_subject(event) != SUBJECT_PORT)
		return false;
	for (size_t i = log->count; i--;) {
		struct log_entry *line = &log->held[i];

		/* Folding must not move an event ahead of an earlier line about the same port. */
		if (event->port.guid && line->event.port.guid == event->port.guid)
			return false;
		if (line->fault != fault->cause || event_state(event) == STATE_UNKNOWN ||
		    event_state(event) != event_state(&line->event))
			continue;
		host_names_add(&line->hosts, event->port.host);
		return true;
	}
	return false;
}

static void print_hole(const struct hole *hole)
{
	char from[LOCAL_TIME_LEN], until[LOCAL_TIME_LEN], guid[GUID_TEXT_LEN];
	const char *what = hole->sm ? "the subnet of port " : "the fabric";
	const char *sm = hole->sm ? guid_format(guid, hole->sm) : "";

	local_time(from, hole->span.from, true);
	if (hole->span.until == NEVER)
		printf("-- nobody has watched %s%s since %s --\n", what, sm, from);
	else
		printf("-- nobody watched %s%s from %s to %s --\n", what, sm, from,
		       local_time(until, hole->span.until, true));
}

/* Prints a line for each unwatched span that began before @time. */
static void print_holes_before(struct log *log, int64_t time)
{
	while (log->next_hole < log->hole_count && log->holes[log->next_hole].span.from < time) {
		flush(log);
		print_hole(&log->holes[log->next_hole++]);
	}
}

static void on_event(void *arg, const struct event *event, const char *text,
		     const struct fault *fault)
{
	struct log *log = arg;

	if (log->json) {
		puts(text);
		return;
	}
	print_holes_before(log, event->time);
	if (log->count && event->time - log->held[log->count - 1].event.time > INCIDENT_TIME)
		flush(log);
	if (fold(log, event, fault))
		return;
	struct log_entry line = { .event = *event,
				  .object = json_loads(text, 0, NULL),
				  .fault = fault ? fault->id : 0 };

	if (!log->count && event_subject(event) != SUBJECT_SWITCH) {
		print_line(&line);
		return;
	}
	struct log_entry *held = need(ARRAY_APPEND(log->held, log->count));

	*held = line;
}

static void on_gap(void *arg)
{
	flush(arg);
	puts(((struct log *)arg)->json ? "{\"type\":\"gap\"}" :
					 "-- some events are missing here --");
}

static void add_to_coverage(void *coverage, const struct fault *f)
{
	coverage_take(coverage, f);
}

/* Which engines were watching depends on events that the options filter out, so all are read. */
static void read_coverage(const struct options *o, const struct store *store,
			  struct coverage *coverage)
{
	struct fault_record record;

	fault_record_init(&record, store);
	record.visit = add_to_coverage;
	record.arg = coverage;
	merged_events_read_all(
		o, &(struct merged_events_reader){ .record = &record, .skips_fabric = true });
	fault_record_finish(&record);
	fault_record_free(&record);
}

static int compare_holes(const void *x, const void *y)
{
	const struct hole *a = x, *b = y;

	return compare_numbers((uint64_t)a->span.from, (uint64_t)b->span.from);
}

static void find_holes(const struct options *o, struct fabric *fabric, struct log *log)
{
	struct sm_set subnets[ENGINES_MAX];
	struct coverage coverage = { 0 };
	char when[LOCAL_TIME_LEN];
	int64_t begins = 0;

	read_coverage(o, &fabric->snapshot.store, &coverage);
	size_t count = snapshot_subnets(&fabric->snapshot, &coverage.engines, subnets);

	for (size_t i = 0; i < count; i++) {
		struct spans holes = coverage_holes(&coverage, &subnets[i], NEEDS_ANY_VIEW);

		begins = MAX(begins, spans_beginning(&holes));
		for (const struct span *s = holes.all; s < holes.all + holes.count; s++) {
			if (s->from && s->until > o->since)
				*(struct hole *)need(ARRAY_APPEND(log->holes, log->hole_count)) =
					(struct hole){ *s, count > 1 ? subnets[i].sms[0] : 0 };
		}
		free(holes.all);
	}
	if (log->hole_count)
		qsort(log->holes, log->hole_count, sizeof(*log->holes), compare_holes);
	if (o->since && o->since < begins)
		fprintf(stderr, "ibherald: the journal begins only at %s\n",
			local_time(when, begins, false));
	coverage_free(&coverage);
}

static void on_idle(void *arg)
{
	struct log *log = arg;

	print_holes_before(log, log->until);
	flush(log);
}

/* A program has to ask for the findings, but a person who reads the log wants them. */
static void choose_usual_types(struct options *o)
{
	for (int type = 0; type < EVENT_UNKNOWN; type++) {
		if (!(event_types[type].flags & EVENT_OPT_IN) ||
		    event_types[type].subject == SUBJECT_FINDING)
			options_add_filter(o, FILTER_TYPE, event_types[type].name);
	}
	/* The types of later versions are shown too. */
	o->filter.types |= UINT64_C(1) << EVENT_UNKNOWN;
}

int command_log(struct options *o)
{
	struct log log = { .json = o->json, .until = o->until ? o->until : NEVER };
	struct targets targets = { 0 };
	struct fault_record record;
	struct fabric fabric;

	if (o->until && o->until < o->since)
		die(EXIT_USAGE, "--until is before --since");
	bool has_state = fabric_open(&fabric, o, FROM_JOURNAL);

	if (options_name_ports(o)) {
		targets_of_command(&targets, o, &fabric.snapshot, has_state);
		targets_to_filter(&targets, o);
	}
	if (!o->filter.types && !o->json)
		choose_usual_types(o);
	if (!o->json)
		find_holes(o, &fabric, &log);
	fault_record_init(&record, &fabric.snapshot.store);
	merged_events_read(o, &(struct merged_events_reader){ on_event, on_gap, on_idle, &log,
							      &record, .needs_lines = true });
	fault_record_free(&record);
	fabric_close(&fabric);
	free(log.holes);
	free(log.held);
	return 0;
}
