/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/util/array.h"
#include "plugin/server/feed/pending_list.h"

static int add_if_matching(struct pending_list *list, const struct filter *filter,
			   struct event about, struct link_end end)
{
	struct event_keys *keys = filter->items ? event_keys_new(&about) : NULL;
	bool matches = !keys || filter_match_keys(filter, keys);
	struct link_end *added = matches ? ARRAY_APPEND(list->all, list->count) : NULL;
	bool lacks_memory = (filter->items && !keys) || (matches && !added);

	if (added)
		*added = end;
	free(keys);
	return lacks_memory ? -1 : 0;
}

int pending_list_fill(struct pending_list *list, const struct store *store, unsigned int listed,
		      const struct filter *filter)
{
	struct link_view view;
	int rc = 0;

	pending_list_free(list);
	if (listed & LIST_SWITCHES) {
		foreach_stored_switch(sw, store)
			rc |= add_if_matching(list, filter, switch_as_event(sw),
					      (struct link_end){ sw->port.guid, 0 });
	}
	if (listed & LIST_LINKS) {
		foreach_stored_link(link, store) {
			if (link_view_of(store, link, &view))
				rc |= add_if_matching(list, filter, link_as_event(&view),
						      link->end[0]);
		}
	}
	return rc;
}

bool pending_list_next(struct pending_list *list, const struct store *store, bool as_frame,
		       json_t **entry)
{
	struct link_view view;

	while (list->next < list->count) {
		struct link_end end = list->all[list->next++];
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

void pending_list_free(struct pending_list *list)
{
	free(list->all);
	*list = (struct pending_list){ 0 };
}
