/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/util/array.h"
#include "plugin/server/feed/roster.h"

static int add_if_matching(struct roster *r, const struct filter *filter, struct event about,
			   struct link_end end)
{
	struct event_keys *keys = filter->items ? event_keys_new(&about) : NULL;
	bool matches = !keys || filter_match_keys(filter, keys);
	struct link_end *added = matches ? ARRAY_APPEND(r->all, r->count) : NULL;
	bool lacks_memory = (filter->items && !keys) || (matches && !added);

	if (added)
		*added = end;
	free(keys);
	return lacks_memory ? -1 : 0;
}

int roster_fill(struct roster *r, const struct store *store, unsigned int listed,
		const struct filter *filter)
{
	struct link_view view;
	int rc = 0;

	roster_free(r);
	if (listed & LIST_SWITCHES) {
		foreach_stored_switch(sw, store)
			rc |= add_if_matching(r, filter, switch_as_event(sw),
					      (struct link_end){ sw->port.guid, 0 });
	}
	if (listed & LIST_LINKS) {
		foreach_stored_link(link, store) {
			if (link_view_of(store, link, &view))
				rc |= add_if_matching(r, filter, link_as_event(&view),
						      link->end[0]);
		}
	}
	return rc;
}

bool roster_next(struct roster *r, const struct store *store, bool as_frame, json_t **entry)
{
	struct link_view view;

	while (r->next < r->count) {
		struct link_end end = r->all[r->next++];
		const struct switch_status *sw = end.num ? NULL : store_switch(store, end.guid);
		const struct link_status *link = sw ? NULL : store_link(store, end);

		if (sw)
			*entry = json_switch(sw, as_frame ? "switch" : NULL);
		else if (link && link_view_of(store, link, &view))
			*entry = json_link(&view, as_frame ? "link" : NULL);
		else
			continue;
		return true;
	}
	return false;
}

void roster_free(struct roster *r)
{
	free(r->all);
	*r = (struct roster){ 0 };
}
