/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/ask/what_if.h"
#include "common/model/address/place.h"
#include "common/model/json.h"
#include "common/model/store/host.h"
#include "common/util/need.h"

enum moment_of_work { BEFORE, AFTER, MOMENTS };

struct what_if_switch {
	const struct switch_status *status;
	struct what_if_switch
		*joined_to[MOMENTS]; /* the way to the one that stands for its piece */
	size_t ports; /* of hosts, that are up before the work */
	size_t piece_ports[MOMENTS]; /* those on switches that stay, if it stands for a piece */
	unsigned int uplinks[MOMENTS], all_uplinks;
	uint64_t mbits[MOMENTS], all_mbits;
	bool is_taken_out;
};

struct what_if {
	const struct store *store;
	const struct targets *targets;
	struct map switches; /* by port GUID */
};

static struct what_if_switch *piece_of(struct what_if_switch *sw, enum moment_of_work moment)
{
	while (sw->joined_to[moment] != sw)
		sw = sw->joined_to[moment] = sw->joined_to[moment]->joined_to[moment];
	return sw;
}

static bool is_taken_out(const struct what_if *w, const struct link_view *view)
{
	for (int i = 0; i < 2; i++) {
		if (targets_have_place(w->targets, view->ends[i].node_guid, view->ends[i].num))
			return true;
	}
	for (const struct named_target *n = w->targets->all;
	     n < w->targets->all + w->targets->count; n++) {
		if (n->port && !n->switch_count &&
		    port_has_key(&view->ends[0], n->port->target.key))
			return true;
	}
	return false;
}

static void take_cable(struct what_if *w, const struct link_view *view)
{
	struct what_if_switch *ends[2] = { map_get(&w->switches, view->ends[0].guid),
					   map_get(&w->switches, view->ends[1].guid) };
	bool is_up[MOMENTS] = { view->state == STATE_UP,
				view->state == STATE_UP && !is_taken_out(w, view) };
	const struct link_status *link = view->link;

	if (!ends[0] && ends[1])
		ends[1]->ports +=
			is_up[BEFORE] && port_has_kernel(view->ends[0].name, NODE_ADAPTER, 0);
	for (int i = 0; ends[0] && ends[1] && i < 2; i++) {
		ends[i]->all_uplinks++;
		ends[i]->all_mbits += rate_in_mbits(rate_highest(link->rate, link->could_be));
		for (int moment = BEFORE; moment < MOMENTS && is_up[moment]; moment++) {
			ends[i]->uplinks[moment]++;
			ends[i]->mbits[moment] += rate_in_mbits(link->rate);
			piece_of(ends[i], moment)->joined_to[moment] = piece_of(ends[!i], moment);
		}
	}
}

static void find_pieces(struct what_if *w)
{
	struct link_view view;

	foreach_stored_switch(status, w->store) {
		struct what_if_switch *sw = need(calloc(1, sizeof(*sw)));

		*sw = (struct what_if_switch){ status,
					       { sw, sw },
					       .is_taken_out = targets_have_place(
						       w->targets, status->port.node_guid,
						       PLACE_ITSELF) };
		need_success(map_put(&w->switches, status->port.guid, sw));
	}
	foreach_stored_link(link, w->store) {
		if (link_view_of(w->store, link, &view))
			take_cable(w, &view);
	}
	map_foreach(struct what_if_switch, sw, &w->switches) {
		for (int moment = BEFORE; moment < MOMENTS && !sw->is_taken_out; moment++)
			piece_of(sw, moment)->piece_ports[moment] += sw->ports;
	}
}

/* Of the pieces that a subnet breaks into, only one with most of the hosts' ports is the fabric. */
static bool stays_joined(struct what_if_switch *sw)
{
	return sw && !sw->is_taken_out &&
	       2 * piece_of(sw, AFTER)->piece_ports[AFTER] >
		       piece_of(sw, BEFORE)->piece_ports[BEFORE];
}

static bool would_lose(const struct what_if *w, const struct port_record *p)
{
	const struct link_status *link =
		store_link(w->store, (struct link_end){ p->port.guid, p->port.num });
	struct link_view view;

	if (p->state != STATE_UP || !link || !link_view_of(w->store, link, &view))
		return false;
	struct what_if_switch *leaf = map_get(&w->switches, view.ends[1].guid);

	return is_taken_out(w, &view) || (leaf && !stays_joined(leaf));
}

static void judge_host(const struct what_if *w, const struct host_view *host, json_t *answer,
		       uint64_t master)
{
	json_t *rails = need(json_array());
	struct port first = port_from(&host->ports[0]->port);
	char name[NAME_LEN];
	size_t up = 0;

	for (size_t i = 0; i < host->count; i++) {
		struct port port = port_from(&host->ports[i]->port);

		up += host->ports[i]->state == STATE_UP;
		if (!would_lose(w, host->ports[i]))
			continue;
		json_array_append_new(rails, json_string(rail_name(name, &port)));
		if (port.guid == master)
			json_object_set(answer, "cuts_off_master", json_true());
	}
	size_t lost = json_array_size(rails);

	if (lost && lost == up)
		json_array_append_new(json_object_get(answer, "cut_off"),
				      json_string(host_name(name, &first)));
	else if (lost)
		json_array_append_new(json_object_get(answer, "lose_rails"),
				      json_pack("{ss sO sI sI}", "name", host_name(name, &first),
						"rails", rails, "left", (json_int_t)(up - lost),
						"ports", (json_int_t)host->count));
	json_decref(rails);
}

static void judge_hosts(const struct what_if *w, json_t *answer, uint64_t master)
{
	struct port_list ports;
	struct host_view host;

	need_success(ports_select(&w->store->ports, &(struct filter){ 0 }, PORTS_ALL, &ports));
	for (size_t i = 0; i < ports.count; i++) {
		struct port port = port_from(&ports.records[i]->port);

		host_find(&host, &w->store->ports, &port);
		if (host.count && host.ports[0] == ports.records[i] &&
		    port_has_kernel(port.name, NODE_ADAPTER, 0))
			judge_host(w, &host, answer, master);
	}
	port_list_free(&ports);
}

static void list_leaves(const struct what_if *w, json_t *list)
{
	char name[NAME_LEN];

	foreach_stored_switch(status, w->store) {
		struct what_if_switch *sw = map_get(&w->switches, status->port.guid);

		if (sw->ports && !sw->is_taken_out && sw->uplinks[AFTER] < sw->uplinks[BEFORE])
			json_array_append_new(
				list,
				json_pack("{ss so si si si sf sf}", "name",
					  switch_short_name(name, status->port.name), "node_guid",
					  json_guid(status->port.node_guid), "uplinks",
					  sw->all_uplinks, "uplinks_now", sw->uplinks[BEFORE],
					  "uplinks_left", sw->uplinks[AFTER], "gbits_left",
					  (double)sw->mbits[AFTER] / 1000, "share_left",
					  (double)sw->mbits[AFTER] /
						  (double)MAX(sw->all_mbits, 1)));
	}
}

/* A port is disabled at a switch that can still be reached afterwards, to enable it again. */
static void add_commands(const struct what_if *w, const struct named_target *n, json_t *list)
{
	const struct switch_status *named = store_switch(w->store, n->switches[0]);
	const struct link_status *link =
		store_link(w->store, (struct link_end){ named->port.guid, (uint8_t)n->num });
	char guid[GUID_TEXT_LEN];

	for (int turn = 0; link && turn < 2; turn++) {
		struct link_end end = link->end[(link->end[0].guid == named->port.guid) == turn];

		if (!stays_joined(map_get(&w->switches, end.guid)))
			continue;
		guid_format(guid, end.guid);
		json_array_append_new(
			list,
			json_pack("{ss so so}", "cable", n->text, "disable",
				  json_sprintf("ibportstate -G %s %u disable", guid, end.num),
				  "enable",
				  json_sprintf("ibportstate -G %s %u enable", guid, end.num)));
		return;
	}
}

json_t *what_if_answer(const struct store *store, const struct targets *targets, uint64_t master)
{
	struct what_if w = { .store = store, .targets = targets };
	json_t *answer =
		need(json_pack("{sb s[] s[] s[] sb s[]}", "ok", true, "cut_off", "lose_rails",
			       "leaves", "cuts_off_master", false, "commands"));

	find_pieces(&w);
	judge_hosts(&w, answer, master);
	list_leaves(&w, json_object_get(answer, "leaves"));
	bool is_safe = !json_array_size(json_object_get(answer, "cut_off")) &&
		       !json_get_flag(answer, "cuts_off_master");

	json_object_set(answer, "ok", json_boolean(is_safe));
	for (const struct named_target *n = targets->all;
	     is_safe && n < targets->all + targets->count; n++) {
		if (n->num && n->switch_count == 1)
			add_commands(&w, n, json_object_get(answer, "commands"));
	}
	map_free(&w.switches, free);
	return answer;
}
