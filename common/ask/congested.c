/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/congested.h"
#include "common/model/address/place.h"
#include "common/model/json.h"
#include "common/model/store/host.h"
#include "common/routes/stalls.h"
#include "common/util/hostlist_fold.h"
#include "common/util/need.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

#define TREES_TOLD 20
#define NAMES_LEN 200
#define PLACE_LEN (NAME_LEN + 16)

/* A switch by its short name, or an adapter. With a @num it is that port, after @separator. */
static const char *name_node(char out[PLACE_LEN], const struct store *store, uint64_t guid,
			     const char *separator, int num)
{
	const struct switch_status *sw = store_switch(store, guid);
	const struct port_record *p = ports_find(&store->ports, guid);
	char name[NAME_LEN];

	if (sw)
		switch_short_name(name, sw->port.name);
	else if (p)
		text_copy(name, sizeof(name), p->port.name);
	else
		guid_format(name, guid);
	text_copy(out, PLACE_LEN, text_trim(name));
	if (num)
		text_format(out + strlen(out), PLACE_LEN - strlen(out), "%s%d", separator, num);
	return out;
}

static const char *name_channel(char out[PLACE_LEN], const struct store *store,
				const json_t *channel, const char *separator)
{
	return name_node(out, store, json_get_guid(channel, "guid"), separator,
			 (int)json_get_number(channel, "num"));
}

/* The hosts at a root are the one to which it leads, or else those that wait behind it. */
static json_t *ports_at_root(const struct store *store, const json_t *tree)
{
	const json_t *far = json_object_get(tree, "far");
	bool leads_to_host = far && !store_switch(store, json_get_guid(tree, "far"));

	return need(leads_to_host ? json_pack("[O]", far) :
				    json_incref(json_object_get(tree, "senders")));
}

/* Adds "hosts" and "among" to @entry. */
static void add_hosts(json_t *entry, struct analysis *a, const json_t *guids)
{
	json_t *hosts = need(json_array()), *seen = need(json_object()), *item;
	struct buffer query = { 0 };
	size_t i, own = 0;
	char name[NAME_LEN];
	uint64_t guid;

	json_array_foreach(guids, i, item)
		buffer_printf(&query, "%s%s", i ? "," : "guid=", json_string_value(item) ?: "");
	if (query.len)
		snapshot_load_ports(a->snapshot, query.data);
	json_array_foreach(guids, i, item) {
		const struct port_record *p = guid_parse(json_string_value(item) ?: "", &guid) ?
						      ports_find(&a->snapshot->store.ports, guid) :
						      NULL;
		struct port port = p ? port_from(&p->port) : (struct port){ 0 };

		own += map_get(&a->keys.ports, port.guid) ||
		       map_get(&a->keys.other_ports, port.guid);
		if (!p || json_object_get(seen, host_name(name, &port)))
			continue;
		json_object_set(seen, name, json_true());
		json_array_append_new(hosts, json_string(name));
	}
	need_success(
		json_merge(entry, json_pack("{so so}", "hosts", hosts, "among",
					    json_array_size(guids) ?
						    json_boolean(own == json_array_size(guids)) :
						    json_null())));
	json_decref(seen);
	buffer_free(&query);
}

static void describe_hosts(struct buffer *text, const json_t *entry, bool leads_to_host)
{
	const json_t *hosts = json_object_get(entry, "hosts");
	char **names = need(calloc(json_array_size(hosts) + 1, sizeof(*names)));
	struct buffer folded = { 0 };

	for (size_t i = 0; i < json_array_size(hosts); i++)
		names[i] = (char *)json_string_value(json_array_get(hosts, i));
	hostlist_fold(&folded, names, json_array_size(hosts));
	if (json_get_flag(entry, "among"))
		buffer_printf(text, "; the root is among these hosts");
	else if (leads_to_host)
		buffer_printf(text, "; the root is elsewhere");
	else if (folded.len)
		buffer_printf(text, "; the root is elsewhere, in the traffic of %.*s%s", NAMES_LEN,
			      folded.data, folded.len > NAMES_LEN ? "..." : "");
	buffer_free(&folded);
	free(names);
}

static void describe_tree(struct buffer *text, const struct analysis *a, const json_t *tree)
{
	char when[LOCAL_TIME_LEN], lasted[DURATION_TEXT_LEN], port[PLACE_LEN], far[PLACE_LEN];
	const struct store *store = &a->snapshot->store;
	int64_t from = json_get_time(tree, "from"), until = json_get_time(tree, "until");
	double waiting = json_number_value(json_object_get(tree, "waiting"));
	int64_t began_by = json_get_time(tree, "began_by"),
		spells = json_get_number(tree, "spells");

	/* The counters do not say when within an interval they rose. */
	if (!a->question.is_now && question_span(&a->question).until < began_by)
		buffer_printf(text, "perhaps only afterwards, by %s, ",
			      local_time(when, began_by, false));
	else if (spells > 1 && until)
		buffer_printf(text, "%lld times in the %s from %s, ", (long long)spells,
			      duration_format(lasted, until - from), local_time(when, from, false));
	else if (until)
		buffer_printf(text, "at %s, for %s, ", local_time(when, from, false),
			      duration_format(lasted, until - from));
	else
		buffer_printf(text, "%ssince %s, ", spells > 1 ? "on and off " : "",
			      local_time(when, from, false));
	root_describe(text, json_get_word(tree, "reason", reason_names, REASONS),
		      json_get_flag(tree, "sure"), until,
		      name_channel(port, store, json_object_get(tree, "root"), " port "),
		      name_node(far, store, json_get_guid(tree, "far"), "", 0));
	if (waiting > 0)
		buffer_printf(text, "; on their way a link waited up to %.0f%% of the time",
			      100 * waiting);
	if (json_get_number(tree, "discards"))
		buffer_printf(text, ", and %lld packets were lost",
			      (long long)json_get_number(tree, "discards"));
}

static json_t *entry_of(struct analysis *a, const json_t *tree)
{
	const struct store *store = &a->snapshot->store;
	json_t *entry = need(json_copy((json_t *)tree)), *guids = ports_at_root(store, tree);
	struct buffer text = { 0 };
	char place[PLACE_LEN];

	add_hosts(entry, a, guids);
	describe_tree(&text, a, tree);
	describe_hosts(&text, entry, !store_switch(store, json_get_guid(tree, "far")));
	json_object_del(entry, "senders");
	json_object_del(entry, "cables");
	need_success(json_merge(
		entry, json_pack("{ss ss ss so}", "severity", "note", "sign", "note", "place",
				 name_channel(place, store, json_object_get(tree, "root"), ":"),
				 "text", json_take_text(&text))));
	json_decref(guids);
	return entry;
}

/* A finding whose tree is listed gives that its own fields, but for the time and the sentence. */
static bool join_finding(json_t *list, const json_t *finding)
{
	json_t *entry;
	size_t i;

	json_array_foreach(list, i, entry) {
		if (strcmp(json_get_text(entry, "place"), json_get_text(finding, "place")) != 0)
			continue;
		json_object_del(entry, "severity");
		json_object_del(entry, "sign");
		json_object_update_missing(entry, (json_t *)finding);
		return true;
	}
	return false;
}

/* The finding of a host's cable has the host as its port. */
static void add_host_of_finding(json_t *finding)
{
	const char *host = json_get_text(json_object_get(finding, "port"), "host");

	json_object_set_new(finding, "hosts", *host ? json_pack("[s]", host) : json_array());
}

static bool is_target(const struct analysis *a, const json_t *end)
{
	const struct switch_status *sw =
		store_switch(&a->snapshot->store, json_get_guid(end, "guid"));

	return sw && (map_get(&a->keys.switches, sw->port.node_guid) ||
		      map_get(&a->keys.cables, end_key(sw->port.node_guid,
						       (unsigned int)json_get_number(end, "num"))));
}

/* Whether a switch or a cable that is asked about is part of @tree. */
static bool has_target(const struct analysis *a, const json_t *tree)
{
	json_t *cable;
	size_t i;

	json_array_foreach(json_object_get(tree, "cables"), i, cable) {
		if (is_target(a, cable) || is_target(a, json_object_get(cable, "far")))
			return true;
	}
	return false;
}

json_t *congested_list(struct analysis *a, json_t *findings)
{
	json_t *trees = target_routes_congestion(&a->keys.routes, a->snapshot),
	       *list = need(json_array()), *item;
	size_t i;

	json_array_foreach(trees, i, item) {
		if (json_array_size(list) < TREES_TOLD && (a->port_count || has_target(a, item)))
			json_array_append_new(list, entry_of(a, item));
	}
	json_array_foreach(findings, i, item) {
		if (join_finding(list, item))
			continue;
		add_host_of_finding(item);
		json_array_append(list, item);
	}
	json_decref(trees);
	json_decref(findings);
	return list;
}

void congested_name_stuck(struct buffer *text, const struct analysis *a)
{
	char name[PLACE_LEN];
	json_t *channel;
	size_t i;

	json_array_foreach(json_object_get(target_routes_traffic(&a->keys.routes), "stuck"), i,
			   channel)
		buffer_printf(text, "%s%s", i ? ", " : "",
			      name_channel(name, &a->snapshot->store, channel, ":"));
}
