/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald check, which lists all that is wrong now, in the fabric or for some hosts. */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/fabric/merged_lists.h"
#include "client/cmd/output/check_text.h"
#include "client/cmd/output/print.h"
#include "common/ask/why.h"
#include "common/model/json.h"
#include "common/util/text.h"

/* A first inspection waits for a round of host probes and of counters. */
#define INSPECTION_WAIT (30 * SEC)
#define INCIDENTS_ROUTE "/v1/incidents?limit=10000"

static void PRINTF_LIKE(2, 3) add_unchecked(json_t *answer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_t *item = need(json_pack("{so}", "text", json_vsprintf(format, args)));

	va_end(args);
	need_success(json_array_append_new(json_object_get(answer, "unchecked"), item));
}

/* Whether there is no such fault in @seen yet. Each engine of a subnet tells of it. */
static bool is_new(json_t *seen, const json_t *fault)
{
	const json_t *subject = json_object_get(fault, "port") ?: json_object_get(fault, "switch");
	bool is_of_engine = !strcmp(json_get_text(fault, "type"), "view.lost");
	char key[160];

	text_format(key, sizeof(key), "%s %s %s %d %s", json_get_text(fault, "type"),
		    json_get_text(fault, "of"), json_get_text(subject, "node_guid"),
		    (int)json_get_number(subject, "num"),
		    is_of_engine ? json_get_text(fault, "sm") : "");
	if (json_object_get(seen, key))
		return false;
	need_success(json_object_set(seen, key, json_true()));
	return true;
}

/*
 * A server that has lost its view may hold faults that are over. So it is not believed if one that
 * has its view watches the same subnet.
 */
static bool is_outdated(const struct reached *reached, size_t server)
{
	const json_t *status = reached->all[server].status;
	char route[GUID_TEXT_LEN + 32];
	bool is_watched = false;

	snprintf(route, sizeof(route), "/v1/ports?peer=%.18s", json_get_text(status, "sm"));
	for (size_t i = 0; json_get_flag(status, "view_lost") && !is_watched && i < server; i++) {
		if (json_get_flag(reached->all[i].status, "view_lost"))
			continue;
		json_t *ports = client_fetch_json(reached->all[i].client, route);

		is_watched = json_array_size(json_object_get(ports, "ports"));
		json_decref(ports);
	}
	return is_watched;
}

static void add_faults(json_t *answer, const struct reached *reached, size_t server, json_t *seen,
		       const json_t *list)
{
	bool has_only_its_own = is_outdated(reached, server);
	json_t *fault;
	size_t i;

	json_array_foreach(list, i, fault) {
		if ((!has_only_its_own || json_object_get(fault, "sm")) && is_new(seen, fault))
			need_success(json_array_append(json_object_get(answer, "faults"), fault));
	}
}

static void check_fabric(json_t *answer, const struct reached *reached, bool wants_each_port)
{
	json_t *seen = need(json_object());

	for (size_t i = 0; i < reached->count; i++) {
		const char *server = reached->given > 1 ? reached->all[i].address : "";
		json_t *open = client_fetch_json(reached->all[i].client, INCIDENTS_ROUTE), *item;
		json_t *each = wants_each_port ?
				       client_fetch_json(reached->all[i].client, "/v1/faults") :
				       NULL;
		const json_t *incidents = json_object_get(open, "incidents");
		size_t k;

		add_faults(answer, reached, i, seen, json_object_get(each, "faults") ?: incidents);
		json_array_foreach(json_object_get(open, "unchecked"), k, item)
			add_unchecked(answer, "%s%s%s", server, *server ? ": " : "",
				      json_get_text(item, "text"));
		json_array_foreach(json_object_get(open, "warnings"), k, item)
			warn_user("%s%s%s", server, *server ? ": " : "",
				  json_string_value(item) ?: "");
		if ((size_t)json_get_number(open, "count") > json_array_size(incidents))
			add_unchecked(answer, "there are more than %zu incidents",
				      json_array_size(incidents));
		json_decref(open);
		json_decref(each);
	}
	if (reached->errors.len)
		add_unchecked(answer, "%s", reached->errors.data);
	json_decref(seen);
}

static void add_ports_of_slow_switches(json_t *answer, const struct reached *reached)
{
	struct buffer query = { 0 };
	json_t *fault;
	size_t i;

	json_array_foreach(json_object_get(answer, "faults"), i, fault) {
		if (check_slow_switch(fault))
			buffer_printf(&query, "%sswitch:%s",
				      query.len ? "," : "peer=", check_slow_switch(fault));
	}
	json_t *list = query.len ? merged_lists_get(reached, "ports", query.data, NULL) : NULL;

	json_object_set(answer, "ports", json_object_get(list, "ports"));
	json_decref(list);
	buffer_free(&query);
}

/* A host that is not on the fabric cannot run a job either, unless it is merely out of view. */
static void add_absent(json_t *answer, const json_t *why, const struct reached *reached)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(why, "unknown"), i, item) {
		add_unchecked(answer, "%s", json_get_text(item, "text"));
		if (!reached->errors.len && !json_get_flag(reached->all[0].status, "view_lost"))
			json_array_extend(json_object_get(answer, "absent"),
					  json_object_get(item, "names"));
	}
}

static void check_hosts(json_t *answer, const struct options *o, struct fabric *fabric)
{
	struct buffer text = { 0 }, problem = { 0 };
	struct why_request request = { .words = o->arguments,
				       .word_count = o->argument_count,
				       .text = &text };
	json_t *faults = json_object_get(answer, "faults"), *item;
	size_t i;

	for (int k = 0; k < o->argument_count; k++)
		buffer_printf(&text, "%s%s", k ? " " : "", o->arguments[k]);
	json_t *why = why_answer(&request, &fabric->snapshot, &problem);

	if (!why)
		die(EXIT_USAGE, "%s", problem.data);
	json_array_extend(faults, json_object_get(why, "faults"));
	json_array_extend(faults, json_object_get(why, "congestion"));
	json_array_foreach(json_object_get(why, "nearby"), i, item) {
		if (!strcmp(json_get_text(item, "severity"), "note"))
			json_array_append(faults, item);
	}
	json_object_set(answer, "ports", json_object_get(why, "ports"));
	add_absent(answer, why, &fabric->reached);
	if (!strcmp(json_get_text(why, "verdict"), "unknown") &&
	    !json_array_size(json_object_get(why, "unknown")))
		add_unchecked(answer, "%s", json_get_text(why, "text"));
	json_array_foreach(json_object_get(why, "unchecked"), i, item) {
		if (json_get_flag(item, "serious") &&
		    strcmp(json_get_text(why, "verdict"), "unknown") != 0)
			add_unchecked(answer, "%s", json_get_text(item, "text"));
	}
	/* A port of theirs that is out of service is only a note, and no use to a job either. */
	json_object_set(answer, "ok",
			json_boolean(!json_array_size(json_object_get(why, "faults"))));
	json_decref(why);
	buffer_free(&text);
}

static bool is_all_well(const json_t *answer)
{
	json_t *fault;
	size_t i;

	json_array_foreach(json_object_get(answer, "faults"), i, fault) {
		if (strcmp(json_get_text(fault, "severity"), "note") != 0)
			return false;
	}
	return !json_array_size(json_object_get(answer, "unchecked")) &&
	       !json_is_false(json_object_get(answer, "ok"));
}

static json_t *list_managers(const struct reached *reached)
{
	json_t *all = need(json_array()), *seen = need(json_object()), *manager;
	size_t k;

	for (size_t i = 0; i < reached->count; i++) {
		json_array_foreach(json_object_get(reached->all[i].status, "subnet_managers"), k,
				   manager) {
			if (!json_object_get(seen, json_get_text(manager, "guid")))
				json_array_append(all, manager);
			json_object_set(seen, json_get_text(manager, "guid"), json_true());
		}
	}
	json_decref(seen);
	return all;
}

int command_check(struct options *o)
{
	struct fabric fabric;

	if (o->bad && (o->json || o->csv))
		die(EXIT_USAGE, "--bad prints a hostlist, and takes neither --json nor --csv");
	o->inspection_wait = INSPECTION_WAIT;
	if (o->argument_count) {
		fabric_need_servers(&fabric, o);
	} else {
		fabric_init(&fabric);
		reach_servers(o, &fabric.reached);
		if (!fabric.reached.count)
			die_unreachable(fabric.reached.errors.data);
	}
	json_t *answer =
		need(json_pack("{sb so s[] s[] s[]}", "ok", true, "subnet_managers",
			       list_managers(&fabric.reached), "faults", "unchecked", "absent"));

	if (o->argument_count)
		check_hosts(answer, o, &fabric);
	else
		check_fabric(answer, &fabric.reached, o->bad);
	if (o->bad && !o->argument_count)
		add_ports_of_slow_switches(answer, &fabric.reached);
	bool is_ok = is_all_well(answer);

	json_object_set(answer, "ok", json_boolean(is_ok));
	check_sort(answer);
	if (o->bad || o->csv)
		warn_of_each(json_object_get(answer, "unchecked"));
	if (o->bad)
		check_print_bad_hosts(answer);
	else if (o->csv)
		check_print_csv(answer);
	else if (!o->json)
		check_print(answer);
	json_object_del(answer, "ports");
	if (o->json)
		print_json(answer);
	json_decref(answer);
	fabric_close(&fabric);
	return is_ok ? 0 : EXIT_NO;
}
