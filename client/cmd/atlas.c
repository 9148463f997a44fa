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

static void add_switch(void *atlas, json_t *entry)
{
	struct switch_status sw = json_to_switch(entry);

	need_success(store_set_switch(&((struct atlas *)atlas)->store, &sw));
}

static void add_port(void *atlas, json_t *entry)
{
	struct port_status status;
	struct alias_room room;

	json_to_port_status(entry, &status);
	status.port.aliases = json_get_aliases(entry, &room);
	need_success(ports_set(&((struct atlas *)atlas)->store.ports, &status));
}

static void add_link(void *atlas, json_t *entry)
{
	struct store *store = &((struct atlas *)atlas)->store;
	struct link_status link = json_to_link(store, entry);

	need_success(store_set_link(store, &link));
}

static void note_listed(struct atlas *a, uint64_t guid, size_t engine)
{
	uint64_t *bits = map_get(&a->listed_by, guid);

	if (!bits) {
		bits = need(calloc(1, sizeof(*bits)));
		need_success(map_put(&a->listed_by, guid, bits));
	}
	*bits |= engine < ENGINES_MAX ? UINT64_C(1) << engine : 0;
}

static void note_entry(void *atlas, const json_t *entry, size_t server)
{
	uint64_t guid = json_get_guid(entry, json_object_get(entry, "guid") ? "guid" : "node_guid");

	if (guid)
		note_listed(atlas, guid, server);
}

static void load(struct atlas *a, const char *name, const char *query,
		 void (*add)(void *atlas, json_t *entry))
{
	size_t items = 0;

	for (const char *comma = query; (comma = strchr(comma, ',')); comma++)
		items++;
	present_each(&a->reached, name,
		     strlen(query) < QUERY_MAX && items < FILTER_ITEMS_MAX ? query : "", add,
		     note_entry, a);
}

void atlas_load_ports(struct atlas *a, const char *query)
{
	load(a, "ports", query, add_port);
}

void atlas_load_links(struct atlas *a, const char *query)
{
	load(a, "links", query, add_link);
}

static void add_saved(struct atlas *a, const struct inventory *saved, uint64_t sm)
{
	if (a->engines.count == ENGINES_MAX)
		die(EXIT_USAGE, "%s has the journals of over %d engines", a->state_dir,
		    ENGINES_MAX);
	need_success(store_load(&a->store, saved));
	for (size_t i = 0; i < saved->port_count; i++)
		note_listed(a, saved->ports[i].port.guid, a->engines.count);
	for (size_t i = 0; i < saved->switch_count; i++)
		note_listed(a, saved->switches[i].port.node_guid, a->engines.count);
	a->engines.sms[a->engines.count++] = sm;
}

static int compare_last_runs(const void *x, const void *y)
{
	const struct source *a = x, *b = y;

	return compare_numbers((uint64_t)a->ran_until, (uint64_t)b->ran_until);
}

/* The engine that ran last has the last word. */
static bool load_saved(struct atlas *a, const struct options *o)
{
	struct sources journals = { 0 };

	find_state_dir(o, a->state_dir);
	sources_from_journals(&journals, a->state_dir, 0);
	if (journals.count)
		qsort(journals.all, journals.count, sizeof(*journals.all), compare_last_runs);
	for (struct source *s = journals.all; s < journals.all + journals.count; s++) {
		struct inventory *saved = state_read(s->folder, STATE_FILE);

		if (saved)
			add_saved(a, saved, s->sm);
		inventory_free(saved);
	}
	sources_free(&journals);
	return a->engines.count;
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
	for (; a->engines.count < MIN(a->reached.count, ENGINES_MAX); a->engines.count++)
		a->engines.sms[a->engines.count] =
			json_get_guid(a->reached.all[a->engines.count].status, "sm");
	load(a, "switches", "", add_switch);
	return true;
}

void atlas_need_servers(struct atlas *a, const struct options *o)
{
	if (!atlas_open(a, o, FROM_SERVERS))
		die_unreachable(a->reached.errors.data);
}

struct sm_set atlas_engines_of(const struct atlas *a, uint64_t guid, const struct sm_set *all)
{
	const uint64_t *bits = map_get(&a->listed_by, guid);
	struct sm_set found = { 0 };

	for (size_t i = 0; bits && i < a->engines.count; i++) {
		if (*bits >> i & 1)
			sm_set_add(&found, a->engines.sms[i]);
	}
	return found.count ? found : *all;
}

static void load_ports_of_engines(struct atlas *a, const struct sm_set *all)
{
	struct buffer query = { 0 };
	char guid[GUID_TEXT_LEN];

	for (size_t i = 0; i < all->count; i++)
		buffer_printf(&query, "%s%s", i ? "," : "guid=", guid_format(guid, all->sms[i]));
	if (all->count > 1)
		atlas_load_ports(a, need(query.data));
	buffer_free(&query);
}

static bool join_if_they_meet(struct sm_set *into, const struct sm_set *other)
{
	bool meet = sm_sets_meet(into, other);

	for (size_t i = 0; meet && i < other->count; i++)
		sm_set_add(into, other->sms[i]);
	return meet;
}

/* Two engines are of one subnet if either lists the other's port. */
size_t atlas_subnets(struct atlas *a, const struct sm_set *all, struct sm_set subnets[ENGINES_MAX])
{
	size_t count = 0;

	load_ports_of_engines(a, all);
	for (size_t i = 0; i < all->count; i++) {
		struct sm_set subnet = atlas_engines_of(a, all->sms[i], all);

		sm_set_add(&subnet, all->sms[i]);
		for (size_t k = count; k--;) {
			if (join_if_they_meet(&subnet, &subnets[k]))
				subnets[k] = subnets[--count];
		}
		subnets[count++] = subnet;
	}
	return count;
}

void atlas_close(struct atlas *a)
{
	map_free(&a->listed_by, free);
	reached_free(&a->reached);
	store_free(&a->store);
}
