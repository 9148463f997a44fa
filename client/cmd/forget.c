/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald forget */
#include <stdlib.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/fabric/control.h"
#include "client/cmd/output/print.h"
#include "common/model/json.h"
#include "common/util/array.h"
#include "common/util/hostlist_fold.h"
#include "common/util/json.h"

/* This many items fit in one message to the engine. */
#define BATCH 1000

/* One port, switch or cable to forget. @target is the index of the target that names it. */
struct item {
	struct link_end end;
	size_t target;
};

struct items {
	struct item *all;
	size_t count;
};

static void add_items(struct items *items, const struct store *store, const struct named_target *n,
		      size_t target)
{
	const struct index_entry *place = NULL;
	const struct port_record *p;

	while (n->port && (p = ports_next_with_key(&store->ports, n->port->target.key, &place)))
		*(struct item *)need(ARRAY_APPEND(items->all, items->count)) =
			(struct item){ { p->port.guid, 0 }, target };
	for (size_t i = 0; i < n->switch_count; i++)
		*(struct item *)need(ARRAY_APPEND(items->all, items->count)) = (struct item){
			{ store_switch(store, n->switches[i])->port.guid, (uint8_t)n->num }, target
		};
}

/* Asks every engine to forget @items, and sets @was_forgotten for each forgotten item's target. */
static void forget_batch(struct engines *engines, const struct item *items, size_t count,
			 bool *was_forgotten)
{
	json_t *list = need(json_array()), *request = need(json_pack("{so}", "forget", list));

	for (size_t i = 0; i < count; i++)
		need_success(json_array_append_new(list, json_pack("{so si}", "guid",
								   json_guid(items[i].end.guid),
								   "num", items[i].end.num)));
	for (size_t e = 0; e < engines->count; e++) {
		json_t *answer = engine_ask(&engines->all[e], request);

		for (size_t i = 0; i < count; i++) {
			if (json_is_true(json_array_get(json_object_get(answer, "forgotten"), i)))
				was_forgotten[items[i].target] = true;
		}
		json_decref(answer);
	}
	json_decref(request);
}

static void fold_targets(struct buffer *out, const struct targets *t, const bool *was_forgotten,
			 bool wanted)
{
	char **names = NULL;
	size_t count = 0;

	for (size_t i = 0; i < t->count; i++) {
		if (t->all[i].is_known && was_forgotten[i] == wanted)
			*(char **)need(ARRAY_APPEND(names, count)) = t->all[i].text;
	}
	buffer_add(out, "", 0);
	hostlist_fold(out, names, count);
	free(names);
}

static int print_outcome(const struct options *o, const struct targets *t,
			 const bool *was_forgotten)
{
	struct buffer forgotten = { 0 }, kept = { 0 };
	int status = 0;

	fold_targets(&forgotten, t, was_forgotten, true);
	fold_targets(&kept, t, was_forgotten, false);
	if (kept.len)
		warn_user(
			"not forgotten: %s; only what is down, or a cable's record of faults, can be",
			kept.data);
	if (o->json) {
		json_t *answer = need(json_pack("{so so}", "forgotten", json_take_text(&forgotten),
						"kept", json_take_text(&kept)));

		print_json(answer);
		json_decref(answer);
	} else if (forgotten.len) {
		printf("Forgotten: ");
		print_clean(forgotten.data);
		putchar('\n');
	}
	for (size_t i = 0; i < t->count; i++) {
		if (!was_forgotten[i])
			status = EXIT_NO;
	}
	buffer_free(&forgotten);
	buffer_free(&kept);
	return status;
}

int command_forget(struct options *o)
{
	struct targets targets = { 0 };
	struct items items = { 0 };
	struct buffer command = { 0 };
	struct engines engines;
	struct fabric fabric;

	if (!o->argument_count)
		die(EXIT_USAGE, "name the hosts, switches or cables that are gone for good");
	engines_find(&engines, o);
	targets_for_engines(&targets, &fabric, o, &engines);

	bool *was_forgotten = need(calloc(targets.count + 1, sizeof(bool)));

	for (size_t i = 0; i < targets.count; i++)
		add_items(&items, &fabric.snapshot.store, &targets.all[i], i);
	for (size_t i = 0; i < items.count; i += BATCH)
		forget_batch(&engines, items.all + i, MIN(BATCH, items.count - i), was_forgotten);
	command_add_word(&command, "forget");
	for (int i = 0; i < o->argument_count; i++)
		command_add_word(&command, o->arguments[i]);

	int outcome =
		engines_have_all_failed(&engines) ? 0 : print_outcome(o, &targets, was_forgotten);
	int status = engines_tell_problems(&engines, "has not forgotten them", command.data);

	buffer_free(&command);
	free(was_forgotten);
	free(items.all);
	targets_free(&targets);
	fabric_close(&fabric);
	engines_free(&engines);
	return status ? status : outcome;
}
