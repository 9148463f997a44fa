/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald path, which shows the routes between two hosts. */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/connect.h"
#include "client/cmd/output/print.h"
#include "common/ask/why.h"
#include "common/model/address/place.h"
#include "common/util/quantity.h"
#include "common/util/query.h"
#include "common/util/text.h"

static const char *text_in(const json_t *object, const char *outer, const char *inner)
{
	return json_get_text(json_object_get(object, outer), inner);
}

static bool are_same_path(const json_t *a, const json_t *b)
{
	return !strcmp(text_in(a, "from", "guid"), text_in(b, "from", "guid")) &&
	       !strcmp(text_in(a, "to", "guid"), text_in(b, "to", "guid")) &&
	       json_get_number(a, "lid") == json_get_number(b, "lid");
}

/* The servers come with the best view first, so a later one only fills in what is not known. */
static void merge_path(json_t *paths, json_t *path)
{
	json_t *other;
	size_t i;

	json_array_foreach(paths, i, other) {
		if (!are_same_path(path, other))
			continue;
		if (json_is_null(json_object_get(other, "works")))
			json_array_set(paths, i, path);
		return;
	}
	json_array_append(paths, path);
}

static json_t *ask_servers(const struct options *o, const struct reached *reached, bool is_known[2])
{
	json_t *merged = need(json_pack("{sb sb sb s[]}", "ok", false, "adaptive", false,
					"outdated", false, "paths")),
	       *item;
	struct buffer target = { 0 };
	size_t k;

	buffer_printf(&target, "/v1/path?");
	query_add(&target, "from", o->arguments[0]);
	query_add(&target, "to", o->arguments[1]);
	for (size_t i = 0; i < reached->count; i++) {
		json_t *answer = client_fetch_json(reached->all[i].client, need(target.data));
		size_t before = json_array_size(json_object_get(merged, "paths"));
		bool is_unknown[2] = { false, false };

		json_array_foreach(json_object_get(answer, "unknown"), k, item)
			is_unknown[!strcmp(json_string_value(item) ?: "", "to")] = true;
		is_known[0] |= !is_unknown[0];
		is_known[1] |= !is_unknown[1];
		json_array_foreach(json_object_get(answer, "paths"), k, item)
			merge_path(json_object_get(merged, "paths"), item);
		for (k = 0; k < 2 && before < json_array_size(json_object_get(merged, "paths"));
		     k++) {
			if (json_get_flag(answer, k ? "adaptive" : "outdated"))
				json_object_set(merged, k ? "adaptive" : "outdated", json_true());
		}
		json_decref(answer);
	}
	buffer_free(&target);
	return merged;
}

static void add_cable(struct table *t, const json_t *cable)
{
	struct buffer problems = { 0 };
	json_t *problem;
	size_t i;

	table_add(t, "%s%s%s", json_get_text(cable, "width"), cable ? " " : "",
		  json_get_text(cable, "speed"));
	json_array_foreach(json_object_get(cable, "problems"), i, problem)
		buffer_printf(&problems, "%s%s", i ? ", " : "", json_string_value(problem) ?: "");
	table_add(t, "%s", problems.len ? problems.data : "");
	buffer_free(&problems);
}

static void print_hops(const json_t *path)
{
	static const char *const headings[] = { "NODE", "IN", "OUT", "RATE", "PROBLEMS", NULL };
	struct table t = { 0 };
	char name[NAME_LEN];
	json_t *hop;
	size_t i;

	table_head(&t, headings);
	table_add(&t, "%s", text_in(path, "from", "name"));
	table_add(&t, "%s", "");
	table_add(&t, "%d", (int)json_get_number(json_object_get(path, "from"), "num"));
	add_cable(&t, json_object_get(path, "cable"));
	json_array_foreach(json_object_get(path, "hops"), i, hop) {
		table_add(&t, "%s", switch_short_name(name, json_get_text(hop, "name")));
		table_add(&t, "%d", (int)json_get_number(hop, "in"));
		table_add(&t, json_is_null(json_object_get(hop, "out")) ? "none" : "%d",
			  (int)json_get_number(hop, "out"));
		add_cable(&t, json_object_get(hop, "cable"));
	}
	table_print(&t);
}

static void describe_facts(struct buffer *text, const json_t *path)
{
	const json_t *partitions = json_object_get(path, "partitions");
	int64_t read_at = json_get_time(path, "read_at");
	char age[DURATION_TEXT_LEN];
	json_t *pkey;
	size_t i;

	buffer_printf(text, "The narrowest cable has %s %s, at %s. Shared partitions:",
		      text_in(path, "narrowest", "width"), text_in(path, "narrowest", "speed"),
		      text_in(path, "narrowest", "place"));
	json_array_foreach(partitions, i, pkey)
		buffer_printf(text, " %s", json_string_value(pkey) ?: "");
	if (!json_array_size(partitions))
		buffer_printf(text, json_is_array(partitions) ? " none" : " not read");
	if (read_at)
		buffer_printf(text, ". The tables were read %s ago",
			      duration_format(age, MAX(clock_wall() - read_at, 0)));
}

static void print_path(const json_t *path, bool is_first)
{
	const json_t *works = json_object_get(path, "works");
	bool is_further_lid =
		json_get_number(path, "lid") != json_get_number(json_object_get(path, "to"), "lid");
	struct buffer text = { 0 };

	/* With an LMC a port has many LIDs, of which those that work would only fill the screen. */
	if (is_further_lid && json_is_true(works) && !is_first)
		return;
	printf("%s", is_first ? "" : "\n");
	print_word(json_is_null(works) ? "unknown:" :
		   json_is_true(works) ? "works:" :
					 "broken:",
		   9);
	buffer_printf(&text, "%s to %s, LID %d%s%s", text_in(path, "from", "name"),
		      text_in(path, "to", "name"), (int)json_get_number(path, "lid"),
		      json_is_true(works) ? "" : ": ", json_get_text(path, "problem"));
	print_clean(need(text.data));
	putchar('\n');
	buffer_free(&text);
	if (!json_array_size(json_object_get(path, "hops")) && !json_is_true(works))
		return;
	print_hops(path);
	describe_facts(&text, path);
	print_clean(need(text.data));
	puts(".");
	buffer_free(&text);
}

/* With one pair of ports, the last path is the way back of the first. */
static bool has_several_rails(const json_t *paths)
{
	const json_t *first = json_array_get(paths, 0),
		     *last = json_array_get(paths, json_array_size(paths) - 1);

	return strcmp(text_in(first, "from", "guid"), text_in(last, "to", "guid")) != 0 &&
	       strcmp(text_in(first, "to", "guid"), text_in(last, "from", "guid")) != 0;
}

int command_path(struct options *o)
{
	bool is_known[2] = { false, false };
	struct reached reached;
	json_t *path;
	size_t i;

	if (o->argument_count != 2)
		die(EXIT_USAGE, "path needs two hosts or addresses; see 'ibherald path --help'");
	o->inspection_wait = WHY_INSPECTION_WAIT;
	reach_servers(o, &reached);
	if (!reached.count)
		die_unreachable(reached.errors.data);
	json_t *answer = ask_servers(o, &reached, is_known),
	       *paths = json_object_get(answer, "paths");
	bool is_ok = json_array_size(paths);

	json_array_foreach(paths, i, path) {
		is_ok &= json_is_true(json_object_get(path, "works"));
		if (!o->json)
			print_path(path, !i);
	}
	json_object_set(answer, "ok", json_boolean(is_ok));
	if (o->json)
		print_json(answer);
	else if (has_several_rails(paths))
		puts("\nRoutes from one rail to another are not shown, and 'why' counts them too. To see one, name both rails, as HOST:mlx5_0.");
	if (!is_known[0] || !is_known[1])
		warn_user("no port is known as %s", o->arguments[is_known[0]]);
	else if (!json_array_size(paths))
		warn_user("those are one port, or in different subnets");
	if (json_get_flag(answer, "adaptive"))
		warn_user(
			"routing is adaptive, so a packet may take any other path that is as short");
	if (json_get_flag(answer, "outdated"))
		warn_user("the fabric has changed, and the tables are being read again");
	json_decref(answer);
	reached_free(&reached);
	return is_ok ? 0 : EXIT_NO;
}
