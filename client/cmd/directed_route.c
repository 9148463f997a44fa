/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/directed_route.h"
#include "client/cmd/source.h"
#include "common/model/json.h"
#include "common/model/sight.h"

/* Of the SMs whose last role was the master's, this is the last to have taken it. */
static uint64_t master_in_journals(const char *state_dir)
{
	struct sources journals = { 0 };
	uint64_t master = 0;
	int64_t latest = 0;

	sources_from_journals(&journals, state_dir, 0);
	for (struct source *s = journals.all; s < journals.all + journals.count; s++) {
		struct event role = { 0 };

		s->skips_fabric = true;
		for (const struct sourced_event *e; (e = source_peek(s)); source_advance(s)) {
			if (event_subject(&e->event) == SUBJECT_SM &&
			    e->event.type != EVENT_SM_STOPPED)
				role = e->event;
		}
		if (role.type == EVENT_SM_MASTER && role.time > latest) {
			master = role.sm;
			latest = role.time;
		}
	}
	sources_free(&journals);
	return master;
}

uint64_t directed_route_start(struct atlas *atlas)
{
	if (*atlas->state_dir)
		return master_in_journals(atlas->state_dir);
	for (size_t i = 0; i < atlas->reached.count; i++) {
		const json_t *status = atlas->reached.all[i].status;

		if (json_to_sight(status).role == ROLE_MASTER)
			return json_get_guid(status, "sm");
	}
	return 0;
}

uint64_t directed_route_follow(const struct store *store, uint64_t start, const char *route)
{
	uint64_t at = start;

	/* The first number stands for the start itself. */
	for (const char *hop = route; at && (hop = strchr(hop, ',')); hop++) {
		unsigned long num = strtoul(hop + 1, NULL, 10);
		struct link_end out = { at, (uint8_t)num };
		const struct link_status *link = num == out.num ? store_link(store, out) : NULL;

		at = link ? link->end[link_end_equal(link->end[0], out)].guid : 0;
	}
	return at;
}
