/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/die.h"
#include "common/util/fold.h"
#include "client/cmd/targets.h"
#include "common/model/place.h"
#include "common/util/array.h"
#include "common/util/hostlist.h"
#include "common/util/query.h"
#include "common/util/text.h"

#define SWITCH_LABEL "switch:"

static bool switch_goes_by(const struct port *sw, const char *text)
{
	char room[NAME_LEN];
	struct target target;

	if (!strcasecmp(text, switch_short_name(room, sw->name)))
		return true;
	text_copy(room, sizeof(room), sw->name);
	if (!strcasecmp(text, text_trim(room)))
		return true;
	return target_parse(text, &target) && target.kind != TARGET_HOST &&
	       port_has_key(sw, target.key);
}

static void add_switches_named(struct named *n, const struct store *store, const char *text)
{
	foreach_stored_switch(sw, store) {
		if (switch_goes_by(&sw->port, text))
			*(uint64_t *)need(ARRAY_APPEND(n->switches, n->switch_count)) =
				sw->port.node_guid;
	}
}

static void find_switches(struct named *n, const struct store *store)
{
	bool has_label = !strncasecmp(n->text, SWITCH_LABEL, strlen(SWITCH_LABEL));
	char *copy = need(strdup(n->text + (has_label ? strlen(SWITCH_LABEL) : 0)));

	add_switches_named(n, store, copy);
	/* "lid:9" and a GID end in the same way as a cable. */
	if (!n->switch_count && !n->guesses.count && (n->num = place_cut_port(copy)))
		add_switches_named(n, store, copy);
	free(copy);
}

void targets_find_switches(struct targets *t, const struct atlas *atlas)
{
	for (struct named *n = t->all; n < t->all + t->count; n++) {
		free(n->switches);
		n->switches = NULL;
		n->switch_count = 0;
		find_switches(n, &atlas->store);
	}
}

bool is_switch_or_cable(const struct atlas *atlas, const char *text)
{
	struct named n = { .text = (char *)text };

	find_switches(&n, &atlas->store);
	free(n.switches);
	return n.switch_count > 0;
}

struct adding {
	struct targets *targets;
	const struct store *store;
	bool is_optional;
};

static const char *add_name(void *arg, const char *text)
{
	struct adding *a = arg;

	if (a->targets->count == HOSTLIST_MAX)
		return "makes more than 16,384 targets";
	uint64_t key = text_hash(text, strlen(text));

	if (map_get(&a->targets->seen, key))
		return NULL;
	need_success(map_put(&a->targets->seen, key, a->targets));
	struct named *n = need(ARRAY_APPEND(a->targets->all, a->targets->count));

	n->text = need(strdup(text));
	n->is_optional = a->is_optional;
	guesses_make(&n->guesses, text);
	find_switches(n, a->store);
	return NULL;
}

void targets_add(struct targets *t, const struct atlas *atlas, const char *text, bool is_optional)
{
	struct adding adding = { t, &atlas->store, is_optional };
	char *copy = need(strdup(text)), *rest = text_trim(copy);
	bool is_one = is_switch_or_cable(atlas, rest);

	if (is_one)
		add_name(&adding, rest);
	for (const char *item; !is_one && (item = text_item(&rest));) {
		const char *problem = is_hostlist(item) ? hostlist_expand(item, add_name, &adding) :
							  add_name(&adding, item);

		if (problem && !is_optional)
			die(EXIT_USAGE, "\"%s\" %s", item, problem);
	}
	free(copy);
}

static void add_item(struct buffer *items, const char *item)
{
	bool is_first = !items->len || items->data[items->len - 1] == '=';

	buffer_printf(items, "%s%s", is_first ? "" : ",", item);
}

static void load_ports(const struct targets *t, struct atlas *atlas)
{
	struct buffer items = { 0 }, query = { 0 };

	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; i < n->guesses.count; i++)
			add_item(&items, n->guesses.all[i].text);
	}
	if (items.len) {
		query_add(&query, "peer", items.data);
		atlas_load_ports(atlas, need(query.data));
	}
	buffer_free(&items);
	buffer_free(&query);
}

static void choose_guess(struct named *n, const struct store *store)
{
	n->port = NULL;
	for (size_t i = 0; !n->port && i < n->guesses.count; i++) {
		if (ports_next_with_key(&store->ports, n->guesses.all[i].target.key,
					&(const struct index_entry *){ NULL }))
			n->port = &n->guesses.all[i];
	}
	n->is_known = n->port || n->switch_count;
	if (!n->is_known && n->guesses.count)
		n->port = n->guesses.all;
}

static void named_free(struct named *n)
{
	free(n->text);
	free(n->switches);
}

bool named_may_exist(const struct named *n)
{
	uint64_t keys[2];

	return n->guesses.count || n->guesses.is_roce || n->switch_count ||
	       (!strchr(n->text, ' ') && place_parse(n->text, keys));
}

void targets_find(struct targets *t, struct atlas *atlas)
{
	size_t kept = 0;

	for (struct named *n = t->all; n < t->all + t->count; n++) {
		if (!named_may_exist(n) && !n->is_optional)
			die(EXIT_USAGE,
			    "\"%s\" is not a host name, LID, GID, GUID, switch or cable%s", n->text,
			    strpbrk(n->text, "*?") ? "; for a pattern use --host" : "");
		if (n->guesses.is_address)
			guesses_resolve(&n->guesses, n->text);
	}
	load_ports(t, atlas);
	for (size_t i = 0; i < t->count; i++) {
		struct named *n = &t->all[kept++];

		*n = t->all[i];
		choose_guess(n, &atlas->store);
		if (n->is_optional && !n->is_known)
			named_free(&t->all[--kept]);
	}
	t->count = kept;
}

void targets_prefer_cables(struct targets *t, const struct atlas *atlas)
{
	struct map with_cable = { 0 };
	size_t kept = 0;

	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; n->num && i < n->switch_count; i++)
			need_success(map_put(&with_cable, n->switches[i], t));
	}
	for (struct named *n = t->all; n < t->all + t->count; n++) {
		bool has_cable = false;

		for (size_t i = 0; !n->num && i < n->switch_count; i++)
			has_cable |= map_get(&with_cable, n->switches[i]) != NULL;
		if (has_cable) {
			named_free(n);
			continue;
		}
		/* Its guess is a part of it, and moves with it. */
		t->all[kept] = *n;
		choose_guess(&t->all[kept++], &atlas->store);
	}
	t->count = kept;
	map_free(&with_cable, NULL);
}

void named_write_switches(const struct named *n, struct buffer *items)
{
	char guid[GUID_TEXT_LEN], item[64];

	for (size_t i = 0; i < n->switch_count; i++) {
		guid_format(guid, n->switches[i]);
		if (n->num)
			snprintf(item, sizeof(item), "%s:%u", guid, n->num);
		else
			snprintf(item, sizeof(item), SWITCH_LABEL "%s", guid);
		add_item(items, item);
	}
}

void targets_write(const struct targets *t, struct buffer *items)
{
	uint64_t keys[2];

	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		if (n->port)
			add_item(items, n->port->text);
		else if (!n->switch_count && !n->guesses.is_roce && place_parse(n->text, keys))
			add_item(items, n->text);
		named_write_switches(n, items);
	}
}

void targets_free(struct targets *t)
{
	for (size_t i = 0; i < t->count; i++)
		named_free(&t->all[i]);
	free(t->all);
	map_free(&t->seen, NULL);
	*t = (struct targets){ 0 };
}

bool targets_have_switch(const struct targets *t)
{
	for (size_t i = 0; i < t->count; i++) {
		if (t->all[i].switch_count || !t->all[i].guesses.count)
			return true;
	}
	return false;
}

size_t targets_warn(const struct targets *t, const char *tense)
{
	struct buffer list = { 0 };
	char **names = NULL;
	size_t count = 0, unknown = 0;

	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		if (n->is_known)
			continue;
		unknown++;
		if (n->guesses.is_roce)
			warn_user(
				"%s is no InfiniBand GID but a RoCE one, and RoCE is out of scope",
				n->text);
		else if (n->guesses.is_address && !strchr(n->text, ':') && n->guesses.count == 1)
			warn_user("the resolver has no name for %s, so its host cannot be found",
				  n->text);
		else
			*(char **)need(ARRAY_APPEND(names, count)) = n->text;
	}
	hostlist_fold(&list, names, count);
	if (count)
		warn_user(
			"no port %s known as %s, nor any switch; 'ibherald ports' and 'ibherald switches' list them",
			tense, list.data);
	buffer_free(&list);
	free(names);
	return unknown;
}

static void check_filter(struct atlas *atlas, enum filter_field field, const char *list)
{
	char *copy = need(strdup(list)), *rest = copy;
	struct buffer query = { 0 };

	query_add(&query, filter_names[field], list);
	atlas_load_ports(atlas, need(query.data));
	for (const char *item; (item = text_item(&rest));) {
		if (!store_has_match(&atlas->store, field, item))
			warn_user("--%s %s matches nothing that is known now", filter_names[field],
				  item);
	}
	buffer_free(&query);
	free(copy);
}

void targets_of_command(struct targets *t, struct options *o, struct atlas *atlas, bool can_check)
{
	for (int field = 0; can_check && field < FILTER_FIELDS; field++) {
		if (field != FILTER_TYPE && o->lists[field].len)
			check_filter(atlas, field, o->lists[field].data);
	}
	for (int i = 0; i < o->argument_count; i++)
		targets_add(t, atlas, o->arguments[i], false);
	targets_find(t, atlas);
	if (can_check)
		targets_warn(t, "is");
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
static bool add_saved_state(struct atlas *atlas, const char *path)
{
	struct atlas saved;
	bool has_state = atlas_open(&saved, &(struct options){ .state_dir = path }, FROM_JOURNAL);
	struct inventory *all = need(store_inventory(&saved.store));

	need_success(store_load(&atlas->store, all));
	inventory_free(all);
	atlas_close(&saved);
	return has_state;
}

void targets_for_engines(struct targets *t, struct atlas *atlas, const struct options *o,
			 const struct engines *engines)
{
	bool has_state = false, is_any_here = false;

	*atlas = (struct atlas){ 0 };
	store_init(&atlas->store);
	for (const struct engine *e = engines->all; e < engines->all + engines->count; e++) {
		is_any_here |= e->folder >= 0;
		has_state |= e->folder >= 0 && add_saved_state(atlas, e->path);
	}
	if (!is_any_here)
		die(EXIT_UNREACHABLE,
		    "no engine of %s is running on this host, so nothing was changed; run this on the host of each",
		    o->server ? o->server : "$IBHERALD_SERVER");
	if (!has_state)
		die(EXIT_UNREACHABLE, "the fabric has not been seen yet; see 'ibherald status'");
	for (int i = 0; i < o->argument_count; i++)
		targets_add(t, atlas, o->arguments[i], false);
	targets_find(t, atlas);
	if (targets_warn(t, "is") == t->count)
		die(EXIT_NO, "nothing was changed");
}
