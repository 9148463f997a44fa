/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald report, which ranks the cables to replace and sums up the incidents. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/fabric/merged_events.h"
#include "client/cmd/output/print.h"
#include "client/cmd/output/report_incidents.h"
#include "common/ask/times.h"
#include "common/faults/subject_state.h"
#include "common/model/event/event_text.h"
#include "common/model/json.h"
#include "common/util/quantity.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

#define DEFAULT_SPAN (30 * DAY)

struct report {
	struct totals totals;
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
	totals_note_event(&((struct report *)report)->totals, event);
}

static void take_fault(void *report, const struct fault *f)
{
	struct report *r = report;

	coverage_take(&r->coverage, f);
	totals_take(&r->totals, f);
}

static void print_as_json(const struct report *r)
{
	json_t *cables = json_worst_cables(&r->totals, r->shown);
	json_t *answer =
		need(json_pack("{so so sf sb so}", "since", json_time(r->totals.since), "until",
			       json_time(r->totals.until), "seconds_covered",
			       (double)r->covered / SEC, "has_gap", r->has_gap, "cables", cables));

	need_success(json_merge(answer, json_report_incidents(&r->totals)));
	print_json(answer);
	json_decref(answer);
}

static const char *join_problems(char out[LABEL_LEN], const struct cable_totals *c)
{
	const char *words[PROBLEMS_MAX];
	size_t len = 0;

	*out = '\0';
	for (size_t i = 0, count = totals_problems(c, words); i < count; i++)
		len += (size_t)snprintf(out + len, LABEL_LEN - len, "%s%s", i ? " " : "", words[i]);
	return out;
}

static void print_health(const struct link_health *health, void (*print)(const char *text))
{
	struct buffer text = { 0 };

	if (!link_health_is_known(health))
		return;
	link_health_describe(&text, health);
	print(need(text.data));
	buffer_free(&text);
}

static void print_modules(const struct report *r)
{
	bool is_first = true;
	char label[LABEL_LEN];

	for (size_t i = 0; i < 2 * r->shown; i++) {
		const struct cable_totals *c = r->totals.cables[i / 2];
		struct peer end = i % 2 ? c->peer : peer_of_port(&c->port, c->port.num);

		if (!link_health_is_known(&c->health[i % 2]))
			continue;
		fputs(is_first ? "\nTheir ends, as last read:\n  " : "  ", stdout);
		print_clean(peer_label(label, &end));
		fputs(c->was_removed ? ", before it was replaced: " : ": ", stdout);
		print_health(&c->health[i % 2], print_clean);
		putchar('\n');
		is_first = false;
	}
}

static void print_as_csv(const struct report *r)
{
	char guid[GUID_TEXT_LEN], time[TIME_TEXT_LEN], problems[LABEL_LEN];

	puts("name,node_guid,port,peer_name,peer_node_guid,peer_port,outages,seconds_down,flaps,error_alarms,errors,last_failure,problems,module,peer_module");
	for (size_t i = 0; i < r->shown; i++) {
		const struct cable_totals *c = r->totals.cables[i];
		const struct cable_counts *f = &c->failings;

		print_field(c->port.name);
		printf(",%s,%u,", guid_format(guid, c->port.node_guid), c->port.num);
		print_field(c->peer.name);
		printf(",%s,%u,%u,%.3f,%u,%u,%" PRIu64 ",%s,%s",
		       guid_format(guid, c->peer.node_guid), c->peer.num, f->outages,
		       (double)f->time_down / SEC, f->flaps, f->alarms, f->errors,
		       f->last_failure ? time_format(time, f->last_failure) : "",
		       join_problems(problems, c));
		for (int end = 0; end < 2; end++) {
			putchar(',');
			print_health(&c->health[end], print_field);
		}
		putchar('\n');
	}
}

static void print_cables(const struct report *r)
{
	static const char *const headings[] = { "CABLE FROM",	"TO",	    "OUTAGES",
						"TIME DOWN",	"FLAPS",    "ERRORS",
						"LAST FAILURE", "PROBLEMS", NULL };
	char label[LABEL_LEN], text[LOCAL_TIME_LEN];
	struct table t = { 0 };

	if (!r->totals.cable_count) {
		puts("No cable has failed in the time that the journal covers.");
		return;
	}
	table_head(&t, headings);
	for (size_t i = 0; i < r->shown; i++) {
		const struct cable_totals *c = r->totals.cables[i];
		const struct cable_counts *f = &c->failings;
		struct peer near = peer_of_port(&c->port, c->port.num);

		table_add(&t, "%s", peer_label(label, &near));
		table_add(&t, "%s", peer_label(label, &c->peer));
		table_add(&t, "%u", f->outages);
		table_add(&t, "%s", f->outages ? duration_format(text, f->time_down) : "");
		table_add(&t, "%u", f->flaps);
		table_add(&t, "%" PRIu64, f->errors);
		table_add(&t, "%s",
			  f->last_failure ? local_time(text, f->last_failure, false) : "");
		table_add(&t, "%s", join_problems(label, c));
	}
	table_print(&t);
	print_modules(r);
}

static void print_coverage(const struct report *r, FILE *out)
{
	char covered[DURATION_TEXT_LEN], asked[DURATION_TEXT_LEN];
	int64_t span = r->totals.until - r->totals.since;

	fprintf(out, "The journal covers %s of those %s (%d%%)%s.\n",
		duration_format(covered, r->covered), duration_format(asked, span),
		(int)(100 * (double)r->covered / (double)span),
		r->has_gap ? ", and some events are missing from it" : "");
}

/* Returns the engines that list any of the ports asked about, or all engines if none does. */
static struct sm_set engines_asked(const struct report *r, const struct fabric *fabric)
{
	struct sm_set asked = { 0 };
	struct port_list ports;

	need_success(
		ports_select(&fabric->snapshot.store.ports, r->totals.filter, PORTS_ALL, &ports));
	for (size_t i = 0; i < ports.count; i++) {
		struct sm_set own =
			snapshot_engines_of(&fabric->snapshot, ports.records[i]->port.guid, &asked);

		sm_set_join(&asked, &own);
	}
	port_list_free(&ports);
	return asked.count ? asked : r->coverage.engines;
}

/* Returns how much of the span was watched; with several subnets, in the least watched one. */
static int64_t time_covered(struct report *r, struct fabric *fabric)
{
	struct sm_set subnets[ENGINES_MAX];
	size_t count = snapshot_subnets(&fabric->snapshot, &r->coverage.engines, subnets);
	int64_t span = r->totals.until - r->totals.since, covered = count ? span : 0;

	for (size_t i = 0; i < count; i++) {
		struct spans holes = coverage_holes(&r->coverage, &subnets[i], NEEDS_ANY_VIEW);
		int64_t unwatched = spans_within(&holes, r->totals.since, r->totals.until);

		covered = MIN(covered, span - unwatched);
		free(holes.all);
	}
	return covered;
}

/*
 * Reads all events, whatever the span and the filter. A fault may have begun before the span, and a
 * port outside the filter may explain the failure of a port inside it.
 */
static void read_faults(struct report *r, const struct options *o, struct fabric *fabric)
{
	struct fault_record record;

	snapshot_load_ports(&fabric->snapshot, "");
	snapshot_load_links(&fabric->snapshot, "");
	fault_record_init(&record, &fabric->snapshot.store);
	record.visit = take_fault;
	record.arg = r;
	merged_events_read_all(
		o, &(struct merged_events_reader){
			   .event = take_event, .gap = note_gap, .arg = r, .record = &record });
	fault_record_take_store(&record, fabric->reached.count, clock_wall());
	fault_record_finish(&record);
	if (record.set.has_failed)
		need(NULL);
	fault_record_free(&record);
}

int command_report(struct options *o)
{
	int64_t until = o->until ? MIN(o->until, clock_wall()) : clock_wall();
	struct targets targets = { 0 };
	uint64_t top = SIZE_MAX;
	struct fabric fabric;
	struct report r = { .totals = { .since = o->since ? o->since : until - DEFAULT_SPAN,
					.until = until,
					.filter = &o->filter,
					.store = &fabric.snapshot.store } };

	if (o->top && (!number_parse(o->top, 10, UINT32_MAX, &top) || !top))
		die(EXIT_USAGE, "--top needs a number of cables, such as 10");
	if (r.totals.since >= until)
		die(EXIT_USAGE, "--since must be in the past, and before --until");
	targets_of_command(&targets, o, &fabric.snapshot, fabric_open(&fabric, o, FROM_JOURNAL));
	bool has_switch = targets_have_switch(&targets);

	targets_to_filter(&targets, o);
	read_faults(&r, o, &fabric);
	if (o->filter.items && !has_switch)
		r.coverage.engines = engines_asked(&r, &fabric);
	totals_finish(&r.totals, &r.coverage.engines);
	if (r.totals.has_failed)
		need(NULL);
	r.shown = MIN(top, r.totals.cable_count);
	r.covered = time_covered(&r, &fabric);
	if (o->json) {
		print_as_json(&r);
	} else if (o->csv) {
		print_as_csv(&r);
	} else {
		print_cables(&r);
		putchar('\n');
		report_incidents_print(&r.totals);
	}
	if (!o->json)
		print_coverage(&r, o->csv ? stderr : stdout);
	totals_free(&r.totals);
	coverage_free(&r.coverage);
	fabric_close(&fabric);
	return 0;
}
