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
	char **hosts;
	size_t host_count, ports;
};

struct log {
	bool json;
	int64_t until;
	struct line *held;
	size_t count;
	struct span *holes; /* the times that nobody watched */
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

/* Whether the event of a @port is a consequence of the event of a switch. */
static bool belongs(const struct event *port, const struct event *sw)
{
	if (sw->type == EVENT_SWITCH_DOWN)
		return port->type == EVENT_PORT_DOWN && id_equal(port->cause, sw->id);
	return sw->type == EVENT_SWITCH_UP && port->type == EVENT_PORT_UP &&
	       port->peer.node_guid == sw->port.node_guid;
}

/* Adds a port to the line of its switch, if that is being held. */
static bool fold(struct log *log, const struct event *event)
{
	for (size_t i = log->count; i--;) {
		struct line *line = &log->held[i];

		/* A port may not move ahead of an earlier line of its own. */
		if (event->port.guid && line->event.port.guid == event->port.guid)
			return false;
		if (!belongs(event, &line->event))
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

/* Marks each hole that began before @time. */
static void mark_holes(struct log *log, int64_t time)
{
	char from[LOCAL_TIME_LEN], until[LOCAL_TIME_LEN];

	while (log->next_hole < log->hole_count && log->holes[log->next_hole].from < time) {
		struct span hole = log->holes[log->next_hole++];

		flush(log);
		local_time(from, hole.from, true);
		if (hole.until == NEVER)
			printf("-- nobody has watched the fabric since %s --\n", from);
		else
			printf("-- nobody watched the fabric from %s to %s --\n", from,
			       local_time(until, hole.until, true));
	}
}

static void on_event(void *arg, const struct event *event, const char *text)
{
	struct log *log = arg;

	if (log->json) {
		puts(text);
		return;
	}
	mark_holes(log, event->time);
	if (log->count && event->time - log->held[log->count - 1].event.time > INCIDENT_TIME)
		flush(log);
	if (fold(log, event))
		return;
	struct line line = { .event = *event, .object = json_loads(text, 0, NULL) };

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

/* Who was watching depends on events that the options leave out, so all are read for that. */
static void find_holes(const struct options *o, struct log *log)
{
	struct options everything = *o;
	struct coverage coverage = { 0 };
	char when[LOCAL_TIME_LEN];

	memset(everything.lists, 0, sizeof(everything.lists));
	everything.since = 0;
	everything.follow = false;
	past_read(&everything, &(struct past_reader){ .coverage = &coverage });
	log->holes = coverage_holes(&coverage, &log->hole_count);
	while (log->next_hole < log->hole_count && log->holes[log->next_hole].until <= o->since)
		log->next_hole++;
	if (o->since && o->since < coverage.begins)
		fprintf(stderr, "ibherald: the journal begins only at %s\n",
			local_time(when, coverage.begins, false));
	coverage_free(&coverage);
}

static void on_idle(void *arg)
{
	struct log *log = arg;

	mark_holes(log, log->until);
	flush(log);
}

static void take_targets(struct options *o)
{
	struct targets targets = { 0 };
	struct atlas atlas;

	if (!options_name_ports(o))
		return;
	targets_of_command(&targets, o, &atlas, atlas_open(&atlas, o, FROM_JOURNAL));
	targets_to_filter(&targets, o);
	atlas_close(&atlas);
}

int command_log(struct options *o)
{
	struct log log = { .json = o->json, .until = o->until ? o->until : NEVER };

	take_targets(o);
	if (o->until && o->until < o->since)
		die(EXIT_USAGE, "--until is before --since");
	if (!o->json)
		find_holes(o, &log);
	past_read(o, &(struct past_reader){ on_event, on_gap, on_idle, &log, NULL });
	free(log.holes);
	free(log.held);
	return 0;
}
