/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald forget */
#include <stdlib.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/fabric/control.h"
#include "client/cmd/output/print.h"
#include "common/model/json.h"
#include "common/model/store/host_names.h"
#include "common/util/array.h"
#include "common/util/hostlist_fold.h"
#include "common/util/json.h"
#include "common/util/text.h"

/* This many items fit in one message to the engine. */
#define BATCH 1000

/* One port, switch or cable to forget. @target is the index of the target that names it. */
struct item {
	struct link_end end;
	size_t target;
	bool was_forgotten;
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
			(struct item){ { p->port.guid, 0 }, target, false };
	for (size_t i = 0; i < n->switch_count; i++)
		*(struct item *)need(ARRAY_APPEND(items->all, items->count)) =
			(struct item){ { store_switch(store, n->switches[i])->port.guid,
					 (uint8_t)n->num },
				       target,
				       false };
}

static void forget_batch(struct engines *engines, struct item *items, size_t count)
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
				items[i].was_forgotten = true;
		}
		json_decref(answer);
	}
	json_decref(request);
}

/* A host that keeps some of its ports is not forgotten itself, so its lost ports are named. */
static void name_outcome(struct host_names *forgotten, struct host_names *kept,
			 const struct named_target *n, const struct item *items, size_t count,
			 const struct store *store)
{
	size_t gone = 0;

	for (size_t i = 0; i < count; i++)
		gone += items[i].was_forgotten;
	if (!gone || gone == count || n->switch_count) {
		host_names_add(gone ? forgotten : kept, n->text);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		struct port port = port_from(&ports_find(&store->ports, items[i].end.guid)->port);

		if (items[i].was_forgotten)
			host_names_add(forgotten, text_trim(port.name));
	}
}

/* Frees @names. */
static struct buffer fold_names(struct host_names *names)
{
	struct buffer text = { 0 };

	buffer_add(&text, "", 0);
	hostlist_fold(&text, names->all, names->count);
	host_names_free(names);
	return text;
}

static int print_outcome(const struct options *o, const struct targets *t,
			 const struct items *items, const struct store *store)
{
	struct host_names forgotten_names = { 0 }, kept_names = { 0 };

	for (size_t first = 0, end = 0; first < items->count; first = end) {
		while (end < items->count && items->all[end].target == items->all[first].target)
			end++;
		name_outcome(&forgotten_names, &kept_names, &t->all[items->all[first].target],
			     items->all + first, end - first, store);
	}
	struct buffer forgotten = fold_names(&forgotten_names), kept = fold_names(&kept_names);
	int status = kept.len || targets_count_unknown(t) ? EXIT_NO : 0;

	if (kept.len)
		warn_user(
			"not forgotten: %s; only what has lost its link, or a cable's record of faults, can be",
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
	for (size_t i = 0; i < targets.count; i++)
		add_items(&items, &fabric.snapshot.store, &targets.all[i], i);
	for (size_t i = 0; i < items.count; i += BATCH)
		forget_batch(&engines, items.all + i, MIN(BATCH, items.count - i));
	command_add_word(&command, "forget");
	for (int i = 0; i < o->argument_count; i++)
		command_add_word(&command, o->arguments[i]);

	int outcome = engines_have_all_failed(&engines) ?
			      0 :
			      print_outcome(o, &targets, &items, &fabric.snapshot.store);
	int status = engines_tell_problems(&engines, "has not forgotten them", command.data);

	buffer_free(&command);
	free(items.all);
	targets_free(&targets);
	fabric_close(&fabric);
	engines_free(&engines);
	return status ? status : outcome;
}
