/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/atlas.h"
#include "client/cmd/die.h"
#include "client/cmd/present.h"
#include "client/cmd/source.h"
#include "common/config/load.h"
#include "common/journal/state.h"
#include "common/model/json.h"
#include "common/util/text.h"

/* A longer query does not fit in a request, and then everything is asked for. */
#define QUERY_MAX (48 * KIB)

void find_state_dir(const struct options *o, char where[PATH_MAX])
{
	if (o->state_dir) {
		text_copy(where, PATH_MAX, o->state_dir);
		return;
	}
	struct config *c =
		need(config_load(o->conf_file ? o->conf_file : DEFAULT_CONF_FILE, !o->conf_file));

	/* Another line may be wrong, or name a secret that this user cannot read. */
	if (!c->state_dir)
		die(EXIT_UNREACHABLE, "%s; name the journal with --state-dir DIR",
		    text_trim(c->errors.data));
	text_copy(where, PATH_MAX, c->state_dir);
	config_free(c);
}

static void add_switch(void *store, json_t *entry)
{
	struct switch_status sw = json_to_switch(entry);

	need_success(store_set_switch(store, &sw));
}

static void add_port(void *store, json_t *entry)
{
	struct port_status status;
	struct alias_room room;

	json_to_port_status(entry, &status);
	status.port.aliases = json_get_aliases(entry, &room);
	need_success(ports_set(&((struct store *)store)->ports, &status));
}

static void add_link(void *store, json_t *entry)
{
	struct link_status link = json_to_link(store, entry);

	need_success(store_set_link(store, &link));
}

static void load(struct atlas *a, const char *name, const char *query,
		 void (*add)(void *store, json_t *entry))
{
	size_t items = 0;

	for (const char *comma = query; (comma = strchr(comma, ',')); comma++)
		items++;
	present_each(&a->reached, name,
		     strlen(query) < QUERY_MAX && items < FILTER_ITEMS_MAX ? query : "", add,
		     &a->store);
}

void atlas_load_ports(struct atlas *a, const char *query)
{
	load(a, "ports", query, add_port);
}

void atlas_load_links(struct atlas *a, const char *query)
{
	load(a, "links", query, add_link);
}

static bool load_saved(struct atlas *a, const struct options *o)
{
	struct sources journals = { 0 };
	bool found = false;

	find_state_dir(o, a->state_dir);
	sources_from_journals(&journals, a->state_dir, 0);
	for (size_t i = 0; i < journals.count; i++) {
		struct inventory *saved = state_read(journals.all[i].folder, STATE_FILE);

		if (saved)
			need_success(store_load(&a->store, saved));
		found = found || saved;
		inventory_free(saved);
	}
	sources_free(&journals);
	return found;
}

bool atlas_open(struct atlas *a, const struct options *o, enum atlas_source source)
{
	bool may_read_journal = source != FROM_SERVERS && !server_is_given(o);
	bool prefers_journal = source == FROM_JOURNAL || o->state_dir || o->conf_file;

	*a = (struct atlas){ 0 };
	store_init(&a->store);
	if (!may_read_journal || !prefers_journal)
		reach_servers(o, &a->reached);
	if (!a->reached.count)
		return may_read_journal && load_saved(a, o);
	load(a, "switches", "", add_switch);
	return true;
}

void atlas_need_servers(struct atlas *a, const struct options *o)
{
	if (!atlas_open(a, o, FROM_SERVERS))
		die_unreachable(a->reached.errors.data);
}

void atlas_close(struct atlas *a)
{
	reached_free(&a->reached);
	store_free(&a->store);
}
