/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald silence */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/fabric/control.h"
#include "client/cmd/output/print.h"
#include "common/util/array.h"
#include "common/util/hostlist_fold.h"
#include "common/util/json.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

/* Appends @entry to @list, and takes it over. With several engines, it adds the engine's name. */
static void add_entry(json_t *list, json_t *entry, const struct engines *engines,
		      const struct engine *e)
{
	if (engines->count > 1)
		json_object_set_new(entry, "engine", json_string(e->name));
	need_success(json_array_append_new(list, entry));
}

static void print_table(const json_t *list)
{
	bool has_engines = json_object_get(json_array_get(list, 0), "engine"), has_plans = false;
	const char *headings[TABLE_COLUMNS] = { "ID" }, **next = headings + 1;
	char time[LOCAL_TIME_LEN];
	struct table t = { 0 };
	json_t *entry;
	size_t i;

	json_array_foreach(list, i, entry)
		has_plans |= json_get_flag(entry, "planned");
	if (has_engines)
		*next++ = "ENGINE";
	if (has_plans)
		*next++ = "STATE";
	*next++ = "UNTIL";
	*next++ = "TARGETS";
	*next = "REASON";
	table_head(&t, headings);
	json_array_foreach(list, i, entry) {
		table_add(&t, "%" PRId64, json_get_number(entry, "id"));
		if (has_engines)
			table_add(&t, "%s", json_get_text(entry, "engine"));
		if (json_get_flag(entry, "planned"))
			table_add(&t, "planned from %s",
				  local_time(time, json_get_time(entry, "since"), false));
		else if (has_plans)
			table_add(&t, "in force");
		table_add(&t, "%s", local_time(time, json_get_time(entry, "until"), false));
		table_add(&t, "%s", json_get_text(entry, "targets"));
		table_add(&t, "%s", json_get_text(entry, "reason"));
	}
	table_print(&t);
	buffer_free(&t.cells);
}

/* Takes over @list. */
static void print_silences(json_t *list, const struct engines *engines, bool as_json)
{
	json_t *answer = need(json_pack("{so}", "silences", list));

	if (as_json)
		print_json(answer);
	else if (json_array_size(list))
		print_table(list);
	else if (!engines_have_all_failed(engines))
		puts("Nothing is silenced.");
	json_decref(answer);
}

static int list_silences(const struct options *o, struct engines *engines)
{
	json_t *list = need(json_array());

	for (struct engine *e = engines->all; e < engines->all + engines->count; e++) {
		struct silences set = { 0 };

		engine_read_silences(e, &set);
		for (size_t i = 0; i < set.count; i++) {
			if (set.all[i].until > clock_wall())
				add_entry(list, json_silence(&set.all[i]), engines, e);
		}
		silences_free(&set);
	}
	print_silences(list, engines, o->json);
	return engines_tell_problems(engines, "is left out", NULL);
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

/* Returns when a silence of this @length begins. */
static int64_t read_beginning(const char *text, int64_t length)
{
	int64_t now = clock_wall();
	struct when from = { now, 1 };

	if (text && !when_parse_ahead(text, now, &from))
		die(EXIT_USAGE,
		    "\"%s\" is not a time; write 2026-01-31T04:00, 22:00, 'tomorrow 08:00' or 2h",
		    text);
	if (from.time + length <= now)
		die(EXIT_USAGE, "a silence from %s for that long is over already", text);
	if (from.time > now + SILENCE_TIME_MAX)
		die(EXIT_USAGE, "--from may be at most 366 days ahead");
	return from.time;
}

static json_t *make_entry(const struct options *o, const struct engines *engines)
{
	struct buffer written = { 0 }, items = { 0 };
	char reason[SILENCE_REASON_LEN];
	struct targets targets = { 0 };
	int64_t time;
	struct fabric fabric;

	if (!o->duration || !duration_parse(o->duration, &time) || time < SEC ||
	    time > SILENCE_TIME_MAX)
		die(EXIT_USAGE, "say how long, from 1s to 366d, such as --for 4h");
	int64_t since = read_beginning(o->from, time);

	if (o->reason && strlen(o->reason) >= sizeof(reason))
		die(EXIT_USAGE, "--reason may have %zu bytes", sizeof(reason) - 1);
	text_clean(reason, sizeof(reason), o->reason && *o->reason ? o->reason : "planned work",
		   SIZE_MAX);
	targets_for_engines(&targets, &fabric, o, engines);
	write_folded(&targets, &items);
	for (int i = 0; i < o->argument_count; i++)
		buffer_printf(&written, "%s%s", i ? " " : "", o->arguments[i]);
	if (MAX(written.len, items.len) > SILENCE_TARGETS_MAX)
		die(EXIT_USAGE, "the targets of one silence may take 32 KiB; use hostlists");
	targets_free(&targets);
	fabric_close(&fabric);
	return need(json_pack("{so so ss so so}", "since", json_time(since), "until",
			      json_time(since + time), "reason", reason, "targets",
			      json_take_text(&written), "peer", json_take_text(&items)));
}

static int begin_silence(const struct options *o, struct engines *engines)
{
	json_t *begun = need(json_array()), *entry = make_entry(o, engines);
	json_t *request = need(json_pack("{so}", "silence", entry));
	struct buffer command = { 0 };

	for (struct engine *e = engines->all; e < engines->all + engines->count; e++) {
		json_t *answer = engine_ask(e, request);

		if (answer) {
			engine_await_saved(e, answer);
			add_entry(begun, json_incref(json_object_get(answer, "silence")), engines,
				  e);
		}
		json_decref(answer);
	}
	print_silences(begun, engines, o->json);
	command_add_word(&command, "silence");
	for (int i = 0; i < o->argument_count; i++)
		command_add_word(&command, o->arguments[i]);
	if (o->from)
		buffer_printf(&command, " --from %s", json_get_text(entry, "since"));
	command_add_word(&command, "--for");
	command_add_word(&command, o->duration);
	command_add_word(&command, "--reason");
	command_add_word(&command, json_get_text(entry, "reason"));
	int status = engines_tell_problems(engines, "lacks the silence", command.data);

	buffer_free(&command);
	json_decref(request);
	return status;
}

static const struct silence *find_by_id(const struct silences *set, const char *word)
{
	uint64_t id;

	for (size_t i = 0; number_parse(word, 10, UINT32_MAX, &id) && i < set->count; i++) {
		if (set->all[i].id == id)
			return &set->all[i];
	}
	return NULL;
}

/* Whether two engines' silences are for the same work: equal targets, and overlapping times. */
static bool are_alike(const struct silence *a, const struct silence *b)
{
	return !strcmp(a->targets, b->targets) && a->since < b->until && b->since < a->until;
}

/* Each engine numbers its own silences. This ends the command if the id is ambiguous. */
static const struct silence *find_by_id_in_all(const struct silences *sets, size_t count,
					       const char *word)
{
	const struct silence *found = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct silence *s = find_by_id(&sets[i], word);

		if (s && found && !are_alike(s, found))
			die(EXIT_USAGE,
			    "the engines have different silences with the id %s; name a target, or one engine",
			    word);
		found = found ? found : s;
	}
	return found;
}

/* Whether @word is one of the silence's targets, as they were written, or is "all". */
static bool matches_word(const struct silence *s, const char *word)
{
	size_t len = strlen(word);

	if (!word[strspn(word, "0123456789")])
		return false;
	for (const char *at = s->targets; (at = strcasestr(at, word)); at++) {
		if ((at == s->targets || at[-1] == ' ') && (!at[len] || at[len] == ' '))
			return true;
	}
	return !strcmp(word, "all");
}

/* One argument of --end. */
struct silence_to_end {
	const char *word;
	const struct silence *by_id; /* the silence with this id at any engine, or NULL */
	bool was_used;
};

static bool is_named_by(const struct silences *set, const struct silence *s,
			const struct silence_to_end *n)
{
	const struct silence *own = find_by_id(set, n->word);

	if (own)
		return s == own;
	return n->by_id ? are_alike(s, n->by_id) : matches_word(s, n->word);
}

/* Ends the silences in the engine's @set that @names match, and adds them to @ended. */
static void end_at(const struct engines *engines, struct engine *e, const struct silences *set,
		   struct silence_to_end *names, int count, json_t *ended)
{
	json_t *ids = need(json_array()), *request = need(json_pack("{so}", "end", ids));
	json_t *entries = need(json_array());

	for (const struct silence *s = set->all; s < set->all + set->count; s++) {
		bool is_named = false;

		for (int k = 0; k < count; k++) {
			if (is_named_by(set, s, &names[k]))
				names[k].was_used = is_named = true;
		}
		if (is_named) {
			json_array_append_new(ids, json_integer(s->id));
			add_entry(entries, json_silence(s), engines, e);
		}
	}
	json_t *answer = json_array_size(ids) ? engine_ask(e, request) : NULL;

	if (answer) {
		engine_await_saved(e, answer);
		json_array_extend(ended, entries);
	}
	json_decref(answer);
	json_decref(entries);
	json_decref(request);
}

/* Takes over @ended. */
static void print_ended(json_t *ended, bool as_json)
{
	json_t *answer = need(json_pack("{so}", "ended", ended));

	if (as_json)
		print_json(answer);
	for (size_t i = 0; !as_json && i < json_array_size(ended); i++) {
		const json_t *entry = json_array_get(ended, i);
		const char *engine = json_get_text(entry, "engine");

		printf("Silence %" PRId64 "%s%s has ended, for ", json_get_number(entry, "id"),
		       *engine ? " of " : "", engine);
		print_clean(json_get_text(entry, "targets"));
		puts(".");
	}
	json_decref(answer);
}

/*
 * Reports the engines that failed. Ids differ between engines, so the command that is suggested
 * names a target in place of an id.
 */
static int report_failed_engines(const struct engines *engines, const struct silence_to_end *names,
				 int count)
{
	struct buffer command = { 0 };

	buffer_printf(&command, " silence --end");
	for (const struct silence_to_end *n = names; n < names + count; n++) {
		const char *words = n->by_id ? n->by_id->targets : n->word;
		char *word = need(strndup(words, n->by_id ? strcspn(words, " ") : SIZE_MAX));

		command_add_word(&command, word);
		free(word);
	}
	int status = engines_tell_problems(engines, "has ended no silence", command.data);

	buffer_free(&command);
	return status;
}

static int end_silences(const struct options *o, struct engines *engines)
{
	struct silence_to_end *names = need(calloc((size_t)o->argument_count, sizeof(*names)));
	struct silences *sets = need(calloc(engines->count, sizeof(*sets)));
	json_t *ended = need(json_array());

	for (size_t i = 0; i < engines->count; i++)
		engine_read_silences(&engines->all[i], &sets[i]);
	for (int k = 0; k < o->argument_count; k++) {
		names[k].word = o->arguments[k];
		names[k].by_id = find_by_id_in_all(sets, engines->count, names[k].word);
	}
	for (size_t i = 0; i < engines->count; i++)
		end_at(engines, &engines->all[i], &sets[i], names, o->argument_count, ended);
	print_ended(ended, o->json);
	int status = report_failed_engines(engines, names, o->argument_count);

	for (int k = 0; k < o->argument_count; k++) {
		if (names[k].was_used || !strcmp(names[k].word, "all"))
			continue;
		warn_user("no silence has the id or the target %s; 'ibherald silence' lists them",
			  names[k].word);
		status = status ? status : EXIT_NO;
	}
	for (size_t i = 0; i < engines->count; i++)
		silences_free(&sets[i]);
	free(sets);
	free(names);
	return status;
}

int command_silence(struct options *o)
{
	bool begins = o->duration || o->reason || o->from;
	struct engines engines;
	int status;

	if (begins + o->end + o->list > 1 || (o->list && o->argument_count))
		die(EXIT_USAGE,
		    "begin, end or list, but one at a time; see 'ibherald silence --help'");
	if (begins && !o->argument_count)
		die(EXIT_USAGE, "name the hosts, switches or cables to silence");
	if (o->end && !o->argument_count)
		die(EXIT_USAGE, "--end needs the id of a silence, one of its targets, or all");
	engines_find(&engines, o);
	if (o->end)
		status = end_silences(o, &engines);
	else if (o->argument_count)
		status = begin_silence(o, &engines);
	else
		status = list_silences(o, &engines);
	engines_free(&engines);
	return status;
}
