/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/refusals.h"

#include "common/util/text.h"

#define LOOK_INTERVAL (3 * SEC)

static bool is_unanswered(const struct refusal_watch *w, const struct node *n, uint8_t beyond)
{
	if (!beyond)
		return n->failures >= QUICK_RETRIES && n->hub->reach != REACH_NONE &&
		       (!n->missing_since || role_reads_alone(w->role));
	const struct slot *slot = slot_at(n, beyond);

	return role_reads_alone(w->role) && hub_is_seen(n) && slot->read_active &&
	       slot->peer_failures;
}

static bool find_at(struct refusal_watch *w, const struct node *n)
{
	unsigned int last = is_switch(n) ? n->port.num : 1;

	for (unsigned int num = 0; num <= last; num++) {
		if (is_unanswered(w, n, num)) {
			w->suspect = n->port.guid;
			w->beyond = num;
			return true;
		}
	}
	return false;
}

static void describe(struct refusal_watch *w, const struct node *n)
{
	char guid[GUID_TEXT_LEN];
	const char *name = *n->port.name ? n->port.name : guid_format(guid, n->port.guid);

	if (w->beyond)
		text_format(w->place, PLACE_LEN, "the node on %s port %u", name,
			    is_switch(n) ? w->beyond : n->port.num);
	else
		text_copy(w->place, PLACE_LEN, name);
}

void refusals_tick(struct refusal_watch *w)
{
	if (w->now->mono - w->looked_at < LOOK_INTERVAL)
		return;
	const struct node *suspect = graph_find(w->graph, w->suspect);

	w->looked_at = w->now->mono;
	if (suspect && is_unanswered(w, suspect, w->beyond)) {
		describe(w, suspect);
		return;
	}
	*w->place = '\0';
	w->suspect = 0;
	if (find_at(w, w->graph->root))
		return;
	foreach_node(sw, &w->graph->switches) {
		if (find_at(w, sw))
			return;
	}
}
