/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>

#include "client/cmd/costs.h"
#include "client/cmd/die.h"
#include "client/cmd/print.h"
#include "client/cmd/times.h"
#include "common/faults/fault_text.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

struct costs {
	double with_switches, of_hosts; /* in host-hours */
	size_t repairs, unrepaired;
	int64_t median_repair, longest_repair;
};

static double host_hours(const struct tally *t, const struct incident_tally *in)
{
	return (double)in->hosts * (double)tally_time_of(t, &in->fault) / HOUR;
}

/* Planned work, a takeover and an engine's absence need no repair of the fabric. */
static bool is_failure(const struct fault *f)
{
	return !*f->event.silenced && fault_kinds[f->event.type].severity != SEVERITY_NOTE &&
	       !fault_is_lapse(f);
}

static int compare_times(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

static struct costs sum_up(const struct tally *t)
{
	struct costs c = { .of_hosts = (double)t->time_of_departures / HOUR };
	int64_t *repairs = need(calloc(t->incident_count + 1, sizeof(*repairs)));

	for (size_t i = 0; i < t->incident_count; i++) {
		const struct fault *f = &t->incidents[i]->fault;

		if (!is_failure(f))
			continue;
		c.with_switches += host_hours(t, t->incidents[i]);
		if (fault_is_open(f))
			c.unrepaired++;
		else if (f->from)
			repairs[c.repairs++] = f->until - f->from;
	}
	qsort(repairs, c.repairs, sizeof(*repairs), compare_times);
	if (c.repairs) {
		c.median_repair = (repairs[(c.repairs - 1) / 2] + repairs[c.repairs / 2]) / 2;
		c.longest_repair = repairs[c.repairs - 1];
	}
	free(repairs);
	return c;
}

static json_t *json_seconds(bool is_known, int64_t time)
{
	return is_known ? json_real((double)time / SEC) : json_null();
}

json_t *json_costs(const struct tally *t)
{
	json_t *incidents = need(json_array());
	struct costs c = sum_up(t);

	for (size_t i = 0; i < t->incident_count; i++) {
		const struct incident_tally *in = t->incidents[i];
		const struct fault *f = &in->fault;
		json_t *entry = json_fault(f, t->until);

		need_success(json_merge(
			entry,
			json_pack("{sI sf so sb}", "hosts", (json_int_t)in->hosts, "host_hours",
				  host_hours(t, in), "seconds_to_repair",
				  json_seconds(f->from && !fault_is_open(f), f->until - f->from),
				  "planned", *f->event.silenced != '\0')));
		need_success(json_array_append_new(incidents, entry));
	}
	return json_pack("{so sI s{sf sf sf} s{sI sI so so}}", "incidents", incidents,
			 "incidents_left_out", (json_int_t)t->incidents_left_out, "host_hours_lost",
			 "total", c.with_switches + c.of_hosts, "with_switches", c.with_switches,
			 "of_hosts", c.of_hosts, "repairs", "done", (json_int_t)c.repairs, "open",
			 (json_int_t)c.unrepaired, "median_seconds",
			 json_seconds(c.repairs, c.median_repair), "longest_seconds",
			 json_seconds(c.repairs, c.longest_repair));
}

static void add_incident(struct table *table, const struct tally *t,
			 const struct incident_tally *in)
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
	table_add(table, "%zu", in->hosts);
	table_add(table, "%.1f", host_hours(t, in));
	fault_text(f, text);
	table_add(table, "%s%s", *f->event.silenced ? "planned: " : "", text);
}

static void print_repairs(const struct costs *c)
{
	char median[DURATION_TEXT_LEN], longest[DURATION_TEXT_LEN];

	if (c->repairs)
		printf("Time to repair %zu of those incidents: %s at the median, and %s at the longest.\n",
		       c->repairs, duration_format(median, c->median_repair),
		       duration_format(longest, c->longest_repair));
	if (c->unrepaired)
		printf("%zu %s not yet repaired.\n", c->unrepaired,
		       plural(c->unrepaired, "incident is", "incidents are"));
}

void costs_print(const struct tally *t)
{
	static const char *const headings[] = { "BEGAN",      "OVER AFTER", "HOSTS",
						"HOST-HOURS", "INCIDENT",   NULL };
	struct costs c = sum_up(t);
	struct table table = { 0 };

	if (t->incident_count) {
		table_head(&table, headings);
		for (size_t i = 0; i < t->incident_count; i++)
			add_incident(&table, t, t->incidents[i]);
		table_print(&table);
	} else {
		puts("No switch or subnet manager has failed in the time that the journal covers.");
	}
	if (t->incidents_left_out)
		printf("%zu more are left out; ask for a shorter span.\n", t->incidents_left_out);
	printf("\nHost-hours lost: %.1f with switches, and %.1f in %zu %s of a whole host.\n",
	       c.with_switches, c.of_hosts, t->departures,
	       plural(t->departures, "outage", "outages"));
	print_repairs(&c);
}
