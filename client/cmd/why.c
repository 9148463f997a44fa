/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald why */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/commands.h"
#include "client/cmd/die.h"
#include "client/cmd/past.h"
#include "client/cmd/present.h"
#include "client/cmd/print.h"
#include "client/cmd/story.h"
#include "client/cmd/times.h"
#include "common/model/json.h"
#include "common/util/text.h"

#define HISTORY_BEFORE 10
#define HISTORY_AFTER 5
/* A cable that was mended longer ago than this is no suspect. */
#define TROUBLE_AGE (3600 * SEC)
/* A time is often given to the minute, and a timeout comes after its cause. */
#define AFTER_TIME (600 * SEC)

static json_t *record_json(const struct record *r)
{
	return r ? json_loads(r->line, 0, NULL) : NULL;
}

static json_t *history_of(const struct story *s, const struct port_status *p, int64_t at)
{
	json_t *list = need(json_array());
	size_t after = 0;

	for (const struct record *r = s->records; r < s->records + s->count; r++) {
		bool its_switch = event_subject(&r->event) == SUBJECT_SWITCH &&
				  r->event.port.node_guid == p->peer.node_guid;

		if (r->event.port.guid != p->port.guid && !its_switch)
			continue;
		if (r->event.time > at)
			after++;
		if (after > HISTORY_AFTER || r->event.time > at + AFTER_TIME)
			break;
		json_array_append_new(list, record_json(r));
		if (json_array_size(list) > HISTORY_BEFORE + after)
			json_array_remove(list, 0);
	}
	return list;
}

static json_t *cables_of(const struct story *s, const struct port_status *p, int64_t at)
{
	struct trouble troubles[PORT_NUMBERS];
	json_t *list = need(json_array());

	story_troubles(s, p, at, troubles);
	for (int num = 0; num < PORT_NUMBERS; num++) {
		const struct trouble *t = &troubles[num];

		if (t->began && (!t->ended || at - t->ended->event.time < TROUBLE_AGE))
			json_array_append_new(
				list, json_pack("{si so so*}", "num", num, "event",
						record_json(t->began), "until",
						t->ended ? json_time(t->ended->event.time) : NULL));
	}
	return list;
}

static json_t *explain(const struct story *s, const struct port_status *p, int64_t at)
{
	json_t *entry = need(json_port_status(p, NULL));
	const struct record *cause = story_find(s, p->cause);

	if (p->state == STATE_UNKNOWN)
		cause = story_blindness(s, at);
	else if (!cause && p->reason)
		cause = story_last_down(s, p->port.guid, at);
	if (!p->since)
		json_object_set_new(entry, "since", json_null());
	if (cause)
		json_object_set_new(entry, "cause_event", record_json(cause));
	json_object_set_new(entry, "history", history_of(s, p, at));
	json_object_set_new(entry, "cables", cables_of(s, p, at));
	return entry;
}

static void print_past(const json_t *event)
{
	printf("    ");
	print_event(json_get_time(event, "time"), json_get_text(event, "type"),
		    json_get_text(event, "text"));
}

static void print_lists(const json_t *entry, const struct port_status *p)
{
	const json_t *history = json_object_get(entry, "history"),
		     *cables = json_object_get(entry, "cables");
	char when[LOCAL_TIME_LEN];
	json_t *item;
	size_t i;

	printf("  history:%s\n", json_array_size(history) ? "" : " no events");
	json_array_foreach(history, i, item) {
		print_past(item);
		putchar('\n');
	}
	printf("  other failed cables on %s:%s\n", p->peer.name,
	       json_array_size(cables) ? "" : " none");
	json_array_foreach(cables, i, item) {
		print_past(json_object_get(item, "event"));
		if (json_object_get(item, "until"))
			printf(" (until %s)", local_time(when, json_get_time(item, "until"), true));
		putchar('\n');
	}
}

static void print_entry(const json_t *entry, int64_t at)
{
	static const char *const kernels[STATES] = { "has not answered a probe", "answers",
						     "does not answer" };
	const char *cause = json_get_text(json_object_get(entry, "cause_event"), "text");
	char when[LOCAL_TIME_LEN], guid[GUID_TEXT_LEN], gid[GID_TEXT_LEN];
	struct port_status p;

	/* This also makes the names safe to print. */
	json_to_port_status(entry, &p);
	printf("%s port %u %s ", text_trim(p.port.name), p.port.num, at ? "was" : "is");
	print_word(state_names[p.state], 0);
	if (p.state == STATE_UP && p.host_state == STATE_DOWN) {
		printf(", but its host %s ", at ? "was" : "is");
		print_word("down", 0);
	}
	if (p.reason)
		printf(" (%s)", reason_names[p.reason]);
	if (at)
		printf(" at %s", local_time(when, at, false));
	printf("\n  since:    %s\n", p.since ? local_time(when, p.since, true) : "not known");
	if (*cause) {
		printf("  cause:    ");
		print_clean(cause);
		putchar('\n');
	}
	printf("  cable:    %s port %u (%s)\n", p.peer.name, p.peer.num,
	       guid_format(guid, p.peer.node_guid));
	printf("  address:  LID %u (0x%x), GUID %s, GID %s\n", p.port.lid, p.port.lid,
	       guid_format(guid, p.port.guid), gid_format(gid, p.port.prefix, p.port.guid));
	if (!at && p.state == STATE_UP)
		printf("  kernel:   %s\n", kernels[p.host_state]);
	print_lists(entry, &p);
}

static void warn_of_gap(void *arg UNUSED)
{
	fprintf(stderr, "ibherald: the journal has a gap, so the history may not be whole\n");
}

static void gather_from_servers(const struct options *o, const struct reached *reached,
				const struct past_reader *reader, struct story *s)
{
	json_t *answer = present_list(reached, "ports", "", NULL);
	const json_t *list = json_object_get(answer, "ports");

	s->port_count = json_array_size(list);
	s->ports = need(calloc(s->port_count + 1, sizeof(*s->ports)));
	for (size_t i = 0; i < s->port_count; i++) {
		struct alias_room room;

		json_to_port_status(json_array_get(list, i), &s->ports[i]);
		s->ports[i].port.aliases = json_get_aliases(json_array_get(list, i), &room);
		port_keep_aliases(&s->ports[i].port);
	}
	json_decref(answer);
	past_from_servers(o, reader);
	if (!o->at)
		present_warn_of_lost_view(reached);
}

/* Asks the servers. If none was named and the usual one is away, reads the journal. */
static void gather(struct options *o, struct story *s)
{
	struct past_reader reader = { story_add, warn_of_gap, NULL, s, &s->coverage };
	bool offline = !o->server && (o->state_dir || o->conf_file);
	struct reached reached = { 0 };
	char where[PATH_MAX];

	options_add_filter(o, FILTER_TYPE, "*");
	if (!offline)
		reach_servers(o, &reached);
	if (reached.count)
		gather_from_servers(o, &reached, &reader, s);
	else if (!server_is_given(o) && past_from_journals(o, &reader, where))
		fprintf(stderr,
			"ibherald: this is from the journal alone, which knows only ports that have had an event, and may be out of date\n");
	else if (offline)
		die(EXIT_UNREACHABLE, "there is no journal in %s", where);
	else
		die_unreachable(reached.errors.data);
	reached_free(&reached);
}

int command_why(struct options *o)
{
	struct story story = { 0 };
	struct target target;
	char text[256], when[LOCAL_TIME_LEN];
	size_t count;

	/* Two words are for "lid 7", as it stands in a log. */
	if (o->argument_count < 1 || o->argument_count > 2)
		die(EXIT_USAGE,
		    "why needs one host name, LID, GID or GUID; see 'ibherald why --help'");
	snprintf(text, sizeof(text), "%s %s", o->arguments[0],
		 o->argument_count > 1 ? o->arguments[1] : "");
	const char *name = text_trim(text);

	if (!target_parse(name, &target))
		die(EXIT_USAGE,
		    "\"%s\" is not a host name, LID, GID or GUID; see 'ibherald why --help'", name);
	gather(o, &story);
	struct port_status *ports = story_ports(&story, &target, o->at, &count);

	/* A program may print a GID with the default prefix on any subnet. */
	if (!count && target.kind == TARGET_GID) {
		free(ports);
		ports = story_ports(&story,
				    &(struct target){ TARGET_GUID, target.value, target.value },
				    o->at, &count);
	}
	if (o->at && o->at < story.coverage.begins)
		fprintf(stderr, "ibherald: the journal begins only at %s\n",
			local_time(when, story.coverage.begins, false));
	else if (o->at && !coverage_has(&story.coverage, o->at))
		fprintf(stderr, "ibherald: nobody was watching the fabric at that time\n");
	json_t *list = need(json_array());

	for (size_t i = 0; i < count; i++) {
		json_array_append_new(list,
				      explain(&story, &ports[i], o->at ? o->at : clock_wall()));
		if (!o->json) {
			printf("%s", i ? "\n" : "");
			print_entry(json_array_get(list, i), o->at);
		}
	}
	json_t *answer = need(json_pack("{ss so* so}", "target", name, "at",
					o->at ? json_time(o->at) : NULL, "ports", list));

	if (o->json)
		print_json(answer);
	if (!count)
		fprintf(stderr,
			"ibherald: no port %s known as %s; 'ibherald ports' lists them all\n",
			o->at ? "was then" : "is", name);
	json_decref(answer);
	free(ports);
	story_free(&story);
	return count ? 0 : EXIT_NO;
}
