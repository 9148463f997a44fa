/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/topology/cabling.h"
#include "common/model/address/place.h"
#include "common/model/json.h"
#include "common/util/array.h"
#include "common/util/need.h"
#include "common/util/text.h"

bool switch_set_has(const struct switch_set *set, size_t index)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->all[i] == index)
			return true;
	}
	return false;
}

/* Returns false if the set has it already. */
static bool switch_set_add(struct switch_set *set, size_t index)
{
	if (switch_set_has(set, index))
		return false;
	size_t *place = need(ARRAY_APPEND(set->all, set->count));

	for (; place > set->all && place[-1] > index; place--)
		place[0] = place[-1];
	*place = index;
	return true;
}

/* Keeps the letters and digits of a description, with one dash for whatever is between them. */
static void write_plain_name(char out[PLAIN_NAME_LEN], const char *description)
{
	char room[NAME_LEN];
	size_t len = 0;

	for (const char *c = switch_short_name(room, description); *c && len < PLAIN_NAME_LEN - 1;
	     c++) {
		if (isascii(*c) && isalnum((unsigned char)*c))
			out[len++] = *c;
		else if (len && out[len - 1] != '-')
			out[len++] = '-';
	}
	len -= len && out[len - 1] == '-';
	out[len] = '\0';
	if (!len)
		text_copy(out, PLAIN_NAME_LEN, "switch");
}

static int compare_switches(const void *x, const void *y)
{
	const struct cabled_switch *a = x, *b = y;

	return strverscmp(a->name, b->name) ?: compare_numbers(a->guid, b->guid);
}

static void add_guids_to_shared_names(struct host_cabling *c)
{
	for (size_t first = 0, end; first < c->switch_count; first = end) {
		end = first + 1;
		while (end < c->switch_count &&
		       !strcmp(c->switches[first].name, c->switches[end].name))
			end++;
		for (size_t i = first; end - first > 1 && i < end; i++) {
			struct cabled_switch *sw = &c->switches[i];

			text_format(sw->name + strlen(sw->name), GUID_TEXT_LEN, "-%016" PRIx64,
				    sw->guid);
		}
	}
}

static void read_switches(struct host_cabling *c, const struct store *store, struct map *by_guid)
{
	foreach_stored_switch(stored, store) {
		struct cabled_switch *sw = need(ARRAY_APPEND(c->switches, c->switch_count));

		*sw = (struct cabled_switch){ .guid = stored->port.node_guid };
		write_plain_name(sw->name, stored->port.name);
	}
	if (c->switch_count)
		qsort(c->switches, c->switch_count, sizeof(*c->switches), compare_switches);
	add_guids_to_shared_names(c);
	for (size_t i = 0; i < c->switch_count; i++)
		need_success(map_put(by_guid, c->switches[i].guid, &c->switches[i]));
}

static void read_trunks(struct host_cabling *c, const struct store *store,
			const struct map *by_guid)
{
	foreach_stored_link(link, store) {
		struct cabled_switch *ends[2];

		for (int i = 0; i < 2; i++) {
			const struct switch_status *sw = store_switch(store, link->end[i].guid);

			ends[i] = sw ? map_get(by_guid, sw->port.node_guid) : NULL;
		}
		for (int i = 0; ends[0] && ends[1] && i < 2; i++)
			switch_set_add(&ends[i]->neighbours, (size_t)(ends[!i] - c->switches));
	}
}

static int compare_ports(const void *x, const void *y)
{
	struct port a = port_from(&(*(struct port_record *const *)x)->port);
	struct port b = port_from(&(*(struct port_record *const *)y)->port);

	return strcasecmp(a.host, b.host) ?: compare_numbers(a.guid, b.guid);
}

static void read_hosts(struct host_cabling *c, const struct store *store, const struct map *by_guid)
{
	struct cabled_host *host = NULL;
	struct port_list ports;

	need_success(ports_select(&store->ports, &(struct filter){ 0 }, PORTS_ALL, &ports));
	if (ports.count)
		qsort(ports.records, ports.count, sizeof(void *), compare_ports);
	for (size_t i = 0; i < ports.count; i++) {
		struct cabled_switch *leaf = map_get(by_guid, ports.records[i]->peer_node_guid);
		struct port port = port_from(&ports.records[i]->port);

		if (!leaf || !*port.host)
			continue;
		if (!host || strcasecmp(port.host, json_get_text(host->entry, "name")) != 0) {
			host = need(ARRAY_APPEND(c->hosts, c->host_count));
			*host = (struct cabled_host){
				.entry = need(json_pack("{ss s[]}", "name", port.host, "ports"))
			};
		}
		need_success(json_array_append_new(json_object_get(host->entry, "ports"),
						   json_guid(port.guid)));
		leaf->host_count += switch_set_add(&host->leaves, (size_t)(leaf - c->switches));
	}
	port_list_free(&ports);
}

void host_cabling_read(struct host_cabling *c, const struct store *store)
{
	struct map by_guid = { 0 };

	*c = (struct host_cabling){ 0 };
	read_switches(c, store, &by_guid);
	read_trunks(c, store, &by_guid);
	read_hosts(c, store, &by_guid);
	map_free(&by_guid, NULL);
}

void host_cabling_free(struct host_cabling *c)
{
	for (size_t i = 0; i < c->switch_count; i++)
		free(c->switches[i].neighbours.all);
	for (size_t i = 0; i < c->host_count; i++) {
		free(c->hosts[i].leaves.all);
		json_decref(c->hosts[i].entry);
	}
	free(c->switches);
	free(c->hosts);
}
