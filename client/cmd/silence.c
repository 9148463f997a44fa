/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald silence */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/commands.h"
#include "client/cmd/control.h"
#include "client/cmd/die.h"
#include "client/cmd/print.h"
#include "client/cmd/targets.h"
#include "common/util/array.h"
#include "common/util/fold.h"
#include "common/util/json.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

static void add_in_force(json_t *list, const struct silences *set)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->all[i].until > clock_wall())
			json_array_append_new(list, json_silence(&set->all[i]));
	}
}

static void add_of_servers(json_t *list, const struct options *o)
{
	struct reached reached;

	reach_servers(o, &reached);
	if (!reached.count)
		die_unreachable(reached.errors.data);
	for (size_t i = 0; i < reached.count; i++) {
		char *text = client_fetch(reached.all[i].client, "/v1/silences");
		struct silences set = { 0 };

		silences_decode(&set, text, strlen(text));
		add_in_force(list, &set);
		silences_free(&set);
		free(text);
	}
	reached_free(&reached);
}

static void add_of_engines(json_t *list, const struct options *o)
{
	struct engines engines;

	engines_find(&engines, o);
	for (size_t i = 0; i < engines.count; i++) {
		struct silences set = { 0 };

		engine_read_silences(&engines.all[i], &set);
		add_in_force(list, &set);
		silences_free(&set);
	}
	engines_free(&engines);
}

/* Takes over @list. */
static int print_silences(json_t *list, bool as_json)
{
	json_t *answer = need(json_pack("{so}", "silences", list)), *entry;
	char until[LOCAL_TIME_LEN];
	struct table t = { 0 };
	size_t i;

	table_head(&t, (const char *const[]){ "ID", "UNTIL", "TARGETS", "REASON", NULL });
	json_array_foreach(list, i, entry) {
		table_add(&t, "%" PRId64, json_get_number(entry, "id"));
		table_add(&t, "%s", local_time(until, json_get_time(entry, "until"), false));
		table_add(&t, "%s", json_get_text(entry, "targets"));
		table_add(&t, "%s", json_get_text(entry, "reason"));
	}
	if (as_json)
		print_json(answer);
	else if (json_array_size(list))
		table_print(&t);
	else
		puts("Nothing is silenced.");
	buffer_free(&t.cells);
	json_decref(answer);
	return 0;
}

static int list_silences(const struct options *o)
{
	json_t *list = need(json_array());

	if (server_is_given(o))
		add_of_servers(list, o);
	else
		add_of_engines(list, o);
	return print_silences(list, o->json);
}

/* A hostlist may stand for more names than a filter has items, so the names are folded again. */
static void write_folded(const struct targets *targets, struct buffer *folded)
{
	struct buffer items = { 0 };
	char **names = NULL;
	size_t count = 0;

	targets_write(targets, &items);
	for (char *rest = items.data, *item; (item = text_item(&rest));)
		*(char **)need(ARRAY_APPEND(names, count)) = item;
	hostlist_fold(folded, names, count);
	free(names);
	buffer_free(&items);
}

static json_t *make_entry(struct options *o, const struct engines *engines)
{
	struct buffer written = { 0 }, items = { 0 };
	char reason[SILENCE_REASON_LEN];
	struct targets targets = { 0 };
	int64_t now = clock_wall(), time;
	struct atlas atlas;

	if (!o->duration || !duration_parse(o->duration, &time) || time < SEC ||
	    time > SILENCE_TIME_MAX)
		die(EXIT_USAGE, "say how long, from 1s to 366d, such as --for 4h");
	if (o->reason && strlen(o->reason) >= sizeof(reason))
		die(EXIT_USAGE, "--reason may have %zu bytes", sizeof(reason) - 1);
	text_clean(reason, sizeof(reason), o->reason && *o->reason ? o->reason : "planned work",
		   SIZE_MAX);
	targets_for_engines(&targets, &atlas, o, engines->state_dir);
	write_folded(&targets, &items);
	for (int i = 0; i < o->argument_count; i++)
		buffer_printf(&written, "%s%s", i ? " " : "", o->arguments[i]);
	if (MAX(written.len, items.len) > SILENCE_TARGETS_MAX)
		die(EXIT_USAGE, "the targets of one silence may take 32 KiB; use hostlists");
	targets_free(&targets);
	atlas_close(&atlas);
	return need(json_pack("{so so ss so so}", "since", json_time(now), "until",
			      json_time(now + time), "reason", reason, "targets",
			      json_take_text(&written), "peer", json_take_text(&items)));
}

static int begin_silence(struct options *o)
{
	json_t *begun = need(json_array());
	struct engines engines;

	engines_find(&engines, o);

	json_t *request = need(json_pack("{so}", "silence", make_entry(o, &engines)));

	for (size_t i = 0; i < engines.count; i++) {
		json_t *answer = engine_ask(&engines.all[i], request);

		if (answer) {
			engine_await_saved(&engines.all[i], answer);
			json_array_append(begun, json_object_get(answer, "silence"));
		}
		json_decref(answer);
	}
	if (!json_array_size(begun))
		die_without_engine(&engines);
	json_decref(request);
	engines_free(&engines);
	return print_silences(begun, o->json);
}

/* By its id, by one of its targets as that was written, or by "all". */
static bool goes_by(const struct silence *s, const char *word)
{
	size_t len = strlen(word);
	uint64_t id;

	if (number_parse(word, 10, UINT32_MAX, &id))
		return id == s->id;
	for (const char *at = s->targets; len && (at = strcasestr(at, word)); at++) {
		if ((at == s->targets || at[-1] == ' ') && (!at[len] || at[len] == ' '))
			return true;
	}
	return !strcmp(word, "all");
}

/* Adds the silences that the arguments name to @ended, and notes each argument that was @used. */
static void end_at(const struct engines *engines, const struct engine *e, const struct options *o,
		   json_t *ended, bool *used)
{
	json_t *ids = need(json_array()), *request = need(json_pack("{so}", "end", ids));
	struct silences set = { 0 };

	engine_read_silences(e, &set);
	for (size_t i = 0; i < set.count; i++) {
		bool is_named = false;

		for (int k = 0; k < o->argument_count; k++) {
			if (goes_by(&set.all[i], o->arguments[k]))
				used[k] = is_named = true;
		}
		if (is_named) {
			json_array_append_new(ids, json_integer(set.all[i].id));
			json_array_append_new(ended, json_silence(&set.all[i]));
		}
	}
	if (json_array_size(ids)) {
		json_t *answer = engine_ask(e, request);

		if (!answer)
			die_without_engine(engines);
		engine_await_saved(e, answer);
		json_decref(answer);
	}
	json_decref(request);
	silences_free(&set);
}

static int end_silences(const struct options *o)
{
	if (!o->argument_count)
		die(EXIT_USAGE, "--end needs the id of a silence, one of its targets, or all");

	json_t *ended = need(json_array()), *answer = need(json_pack("{so}", "ended", ended));
	bool *used = need(calloc((size_t)o->argument_count, sizeof(bool)));
	struct engines engines;
	int status = 0;

	engines_find(&engines, o);
	for (size_t i = 0; i < engines.count; i++)
		end_at(&engines, &engines.all[i], o, ended, used);
	for (int k = 0; k < o->argument_count; k++) {
		if (used[k] || !strcmp(o->arguments[k], "all"))
			continue;
		warn_user("no silence goes by %s; 'ibherald silence' lists them", o->arguments[k]);
		status = EXIT_NO;
	}
	if (o->json)
		print_json(answer);
	for (size_t i = 0; !o->json && i < json_array_size(ended); i++)
		printf("Silence %" PRId64 " has ended.\n",
		       json_get_number(json_array_get(ended, i), "id"));
	json_decref(answer);
	free(used);
	engines_free(&engines);
	return status;
}

int command_silence(struct options *o)
{
	bool begins = o->duration || o->reason;

	if (begins + o->end + o->list > 1 || (o->list && o->argument_count))
		die(EXIT_USAGE,
		    "begin, end or list, but one at a time; see 'ibherald silence --help'");
	if (begins && !o->argument_count)
		die(EXIT_USAGE, "name the hosts, switches or cables to silence");
	if (o->end)
		return end_silences(o);
	return o->argument_count ? begin_silence(o) : list_silences(o);
}
