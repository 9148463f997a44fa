/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/ask/targets.h"
#include "common/model/address/place.h"
#include "common/util/array.h"
#include "common/util/hostlist.h"
#include "common/util/hostlist_fold.h"
#include "common/util/json.h"
#include "common/util/need.h"
#include "common/util/query.h"
#include "common/util/text.h"

#define SWITCH_LABEL "switch:"

static bool switch_has_name(const struct port *sw, const char *text)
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

static void add_switches_named(struct named_target *n, const struct store *store, const char *text)
{
	foreach_stored_switch(sw, store) {
		if (switch_has_name(&sw->port, text))
			*(uint64_t *)need(ARRAY_APPEND(n->switches, n->switch_count)) =
				sw->port.node_guid;
	}
}

static void find_switches(struct named_target *n, const struct store *store)
{
	bool has_label = !strncasecmp(n->text, SWITCH_LABEL, strlen(SWITCH_LABEL));
	char *copy = need(strdup(n->text + (has_label ? strlen(SWITCH_LABEL) : 0)));

	add_switches_named(n, store, copy);
	/* "lid:9" and a GID end in the same way as a cable. */
	if (!n->switch_count && !n->meanings.count && (n->num = place_cut_port(copy)))
		add_switches_named(n, store, copy);
	free(copy);
}

void targets_find_switches(struct targets *t, const struct snapshot *snapshot)
{
	for (struct named_target *n = t->all; n < t->all + t->count; n++) {
		free(n->switches);
		n->switches = NULL;
		n->switch_count = 0;
		find_switches(n, &snapshot->store);
	}
}

bool is_switch_or_cable(const struct snapshot *snapshot, const char *text)
{
	struct named_target n = { .text = (char *)text };

	find_switches(&n, &snapshot->store);
	free(n.switches);
	return n.switch_count > 0;
}

struct target_adder {
	struct targets *targets;
	const struct store *store;
	bool is_optional;
};

static const char *add_name(void *arg, const char *text)
{
	struct target_adder *a = arg;

	if (a->targets->count == HOSTLIST_MAX)
		return "makes more than 16,384 targets";
	uint64_t key = text_hash(text, strlen(text));

	if (map_get(&a->targets->seen, key))
		return NULL;
	need_success(map_put(&a->targets->seen, key, a->targets));
	struct named_target *n = need(ARRAY_APPEND(a->targets->all, a->targets->count));

	n->text = need(strdup(text));
	n->is_optional = a->is_optional;
	meanings_find(&n->meanings, text);
	find_switches(n, a->store);
	return NULL;
}

void targets_add(struct targets *t, const struct snapshot *snapshot, const char *text,
		 bool is_optional)
{
	struct target_adder adding = { t, &snapshot->store, is_optional };
	char *copy = need(strdup(text)), *rest = text_trim(copy);
	bool is_one = is_switch_or_cable(snapshot, rest);

	if (is_one)
		add_name(&adding, rest);
	for (const char *item; !is_one && (item = text_item(&rest));) {
		const char *problem = is_hostlist(item) ? hostlist_expand(item, add_name, &adding) :
							  add_name(&adding, item);

		if (problem && !is_optional && !t->problem.len)
			buffer_printf(&t->problem, "\"%s\" %s", item, problem);
	}
	free(copy);
}

static void add_item(struct buffer *items, const char *item)
{
	bool is_first = !items->len || items->data[items->len - 1] == '=';

	buffer_printf(items, "%s%s", is_first ? "" : ",", item);
}

static void load_ports(const struct targets *t, struct snapshot *snapshot)
{
	struct buffer items = { 0 }, query = { 0 };

	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; i < n->meanings.count; i++)
			add_item(&items, n->meanings.all[i].text);
	}
	if (items.len) {
		query_add(&query, "peer", items.data);
		snapshot_load_ports(snapshot, need(query.data));
	}
	buffer_free(&items);
	buffer_free(&query);
}

static void choose_meaning(struct named_target *n, const struct store *store)
{
	n->port = NULL;
	for (size_t i = 0; !n->port && i < n->meanings.count; i++) {
		if (ports_next_with_key(&store->ports, n->meanings.all[i].target.key,
					&(const struct index_entry *){ NULL }))
			n->port = &n->meanings.all[i];
	}
	n->is_known = n->port || n->switch_count;
	if (!n->is_known && n->meanings.count)
		n->port = n->meanings.all;
}

static void named_free(struct named_target *n)
{
	free(n->text);
	free(n->switches);
}

bool named_may_exist(const struct named_target *n)
{
	uint64_t keys[2];

	return n->meanings.count || n->meanings.is_roce || n->switch_count ||
	       (!strchr(n->text, ' ') && place_parse(n->text, keys));
}

void targets_find(struct targets *t, struct snapshot *snapshot)
{
	size_t kept = 0;

	for (struct named_target *n = t->all; n < t->all + t->count; n++) {
		if (!named_may_exist(n) && !n->is_optional && !t->problem.len)
			buffer_printf(
				&t->problem,
				"\"%s\" is not a host name, LID, GID, GUID, switch or cable%s",
				n->text,
				strpbrk(n->text, "*?") ? "; for a pattern use --host" : "");
		if (n->meanings.is_address)
			meanings_resolve(&n->meanings, n->text);
	}
	load_ports(t, snapshot);
	for (size_t i = 0; i < t->count; i++) {
		struct named_target *n = &t->all[kept++];

		*n = t->all[i];
		choose_meaning(n, &snapshot->store);
		if (n->is_optional && !n->is_known)
			named_free(&t->all[--kept]);
	}
	t->count = kept;
}

void targets_prefer_cables(struct targets *t, const struct snapshot *snapshot)
{
	struct map with_cable = { 0 };
	size_t kept = 0;

	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; n->num && i < n->switch_count; i++)
			need_success(map_put(&with_cable, n->switches[i], t));
	}
	for (struct named_target *n = t->all; n < t->all + t->count; n++) {
		bool has_cable = false;

		for (size_t i = 0; !n->num && i < n->switch_count; i++)
			has_cable |= map_get(&with_cable, n->switches[i]) != NULL;
		if (has_cable) {
			named_free(n);
			continue;
		}
		/* @port points into the struct itself, so it is set again after the move. */
		t->all[kept] = *n;
		choose_meaning(&t->all[kept++], &snapshot->store);
	}
	t->count = kept;
	map_free(&with_cable, NULL);
}

void named_write_switches(const struct named_target *n, unsigned int num, struct buffer *items)
{
	char guid[GUID_TEXT_LEN], item[64];

	for (size_t i = 0; i < n->switch_count; i++) {
		guid_format(guid, n->switches[i]);
		if (num)
			snprintf(item, sizeof(item), "%s:%u", guid, num);
		else
			snprintf(item, sizeof(item), SWITCH_LABEL "%s", guid);
		add_item(items, item);
	}
}

static void write_items(const struct targets *t, bool is_wide, struct buffer *items)
{
	uint64_t keys[2];

	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		if (n->port)
			add_item(items, n->port->text);
		else if (!n->switch_count && !n->meanings.is_roce && place_parse(n->text, keys))
			add_item(items, n->text);
		named_write_switches(n, is_wide ? PLACE_ALL : n->num, items);
	}
}

void targets_write(const struct targets *t, struct buffer *items)
{
	write_items(t, false, items);
}

void targets_write_wide(const struct targets *t, struct buffer *items)
{
	write_items(t, true, items);
}

void targets_free(struct targets *t)
{
	for (size_t i = 0; i < t->count; i++)
		named_free(&t->all[i]);
	free(t->all);
	map_free(&t->seen, NULL);
	buffer_free(&t->problem);
	*t = (struct targets){ 0 };
}

bool targets_have_switch(const struct targets *t)
{
	for (size_t i = 0; i < t->count; i++) {
		if (t->all[i].switch_count || !t->all[i].meanings.count)
			return true;
	}
	return false;
}

bool targets_have_place(const struct targets *t, uint64_t node_guid, unsigned int num)
{
	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		for (size_t i = 0; i < n->switch_count; i++) {
			if (n->switches[i] == node_guid && (!n->num || n->num == num))
				return true;
		}
	}
	return false;
}

size_t targets_count_unknown(const struct targets *t)
{
	size_t unknown = 0;

	for (size_t i = 0; i < t->count; i++)
		unknown += !t->all[i].is_known;
	return unknown;
}

static void add_sentence(json_t *list, struct buffer *text)
{
	need_success(json_array_append_new(list, json_pack("{so}", "text", json_take_text(text))));
}

json_t *targets_list_unknown(const struct targets *t, const char *tense)
{
	json_t *list = need(json_array());
	struct buffer text = { 0 };
	char **names = NULL;
	size_t count = 0;

	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		if (n->is_known)
			continue;
		if (n->meanings.is_roce)
			buffer_printf(
				&text,
				"%s is no InfiniBand GID but a RoCE one, and RoCE is out of scope",
				n->text);
		else if (n->meanings.is_address && !strchr(n->text, ':') && n->meanings.count == 1)
			buffer_printf(
				&text,
				"the resolver has no name for %s, so its host cannot be found",
				n->text);
		else
			*(char **)need(ARRAY_APPEND(names, count)) = n->text;
		if (text.len)
			add_sentence(list, &text);
	}
	if (count) {
		buffer_printf(&text, "no port %s known as ", tense);
		hostlist_fold(&text, names, count);
		buffer_printf(
			&text,
			", nor any switch; 'ibherald ports' and 'ibherald switches' list them");
		add_sentence(list, &text);
		json_t *each = need(json_array());

		for (size_t i = 0; i < count; i++)
			json_array_append_new(each, json_string(names[i]));
		json_object_set_new(json_array_get(list, json_array_size(list) - 1), "names", each);
	}
	free(names);
	return list;
}
