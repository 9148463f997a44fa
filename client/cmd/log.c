/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald log, which folds a switch's ports into the switch's own line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/commands.h"
#include "client/cmd/connect.h"
#include "client/cmd/die.h"
#include "common/util/fold.h"
#include "client/cmd/past.h"
#include "client/cmd/print.h"
#include "client/cmd/times.h"
#include "common/util/array.h"
#include "client/cmd/targets.h"

/* Lines are held back this long after a switch's event, for its ports to join it. */
#define INCIDENT_TIME (2 * SEC)

struct line {
	struct event event;
	json_t *object;
	uint64_t fault; /* the id of the one that it has opened or ended, or 0 */
	char **hosts;
	size_t host_count, ports;
};

struct log {
	bool json;
	int64_t until;
	struct line *held;
	size_t count;
	struct hole {
		struct span span;
		uint64_t sm; /* one of the subnet's, or 0 if there is only one subnet */
	} * holes; /* the times that nobody watched */
	size_t hole_count, next_hole;
};

static void print_line(struct line *line)
{
	struct buffer hosts = { 0 };

	print_event(line->event.time, json_get_text(line->object, "type"),
		    json_get_text(line->object, "text"));
	if (line->ports) {
		hostlist_fold(&hosts, line->hosts, line->host_count);
		printf("; %zu %s %s with it%s", line->ports,
		       line->ports == 1 ? "port is" : "ports are",
		       state_names[event_state(&line->event)], hosts.len ? ": " : "");
		print_clean(hosts.len ? hosts.data : "");
		if (hosts.len && line->ports > line->host_count)
			printf(" and %zu with no host name", line->ports - line->host_count);
	}
	if (*line->event.silenced)
		printf(" (silenced: %s)", line->event.silenced);
	putchar('\n');
	while (line->host_count)
		free(line->hosts[--line->host_count]);
	free(line->hosts);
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

/* Adds a port to the line of its switch, if that is being held. */
static bool fold(struct log *log, const struct event *event, const struct fault *fault)
{
	if (!fault || !fault->cause || event_subject(event) != SUBJECT_PORT)
		return false;
	for (size_t i = log->count; i--;) {
		struct line *line = &log->held[i];

		/* A port may not move ahead of an earlier line of its own. */
		if (event->port.guid && line->event.port.guid == event->port.guid)
			return false;
		if (line->fault != fault->cause || event_state(event) == STATE_UNKNOWN ||
		    event_state(event) != event_state(&line->event))
			continue;
		line->ports++;
		if (*event->port.host) {
			char **host = need(ARRAY_APPEND(line->hosts, line->host_count));

			*host = need(strdup(event->port.host));
		}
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

/* Marks each hole that began before @time. */
static void mark_holes(struct log *log, int64_t time)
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
	mark_holes(log, event->time);
	if (log->count && event->time - log->held[log->count - 1].event.time > INCIDENT_TIME)
		flush(log);
	if (fold(log, event, fault))
		return;
	struct line line = { .event = *event,
			     .object = json_loads(text, 0, NULL),
			     .fault = fault ? fault->id : 0 };

	if (!log->count && event_subject(event) != SUBJECT_SWITCH) {
		print_line(&line);
		return;
	}
	struct line *held = need(ARRAY_APPEND(log->held, log->count));

	*held = line;
}

static void on_gap(void *arg)
{
	flush(arg);
	puts(((struct log *)arg)->json ? "{\"type\":\"gap\"}" :
					 "-- some events are missing here --");
}

static void take_lapse(void *coverage, const struct fault *f)
{
	coverage_take(coverage, f);
}

/* Who was watching depends on events that the options leave out, so all are read for that. */
static void read_coverage(const struct options *o, const struct store *store,
			  struct coverage *coverage)
{
	struct options everything = *o;
	struct ledger ledger;

	memset(everything.lists, 0, sizeof(everything.lists));
	everything.since = 0;
	everything.follow = false;
	ledger_init(&ledger, store);
	ledger.visit = take_lapse;
	ledger.arg = coverage;
	past_read(&everything, &(struct past_reader){ .ledger = &ledger, .skips_fabric = true });
	ledger_finish(&ledger);
	ledger_free(&ledger);
}

static int compare_holes(const void *x, const void *y)
{
	const struct hole *a = x, *b = y;

	return compare_numbers((uint64_t)a->span.from, (uint64_t)b->span.from);
}

static void find_holes(const struct options *o, struct atlas *atlas, struct log *log)
{
	struct sm_set subnets[ENGINES_MAX];
	struct coverage coverage = { 0 };
	char when[LOCAL_TIME_LEN];
	int64_t begins = 0;

	read_coverage(o, &atlas->store, &coverage);
	size_t count = atlas_subnets(atlas, &coverage.engines, subnets);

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

	mark_holes(log, log->until);
	flush(log);
}

int command_log(struct options *o)
{
	struct log log = { .json = o->json, .until = o->until ? o->until : NEVER };
	struct targets targets = { 0 };
	struct ledger ledger;
	struct atlas atlas;

	if (o->until && o->until < o->since)
		die(EXIT_USAGE, "--until is before --since");
	bool has_atlas = atlas_open(&atlas, o, FROM_JOURNAL);

	if (options_name_ports(o)) {
		targets_of_command(&targets, o, &atlas, has_atlas);
		targets_to_filter(&targets, o);
	}
	if (!o->json)
		find_holes(o, &atlas, &log);
	ledger_init(&ledger, &atlas.store);
	past_read(o, &(struct past_reader){ on_event, on_gap, on_idle, &log, &ledger, false });
	ledger_free(&ledger);
	atlas_close(&atlas);
	free(log.holes);
	free(log.held);
	return 0;
}
