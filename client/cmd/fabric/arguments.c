/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/fabric/arguments.h"
#include "common/ask/rails.h"
#include "common/util/query.h"
#include "common/util/text.h"

void warn_of_each(const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		warn_user("%s", json_get_text(json_array_get(list, i), "text"));
}

static void add_rail_of(struct targets *t, const struct snapshot *snapshot,
			const struct named_target *host, const struct rail *rail)
{
	const struct index_entry *place = NULL;
	const struct port_record *p;
	char guid[GUID_TEXT_LEN];
	bool is_found = false;

	while (host->port &&
	       (p = ports_next_with_key(&snapshot->store.ports, host->port->target.key, &place))) {
		struct port port = port_from(&p->port);
		size_t added = t->count;

		if (!rail_has_port(rail, &port))
			continue;
		is_found = true;
		targets_add(t, snapshot, guid_format(guid, port.guid), false);
		if (t->count > added) {
			free(t->all[added].text);
			t->all[added].text = need(strdup(text_trim(port.name)));
			t->all[added].is_rail = true;
		}
	}
	if (!is_found)
		die(EXIT_NO, "no port is known as %s %s; give its GUID, or its host alone",
		    host->text, rail->device);
}

static void add_argument(struct targets *t, struct snapshot *snapshot, const char *argument)
{
	char *names = need(strdup(argument));
	struct targets hosts = { 0 };
	struct rail rail;

	if (!is_switch_or_cable(snapshot, argument) && rail_cut(names, &rail) && *names) {
		targets_add(&hosts, snapshot, names, false);
		targets_find(&hosts, snapshot);
	} else {
		targets_add(t, snapshot, argument, false);
	}
	if (hosts.problem.len)
		die(EXIT_USAGE, "%s", hosts.problem.data);
	for (size_t i = 0; i < hosts.count; i++)
		add_rail_of(t, snapshot, &hosts.all[i], &rail);
	targets_free(&hosts);
	free(names);
}

static void find_arguments(struct targets *t, const struct options *o, struct snapshot *snapshot,
			   bool can_check)
{
	for (int i = 0; i < o->argument_count; i++)
		add_argument(t, snapshot, o->arguments[i]);
	targets_find(t, snapshot);
	if (t->problem.len)
		die(EXIT_USAGE, "%s", t->problem.data);
	json_t *unknown = can_check ? targets_list_unknown(t, "is") : NULL;

	warn_of_each(unknown);
	json_decref(unknown);
}

static void check_filter(struct snapshot *snapshot, enum filter_field field, const char *list)
{
	char *copy = need(strdup(list)), *rest = copy;
	struct buffer query = { 0 };

	query_add(&query, filter_names[field], list);
	snapshot_load_ports(snapshot, need(query.data));
	for (const char *item; (item = text_item(&rest));) {
		if (!store_has_match(&snapshot->store, field, item))
			warn_user("--%s %s matches nothing that is known now", filter_names[field],
				  item);
	}
	buffer_free(&query);
	free(copy);
}

void targets_of_command(struct targets *t, struct options *o, struct snapshot *snapshot,
			bool can_check)
{
	for (int field = 0; can_check && field < FILTER_FIELDS; field++) {
		if (field != FILTER_TYPE && o->lists[field].len)
			check_filter(snapshot, field, o->lists[field].data);
	}
	find_arguments(t, o, snapshot, can_check);
}

void targets_to_filter(struct targets *t, struct options *o)
{
	struct buffer items = { 0 };

	targets_write(t, &items);
	if (t->count && !items.len)
		die(EXIT_NO, "none of that is on an InfiniBand fabric");
	if (items.len)
		options_add_filter(o, FILTER_PEER, items.data);
	buffer_free(&items);
	targets_free(t);
}

/* Engines may watch different subnets, so the saved state of each is taken. */
static bool add_saved_state(struct snapshot *snapshot, const char *path)
{
	struct fabric saved;
	bool has_state = fabric_open(&saved, &(struct options){ .state_dir = path }, FROM_JOURNAL);
	struct inventory *all = need(store_inventory(&saved.snapshot.store));

	need_success(store_load(&snapshot->store, all));
	inventory_free(all);
	fabric_close(&saved);
	return has_state;
}

void targets_for_engines(struct targets *t, struct fabric *fabric, const struct options *o,
			 const struct engines *engines)
{
	bool has_state = false, is_any_here = false;

	fabric_init(fabric);
	for (const struct engine *e = engines->all; e < engines->all + engines->count; e++) {
		is_any_here |= e->folder >= 0;
		has_state |= e->folder >= 0 && add_saved_state(&fabric->snapshot, e->path);
	}
	if (!is_any_here)
		die(EXIT_UNREACHABLE,
		    "no engine of %s is running on this host, so nothing was changed; run this on the host of each",
		    o->server ? o->server : "$IBHERALD_SERVER");
	if (!has_state)
		die(EXIT_UNREACHABLE, "the fabric has not been seen yet; see 'ibherald status'");
	find_arguments(t, o, &fabric->snapshot, true);
	if (targets_count_unknown(t) == t->count)
		die(EXIT_NO, "nothing was changed");
}
