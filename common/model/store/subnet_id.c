/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/store/subnet_id.h"
#include "common/model/json.h"

/*
 * Keeps the GUIDs with the lowest hashes, so that two servers choose the same ones, spread over the
 * whole fabric.
 */
static void keep_if_lowest(struct subnet_id *id, uint64_t guid)
{
	size_t at = id->count;

	if (id->count < SUBNET_ID_MAX)
		id->count++;
	for (; at && hash_mix(id->guids[at - 1]) > hash_mix(guid); at--) {
		if (at < SUBNET_ID_MAX)
			id->guids[at] = id->guids[at - 1];
	}
	if (at < SUBNET_ID_MAX)
		id->guids[at] = guid;
}

struct subnet_id subnet_id_of_store(const struct store *store)
{
	const struct link_status *cable = store_next_link(store, NULL);
	struct subnet_id id = { .count = 0 };

	/* A host may well be moved to another subnet, so switches are better. */
	foreach_stored_switch(sw, store)
		keep_if_lowest(&id, sw->port.node_guid);
	if (!id.count && cable) {
		keep_if_lowest(&id, cable->end[0].guid);
		keep_if_lowest(&id, cable->end[1].guid);
	}
	return id;
}

bool subnet_id_overlaps(const struct subnet_id *a, const struct subnet_id *b)
{
	for (size_t i = 0; i < a->count; i++) {
		for (size_t k = 0; k < b->count; k++) {
			if (a->guids[i] == b->guids[k])
				return true;
		}
	}
	return false;
}

json_t *json_subnet_id(const struct subnet_id *id)
{
	json_t *list = json_array();

	for (size_t i = 0; i < id->count; i++)
		json_array_append_new(list, json_guid(id->guids[i]));
	return list;
}

struct subnet_id json_to_subnet_id(const json_t *list)
{
	struct subnet_id id = { .count = 0 };

	for (size_t i = 0; i < MIN(json_array_size(list), SUBNET_ID_MAX); i++) {
		const char *text = json_string_value(json_array_get(list, i));

		if (text && guid_parse(text, &id.guids[id.count]))
			id.count++;
	}
	return id;
}
