/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <string.h>

#include "client/cmd/die.h"
#include "client/cmd/present.h"
#include "common/model/json.h"
#include "common/util/text.h"

static bool is_known(const json_t *entry)
{
	return json_get_word(entry, "state", state_names, STATES) != STATE_UNKNOWN;
}

/* An entry of a server that sees more stands, unless it says nothing. */
static void merge_ports(json_t *by_guid, const json_t *list)
{
	json_t *entry;
	size_t i;

	json_array_foreach(list, i, entry) {
		const char *guid = json_get_text(entry, "guid");
		const json_t *earlier = json_object_get(by_guid, guid);

		if (!earlier || (!is_known(earlier) && is_known(entry)))
			json_object_set(by_guid, guid, entry);
	}
}

json_t *present_ports(const struct reached *reached, const char *target)
{
	json_t *by_guid = need(json_object()), *list = need(json_array());
	json_t *first = NULL, *entry;
	const char *guid;

	for (size_t i = 0; i < reached->count; i++) {
		json_t *answer = client_get(reached->all[i].client, target);

		if (!answer)
			die_unreachable(ibherald_error(reached->all[i].client));
		merge_ports(by_guid, json_object_get(answer, "ports"));
		if (first)
			json_decref(answer);
		else
			first = answer;
	}
	json_object_foreach(by_guid, guid, entry) json_array_append(list, entry);
	json_decref(by_guid);
	json_object_set_new(first, "ports", list);
	return first;
}

void present_warn_of_lost_view(const struct reached *reached)
{
	const json_t *best = reached->all[0].status;
	char reason[64];

	if (!json_get_flag(best, "view_lost"))
		return;
	text_clean(reason, sizeof(reason), json_get_text(best, "reason"),
		   strlen(json_get_text(best, "reason")));
	fprintf(stderr,
		"ibherald: the view is lost (%s), so a port that is unknown or not listed may be down\n",
		reason);
}
