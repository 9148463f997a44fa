/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald report, which ranks the cables to replace and sums up the incidents. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/commands.h"
#include "client/cmd/costs.h"
#include "client/cmd/die.h"
#include "client/cmd/past.h"
#include "client/cmd/print.h"
#include "client/cmd/targets.h"
#include "client/cmd/times.h"
#include "common/faults/standing.h"
#include "common/model/event_text.h"
#include "common/model/json.h"
#include "common/util/quantity.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

#define USUAL_SPAN (30 * DAY)

struct report {
	struct tally tally;
	struct coverage coverage;
	size_t shown;
	int64_t covered;
	bool has_gap;
};

static void note_gap(void *report)
{
	((struct report *)report)->has_gap = true;
}

static void take_event(void *report, const struct event *event, const char *line UNUSED,
		       const struct fault *fault UNUSED)
{
	tally_note_event(&((struct report *)report)->tally, event);
}

static void take_fault(void *report, const struct fault *f)
{
	struct report *r = report;

	coverage_take(&r->coverage, f);
	tally_take(&r->tally, f);
}

static void print_as_json(const struct report *r)
{
	json_t *cables = json_worst_cables(&r->tally, r->shown);
	json_t *answer =
		need(json_pack("{so so sf sb so}", "since", json_time(r->tally.since), "until",
			       json_time(r->tally.until), "seconds_covered",
			       (double)r->covered / SEC, "has_gap", r->has_gap, "cables", cables));

	need_success(json_merge(answer, json_costs(&r->tally)));
	print_json(answer);
	json_decref(answer);
}

static const char *join_problems(char out[LABEL_LEN], const struct failings *f)
{
	const char *words[DEFECTS + 1];
	size_t len = 0;

	*out = '\0';
	for (size_t i = 0, count = tally_problems(f, words); i < count; i++)
		len += (size_t)snprintf(out + len, LABEL_LEN - len, "%s%s", i ? " " : "", words[i]);
	return out;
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
	char guid[GUID_TEXT_LEN], time[TIME_TEXT_LEN], problems[LABEL_LEN];

	puts("name,node_guid,port,peer_name,peer_node_guid,peer_port,outages,seconds_down,flaps,error_alarms,errors,last_failure,problems");
	for (size_t i = 0; i < r->shown; i++) {
		const struct cable_tally *c = r->tally.cables[i];
		const struct failings *f = &c->failings;

		print_field(c->port.name);
		printf("%s,%u,", guid_format(guid, c->port.node_guid), c->port.num);
		print_field(c->peer.name);
		printf("%s,%u,%u,%.3f,%u,%u,%" PRIu64 ",%s,%s\n",
		       guid_format(guid, c->peer.node_guid), c->peer.num, f->outages,
		       (double)f->time_down / SEC, f->flaps, f->alarms, f->errors,
		       f->last_failure ? time_format(time, f->last_failure) : "",
		       join_problems(problems, f));
	}
}

static void print_cables(const struct report *r)
{
	static const char *const headings[] = { "CABLE FROM",	"TO",	    "OUTAGES",
						"TIME DOWN",	"FLAPS",    "ERRORS",
						"LAST FAILURE", "PROBLEMS", NULL };
	char label[LABEL_LEN], text[LOCAL_TIME_LEN];
	struct table t = { 0 };

	if (!r->tally.cable_count) {
		puts("No cable has failed in the time that the journal covers.");
		return;
	}
	table_head(&t, headings);
	for (size_t i = 0; i < r->shown; i++) {
		const struct cable_tally *c = r->tally.cables[i];
		const struct failings *f = &c->failings;
		struct peer near = peer_of_port(&c->port, c->port.num);

		table_add(&t, "%s", peer_label(label, &near));
		table_add(&t, "%s", peer_label(label, &c->peer));
		table_add(&t, "%u", f->outages);
		table_add(&t, "%s", f->outages ? duration_format(text, f->time_down) : "");
		table_add(&t, "%u", f->flaps);
		table_add(&t, "%" PRIu64, f->errors);
		table_add(&t, "%s",
			  f->last_failure ? local_time(text, f->last_failure, false) : "");
		table_add(&t, "%s", join_problems(label, f));
	}
	table_print(&t);
}

static void print_coverage(const struct report *r, FILE *out)
{
	char covered[DURATION_TEXT_LEN], asked[DURATION_TEXT_LEN];
	int64_t span = r->tally.until - r->tally.since;

	fprintf(out, "The journal covers %s of those %s (%d%%)%s.\n",
		duration_format(covered, r->covered), duration_format(asked, span),
		(int)(100 * (double)r->covered / (double)span),
		r->has_gap ? ", and some events are missing from it" : "");
}

/* Leaves out the engines that have none of the ports that are asked about, and their incidents. */
static void keep_subnets_asked(struct report *r, const struct atlas *atlas)
{
	struct tally *t = &r->tally;
	struct sm_set asked = { 0 };
	struct snapshot ports;
	size_t kept = 0;

	need_success(ports_snapshot(&atlas->store.ports, t->filter, PORTS_ALL, &ports));
	for (size_t i = 0; i < ports.count; i++) {
		struct sm_set own = atlas_engines_of(atlas, ports.records[i]->port.guid, &asked);

		for (size_t k = 0; k < own.count; k++)
			sm_set_add(&asked, own.sms[k]);
	}
	snapshot_free(&ports);
	if (!asked.count)
		return;
	r->coverage.engines = asked;
	for (size_t i = 0; i < t->incident_count; i++) {
		const struct event *e = &t->incidents[i]->fault.event;

		if (e->type == EVENT_SWITCH_DOWN || sm_set_has(&asked, e->sm))
			t->incidents[kept++] = t->incidents[i];
	}
	t->incident_count = kept;
}

/* With several subnets, it is the time for the one that was watched the least. */
static int64_t time_covered(struct report *r, struct atlas *atlas)
{
	struct sm_set subnets[ENGINES_MAX];
	size_t count = atlas_subnets(atlas, &r->coverage.engines, subnets);
	int64_t span = r->tally.until - r->tally.since, covered = count ? span : 0;

	for (size_t i = 0; i < count; i++) {
		struct spans holes = coverage_holes(&r->coverage, &subnets[i], NEEDS_ANY_VIEW);
		int64_t unwatched = spans_within(&holes, r->tally.since, r->tally.until);

		covered = MIN(covered, span - unwatched);
		free(holes.all);
	}
	return covered;
}

/* What was down as the span began was told before it, and any port may explain another's fall. */
static void read_faults(struct report *r, const struct options *o, struct atlas *atlas)
{
	struct options everything = *o;
	struct ledger ledger;

	memset(everything.lists, 0, sizeof(everything.lists));
	everything.filter = (struct filter){ 0 };
	options_add_filter(&everything, FILTER_TYPE, "port.*,host.*,link.*,switch.*");
	everything.since = everything.until = everything.argument_count = 0;
	atlas_load_ports(atlas, "");
	atlas_load_links(atlas, "");
	ledger_init(&ledger, &atlas->store);
	ledger.visit = take_fault;
	ledger.arg = r;
	past_read(&everything,
		  &(struct past_reader){ take_event, note_gap, NULL, r, &ledger, false });
	standing_take_store(&ledger, atlas->reached.count, clock_wall());
	ledger_finish(&ledger);
	if (ledger.set.has_failed)
		need(NULL);
	ledger_free(&ledger);
	buffer_free(&everything.lists[FILTER_TYPE]);
	filter_free(&everything.filter);
}

int command_report(struct options *o)
{
	int64_t until = o->until ? MIN(o->until, clock_wall()) : clock_wall();
	struct targets targets = { 0 };
	uint64_t top = SIZE_MAX;
	struct atlas atlas;
	struct report r = { .tally = { .since = o->since ? o->since : until - USUAL_SPAN,
				       .until = until,
				       .filter = &o->filter,
				       .store = &atlas.store } };

	if (o->top && (!number_parse(o->top, 10, UINT32_MAX, &top) || !top))
		die(EXIT_USAGE, "--top needs a number of cables, such as 10");
	if (o->json && o->csv)
		die(EXIT_USAGE, "give either --json or --csv");
	if (r.tally.since >= until)
		die(EXIT_USAGE, "--since must be in the past, and before --until");
	targets_of_command(&targets, o, &atlas, atlas_open(&atlas, o, FROM_JOURNAL));
	bool has_switch = targets_have_switch(&targets);

	targets_to_filter(&targets, o);
	read_faults(&r, o, &atlas);
	tally_finish(&r.tally);
	if (r.tally.has_failed)
		need(NULL);
	if (o->filter.items && !has_switch)
		keep_subnets_asked(&r, &atlas);
	r.shown = MIN(top, r.tally.cable_count);
	r.covered = time_covered(&r, &atlas);
	if (o->json) {
		print_as_json(&r);
	} else if (o->csv) {
		print_as_csv(&r);
	} else {
		print_cables(&r);
		putchar('\n');
		costs_print(&r.tally);
	}
	if (!o->json)
		print_coverage(&r, o->csv ? stderr : stdout);
	tally_free(&r.tally);
	coverage_free(&r.coverage);
	atlas_close(&atlas);
	return 0;
}
