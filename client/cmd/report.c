/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald report, which ranks the cables to replace. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/blame.h"
#include "client/cmd/commands.h"
#include "client/cmd/die.h"
#include "client/cmd/past.h"
#include "client/cmd/print.h"
#include "client/cmd/times.h"
#include "common/model/event_text.h"
#include "common/model/json.h"
#include "common/util/quantity.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

#define USUAL_SPAN (30 * DAY)

struct report {
	struct blame blame;
	size_t shown;
	int64_t covered;
	bool has_gap;
};

static void note_gap(void *report)
{
	((struct report *)report)->has_gap = true;
}

static void take_event(void *report, const struct event *event, const char *line)
{
	blame_take(&((struct report *)report)->blame, event, line);
}

static void print_as_json(const struct report *r)
{
	json_t *cables = need(json_array());

	for (size_t i = 0; i < r->shown; i++) {
		const struct culprit *c = r->blame.culprits[i];

		json_array_append_new(
			cables,
			need(json_pack("{so so si sf si si sI so}", "port", json_port(&c->port),
				       "peer", json_peer(&c->peer), "outages", c->outages,
				       "seconds_down", (double)c->time_down / SEC, "flaps",
				       c->flaps, "error_alarms", c->alarms, "errors",
				       (json_int_t)c->errors, "last_failure",
				       json_time(c->last_failure))));
	}
	json_t *answer =
		need(json_pack("{so so sf sb so}", "since", json_time(r->blame.since), "until",
			       json_time(r->blame.until), "seconds_covered",
			       (double)r->covered / SEC, "has_gap", r->has_gap, "cables", cables));

	print_json(answer);
	json_decref(answer);
}

/* A spreadsheet takes a field for a formula by its first character, also within quotes. */
static void print_field(const char *text)
{
	char first = text[strspn(text, " ")];

	printf("\"%s", first && strchr("=+-@", first) ? "'" : "");
	for (; *text; text++)
		printf("%s%c", *text == '"' ? "\"" : "", *text);
	printf("\",");
}

static void print_as_csv(const struct report *r)
{
	char guid[GUID_TEXT_LEN], time[TIME_TEXT_LEN];

	puts("name,node_guid,port,peer_name,peer_node_guid,peer_port,outages,seconds_down,flaps,error_alarms,errors,last_failure");
	for (size_t i = 0; i < r->shown; i++) {
		const struct culprit *c = r->blame.culprits[i];

		print_field(c->port.name);
		printf("%s,%u,", guid_format(guid, c->port.node_guid), c->port.num);
		print_field(c->peer.name);
		printf("%s,%u,%u,%.3f,%u,%u,%" PRIu64 ",%s\n", guid_format(guid, c->peer.node_guid),
		       c->peer.num, c->outages, (double)c->time_down / SEC, c->flaps, c->alarms,
		       c->errors, time_format(time, c->last_failure));
	}
}

static void print_as_table(const struct report *r)
{
	static const char *const headings[] = { "CABLE FROM", "TO",	"OUTAGES",	"TIME DOWN",
						"FLAPS",      "ERRORS", "LAST FAILURE", NULL };
	char label[LABEL_LEN], text[LOCAL_TIME_LEN];
	struct table t = { 0 };

	if (!r->blame.count) {
		puts("No cable has failed in the time that the journal covers.");
		return;
	}
	table_head(&t, headings);
	for (size_t i = 0; i < r->shown; i++) {
		const struct culprit *c = r->blame.culprits[i];
		struct peer near = peer_of_port(&c->port, c->port.num);

		table_add(&t, "%s", peer_label(label, &near));
		table_add(&t, "%s", peer_label(label, &c->peer));
		table_add(&t, "%u", c->outages);
		table_add(&t, "%s", c->outages ? duration_format(text, c->time_down) : "");
		table_add(&t, "%u", c->flaps);
		table_add(&t, "%" PRIu64, c->errors);
		table_add(&t, "%s", local_time(text, c->last_failure, false));
	}
	table_print(&t);
}

static void print_coverage(const struct report *r, FILE *out)
{
	char covered[DURATION_TEXT_LEN], asked[DURATION_TEXT_LEN];
	int64_t span = r->blame.until - r->blame.since;

	fprintf(out, "The journal covers %s of those %s (%d%%)%s.\n",
		duration_format(covered, r->covered), duration_format(asked, span),
		(int)(100 * (double)r->covered / (double)span),
		r->has_gap ? ", and some events are missing from it" : "");
}

int command_report(struct options *o)
{
	int64_t until = o->until ? MIN(o->until, clock_wall()) : clock_wall();
	struct report r = { .blame = { .since = o->since ? o->since : until - USUAL_SPAN,
				       .until = until } };
	struct coverage coverage = { 0 };
	uint64_t top = SIZE_MAX;

	if (o->argument_count)
		die(EXIT_USAGE, "report takes no argument; for one cable try 'ibherald log %s'",
		    o->arguments[0]);
	if (o->top && (!number_parse(o->top, 10, UINT32_MAX, &top) || !top))
		die(EXIT_USAGE, "--top needs a number of cables, such as 10");
	if (o->json && o->csv)
		die(EXIT_USAGE, "give either --json or --csv");
	if (r.blame.since >= until)
		die(EXIT_USAGE, "--since must be in the past, and before --until");
	/* What was down or crashed as the span began was told before it. */
	o->since = o->until = 0;
	past_read(o, &(struct past_reader){ take_event, note_gap, NULL, &r, &coverage });
	blame_finish(&r.blame);
	r.shown = MIN(top, r.blame.count);
	r.covered = coverage_within(&coverage, r.blame.since, until);
	if (o->json)
		print_as_json(&r);
	else if (o->csv)
		print_as_csv(&r);
	else
		print_as_table(&r);
	if (!o->json)
		print_coverage(&r, o->csv ? stderr : stdout);
	blame_free(&r.blame);
	coverage_free(&coverage);
	return 0;
}
