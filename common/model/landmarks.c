/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/landmarks.h"
#include "common/model/json.h"

/* Keeps those with the lowest hashes, so that two servers choose alike, and from all over. */
static void offer(struct landmarks *marks, uint64_t guid)
{
	size_t at = marks->count;

	if (marks->count < LANDMARKS_MAX)
		marks->count++;
	for (; at && hash_mix(marks->guids[at - 1]) > hash_mix(guid); at--) {
		if (at < LANDMARKS_MAX)
			marks->guids[at] = marks->guids[at - 1];
	}
	if (at < LANDMARKS_MAX)
		marks->guids[at] = guid;
}

struct landmarks landmarks_of_store(const struct store *store)
{
	const struct link_status *cable = store_next_link(store, NULL);
	struct landmarks marks = { .count = 0 };

	/* A host may well be moved to another subnet, so switches are better. */
	foreach_stored_switch(sw, store)
		offer(&marks, sw->port.node_guid);
	if (!marks.count && cable) {
		offer(&marks, cable->end[0].guid);
		offer(&marks, cable->end[1].guid);
	}
	return marks;
}

bool landmarks_meet(const struct landmarks *a, const struct landmarks *b)
{
	for (size_t i = 0; i < a->count; i++) {
		for (size_t k = 0; k < b->count; k++) {
			if (a->guids[i] == b->guids[k])
				return true;
		}
	}
	return false;
}

json_t *json_landmarks(const struct landmarks *marks)
{
	json_t *list = json_array();

	for (size_t i = 0; i < marks->count; i++)
		json_array_append_new(list, json_guid(marks->guids[i]));
	return list;
}

struct landmarks json_to_landmarks(const json_t *list)
{
	struct landmarks marks = { .count = 0 };

	for (size_t i = 0; i < MIN(json_array_size(list), LANDMARKS_MAX); i++) {
		const char *text = json_string_value(json_array_get(list, i));

		if (text && guid_parse(text, &marks.guids[marks.count]))
			marks.count++;
	}
	return marks;
}
