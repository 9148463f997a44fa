/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/output/print.h"
#include "client/cmd/output/report_incidents.h"
#include "common/ask/times.h"
#include "common/faults/fault_text.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

struct incident_summary {
	/* The host-hours lost with switches, and in outages of whole hosts. */
	double with_switches, of_hosts;
	size_t repairs, unrepaired;
	int64_t median_repair, longest_repair;
};

static double host_hours(const struct incident_totals *in)
{
	return (double)in->host_time / HOUR;
}

/* Planned work, a takeover and an engine's absence need no repair of the fabric. */
static bool is_failure(const struct fault *f)
{
	return !*f->event.silenced && fault_kinds[f->event.type].severity != SEVERITY_NOTE &&
	       !fault_is_unwatched_time(f);
}

static int compare_times(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

static struct incident_summary sum_up(const struct totals *t)
{
	struct incident_summary sum = { .of_hosts = (double)t->time_of_departures / HOUR };
	int64_t *repairs = need(calloc(t->incident_count + 1, sizeof(*repairs)));

	for (size_t i = 0; i < t->incident_count; i++) {
		const struct fault *f = &t->incidents[i]->fault;

		if (!is_failure(f))
			continue;
		sum.with_switches += host_hours(t->incidents[i]);
		if (fault_is_open(f))
			sum.unrepaired++;
		else if (f->from)
			repairs[sum.repairs++] = f->until - f->from;
	}
	qsort(repairs, sum.repairs, sizeof(*repairs), compare_times);
	if (sum.repairs) {
		sum.median_repair = (repairs[(sum.repairs - 1) / 2] + repairs[sum.repairs / 2]) / 2;
		sum.longest_repair = repairs[sum.repairs - 1];
	}
	free(repairs);
	return sum;
}

static json_t *json_seconds(bool is_known, int64_t time)
{
	return is_known ? json_real((double)time / SEC) : json_null();
}

json_t *json_report_incidents(const struct totals *t)
{
	json_t *incidents = need(json_array());
	struct incident_summary sum = sum_up(t);

	for (size_t i = 0; i < t->incident_count; i++) {
		const struct incident_totals *in = t->incidents[i];
		const struct fault *f = &in->fault;
		json_t *entry = json_fault(f, t->until);

		need_success(json_merge(
			entry,
			json_pack("{sI sf so sb}", "hosts", (json_int_t)in->host_count,
				  "host_hours", host_hours(in), "seconds_to_repair",
				  json_seconds(f->from && !fault_is_open(f), f->until - f->from),
				  "planned", *f->event.silenced != '\0')));
		need_success(json_array_append_new(incidents, entry));
	}
	return json_pack("{so sI s{sf sf sf} s{sI sI so so}}", "incidents", incidents,
			 "incidents_left_out", (json_int_t)t->incidents_left_out, "host_hours_lost",
			 "total", sum.with_switches + sum.of_hosts, "with_switches",
			 sum.with_switches, "of_hosts", sum.of_hosts, "repairs", "done",
			 (json_int_t)sum.repairs, "open", (json_int_t)sum.unrepaired,
			 "median_seconds", json_seconds(sum.repairs, sum.median_repair),
			 "longest_seconds", json_seconds(sum.repairs, sum.longest_repair));
}

static void add_incident(struct table *table, const struct incident_totals *in)
{
	const struct fault *f = &in->fault;
	char time[LOCAL_TIME_LEN], text[EVENT_TEXT_LEN];

	table_add(table, "%s", f->from ? local_time(time, f->from, false) : "not known");
	if (fault_is_open(f))
		table_add(table, "not yet");
	else
		table_add(table, "%s",
			  f->from && f->until > f->from ?
				  duration_format(time, f->until - f->from) :
				  "");
	table_add(table, "%zu", in->host_count);
	table_add(table, "%.1f", host_hours(in));
	fault_text(f, TENSE_PRESENT, text);
	table_add(table, "%s%s", *f->event.silenced ? "planned: " : "", text);
}

static void print_repairs(const struct incident_summary *sum)
{
	char median[DURATION_TEXT_LEN], longest[DURATION_TEXT_LEN];

	if (sum->repairs)
		printf("Time to repair %zu of those incidents: %s at the median, and %s at the longest.\n",
		       sum->repairs, duration_format(median, sum->median_repair),
		       duration_format(longest, sum->longest_repair));
	if (sum->unrepaired)
		printf("%zu %s not yet repaired.\n", sum->unrepaired,
		       plural(sum->unrepaired, "incident is", "incidents are"));
}

void report_incidents_print(const struct totals *t)
{
	static const char *const headings[] = { "BEGAN",      "OVER AFTER", "HOSTS",
						"HOST-HOURS", "INCIDENT",   NULL };
	struct incident_summary sum = sum_up(t);
	struct table table = { 0 };

	if (t->incident_count) {
		table_head(&table, headings);
		for (size_t i = 0; i < t->incident_count; i++)
			add_incident(&table, t->incidents[i]);
		table_print(&table);
	} else {
		puts("No switch, route or subnet manager has failed in the time that the journal covers.");
	}
	if (t->incidents_left_out)
		printf("%zu more are left out; ask for a shorter span.\n", t->incidents_left_out);
	printf("\nHost-hours lost: %.1f to dead switches, and %.1f in %zu %s of a whole host.\n",
	       sum.with_switches, sum.of_hosts, t->departures,
	       plural(t->departures, "outage", "outages"));
	print_repairs(&sum);
}
