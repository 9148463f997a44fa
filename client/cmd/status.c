/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald status */
#include <inttypes.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/connect.h"
#include "client/cmd/output/check_text.h"
#include "client/cmd/output/print.h"
#include "common/ask/times.h"
#include "common/model/terms.h"

static int64_t number(const json_t *status, const char *group, const char *key)
{
	return json_get_number(json_object_get(status, group), key);
}

static void add_helper(struct table *t, const json_t *status, const char *name)
{
	const json_t *helper = json_object_get(json_object_get(status, "helpers"), name);

	table_add(t, "%s", name);
	table_add(t, "%s; restarts: %" PRId64,
		  json_get_flag(helper, "running") ? "running" : "not running",
		  json_get_number(helper, "restarts"));
}

static void add_bit_errors(struct table *t, const json_t *bits)
{
	table_add(t, "bit errors");
	if (!json_get_number(bits, "interval_ms"))
		table_add(t, "off");
	else if (!json_get_flag(bits, "supported"))
		table_add(t, "not known: no port says that it counts them");
	else if (!json_get_number(bits, "ends"))
		table_add(t, "in their first round");
	else
		table_add(t, "every %.4g s, at %" PRId64 " of %" PRId64 " ends of cables",
			  (double)json_get_number(bits, "interval_ms") / 1000,
			  json_get_number(bits, "ends_read"), json_get_number(bits, "ends"));
}

static void add_fabric(struct table *t, const json_t *s)
{
	int64_t interval = number(s, "probes", "host_interval_ms");

	table_add(t, "ports");
	table_add(t, "%" PRId64 " up, %" PRId64 " down, %" PRId64 " unknown",
		  number(s, "ports", "up"), number(s, "ports", "down"),
		  number(s, "ports", "unknown"));
	table_add(t, "host probes");
	if (interval)
		table_add(t,
			  "every %g s; answering: %" PRId64 ", silent: %" PRId64
			  ", unknown: %" PRId64,
			  (double)interval / 1000, number(s, "hosts", "up"),
			  number(s, "hosts", "down"), number(s, "hosts", "unknown"));
	else
		table_add(t, "off");
	table_add(t, "switches");
	table_add(t, "%" PRId64 " up, %" PRId64 " down", number(s, "switches", "up"),
		  number(s, "switches", "down"));
	table_add(t, "links between them");
	table_add(t, "%" PRId64 " up, %" PRId64 " down, %" PRId64 " down with their switch",
		  number(s, "links", "up"), number(s, "links", "down"),
		  number(s, "links", "down_with_switch"));
	table_add(t, "all links");
	table_add(t,
		  "%" PRId64 " flapping, %" PRId64 " with errors, %" PRId64 " unreliable, %" PRId64
		  " degraded",
		  number(s, "links", "flapping"), number(s, "links", "errors"),
		  number(s, "links", "unreliable"), number(s, "links", "degraded"));
	table_add(t, "forwarding tables");
	if (!json_get_flag(json_object_get(s, "routes"), "read"))
		table_add(t, json_get_flag(s, "planes") ? "not read, as the fabric has planes" :
							  "off");
	else if (number(s, "routes", "round_ms"))
		table_add(t, "read in rounds of %.1f s",
			  (double)number(s, "routes", "round_ms") / 1000);
	else
		table_add(t, "in their first rounds");
	table_add(t, "error counters");
	if (number(s, "counters", "interval_ms"))
		table_add(t, "every %g s", (double)number(s, "counters", "interval_ms") / 1000);
	else
		table_add(t, "off");
	add_bit_errors(t, json_object_get(s, "bit_errors"));
}

static void print_hints(const json_t *s)
{
	int64_t troubled_links = number(s, "links", "down");

	for (int i = 0; i < DEFECTS; i++)
		troubled_links += number(s, "links", defect_names[i]);
	if (number(s, "incidents", "critical") || number(s, "incidents", "warning"))
		puts("For all that is wrong, run: ibherald check");
	if (number(s, "ports", "down") || number(s, "hosts", "down"))
		puts("For the ports that are down, run: ibherald ports --down");
	if (number(s, "switches", "down"))
		puts("For the switches, run: ibherald switches --problems");
	if (json_get_number(s, "silences"))
		puts("For what is silenced, run: ibherald silence");
	if (troubled_links)
		puts("For the links in trouble, run: ibherald links --problems");
}

static void print_status(const json_t *s)
{
	const char *reason = json_get_text(s, "reason");
	const json_t *journal = json_object_get(s, "journal");
	struct table t = { .columns = 2 };
	struct buffer managers = { 0 };
	char when[LOCAL_TIME_LEN];
	json_t *entry;
	size_t i;

	table_add(&t, "role");
	table_add(&t, "%s", json_get_text(s, "role"));
	table_add(&t, "subnet manager");
	table_add(&t, "port %s, ibherald %s, since %s", json_get_text(s, "sm"),
		  json_get_text(s, "version"),
		  local_time(when, json_get_time(s, "started"), false));
	table_add(&t, "on the fabric");
	managers_describe(&managers, json_object_get(s, "subnet_managers"));
	table_add(&t, "%s", (char *)need(managers.data));
	buffer_free(&managers);
	table_add(&t, "view");
	table_add(&t, "%s%s", *reason ? "lost: " : "whole", reason);
	add_fabric(&t, s);
	add_helper(&t, s, "engine");
	add_helper(&t, s, "prober");
	add_helper(&t, s, "server");
	table_add(&t, "journal");
	table_add(&t, "%s; the last event is %s", json_get_flag(journal, "ok") ? "ok" : "failing",
		  json_get_text(s, "id"));
	table_add(&t, "streams");
	table_add(&t, "%" PRId64 " open", number(s, "streams", "open"));
	json_array_foreach(json_object_get(s, "subscribers"), i, entry) {
		table_add(&t, "subscriber %s", json_get_text(entry, "name"));
		table_add(&t, "%s, %s, %" PRId64 " delivered, %" PRId64 " behind",
			  json_get_text(entry, "url"),
			  json_get_flag(entry, "ok") ? "ok" : "failing",
			  json_get_number(entry, "delivered"), json_get_number(entry, "behind"));
		if (json_object_get(entry, "unmatched")) {
			table_add(&t, " ");
			table_add(&t, "nothing that is known matches %s",
				  json_get_text(entry, "unmatched"));
		}
	}
	table_print(&t);
	print_hints(s);
	json_array_foreach(json_object_get(s, "warnings"), i, entry) {
		print_word("warning:", (int)sizeof("warning:"));
		print_clean(json_is_string(entry) ? json_string_value(entry) : "");
		putchar('\n');
	}
}

/* The status with the best view, and those of the other servers under "others". */
static void print_all_as_json(const struct reached *reached)
{
	json_t *best = reached->all[0].status;

	for (size_t i = 0; reached->given > 1 && i < reached->count; i++) {
		const struct reached_server *server = &reached->all[i];

		json_object_set_new(server->status, "address", json_string(server->address));
		if (i)
			json_array_append(json_object_get(best, "others"), server->status);
		else
			json_object_set_new(best, "others", json_array());
	}
	print_json(best);
}

static void print_all(const struct reached *reached)
{
	for (size_t i = 0; i < reached->count; i++) {
		if (reached->given > 1)
			printf("%s%s:\n", i ? "\n" : "", reached->all[i].address);
		print_status(reached->all[i].status);
	}
}

int command_status(struct options *o)
{
	struct reached reached;

	if (o->argument_count)
		die(EXIT_USAGE, "status takes no argument; for one port try 'ibherald why %s'",
		    o->arguments[0]);
	reach_servers(o, &reached);
	if (!reached.count)
		die_unreachable(reached.errors.data);
	if (o->json)
		print_all_as_json(&reached);
	else
		print_all(&reached);
	bool is_well = reached.count == reached.given;

	for (size_t i = 0; i < reached.count; i++)
		is_well &= !json_array_size(json_object_get(reached.all[i].status, "warnings"));
	reached_free(&reached);
	return o->check && !is_well ? EXIT_NO : 0;
}
