/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald ports */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/commands.h"
#include "client/cmd/die.h"
#include "client/cmd/present.h"
#include "client/cmd/print.h"
#include "client/cmd/times.h"
#include "common/model/json.h"
#include "common/util/query.h"

static int port_compare(const void *x, const void *y)
{
	const struct port_status *a = x, *b = y;
	int order = strverscmp(a->port.name, b->port.name);

	return order ? order : compare_numbers(a->port.guid, b->port.guid);
}

static void print_table(const json_t *list)
{
	static const char *const headings[] = { "NAME", "PORT",	  "LID",   "GUID",     "STATE",
						"HOST", "REASON", "SINCE", "CABLED TO" };
	size_t count = json_array_size(list);
	struct port_status *all = need(calloc(count + 1, sizeof(*all)));
	struct table t = { .columns = ARRAY_LEN(headings) };
	char text[LOCAL_TIME_LEN];

	for (size_t i = 0; i < count; i++)
		json_to_port_status(json_array_get(list, i), &all[i]);
	qsort(all, count, sizeof(*all), port_compare);
	for (size_t i = 0; i < ARRAY_LEN(headings); i++)
		table_add(&t, "%s", headings[i]);
	for (const struct port_status *p = all; p < all + count; p++) {
		table_add(&t, "%s", p->port.name);
		table_add(&t, "%u", p->port.num);
		table_add(&t, "%u", p->port.lid);
		table_add(&t, "%s", guid_format(text, p->port.guid));
		table_add(&t, "%s", state_names[p->state]);
		table_add(&t, "%s", state_names[p->host_state]);
		table_add(&t, "%s", p->reason ? reason_names[p->reason] : "");
		table_add(&t, "%s", local_time(text, p->since, false));
		table_add(&t, "%s port %u", p->peer.name, p->peer.num);
	}
	table_print(&t);
	free(all);
}

int command_ports(struct options *o)
{
	struct buffer target = { 0 };
	struct port_status status;
	struct reached reached;
	size_t i;
	json_t *entry;

	for (int n = 0; n < o->argument_count; n++)
		options_add_filter(o, FILTER_PEER, o->arguments[n]);
	buffer_printf(&target, "/v1/ports?");
	for (int field = 0; field < FILTER_FIELDS; field++) {
		if (o->lists[field].len)
			query_add(&target, filter_names[field], o->lists[field].data);
	}
	reach_servers(o, &reached);
	if (!reached.count)
		die_unreachable(reached.errors.data);
	json_t *answer = present_ports(&reached, need(target.data)), *kept = need(json_array());
	size_t matches = json_array_size(json_object_get(answer, "ports"));

	json_array_foreach(json_object_get(answer, "ports"), i, entry) {
		json_to_port_status(entry, &status);
		if (!o->down || status.state != STATE_UP || status.reason)
			json_array_append(kept, entry);
	}
	json_object_set_new(answer, "ports", kept);
	if (o->json)
		print_json(answer);
	else
		print_table(kept);
	if (!matches && !o->json)
		fprintf(stderr, "ibherald: %s\n",
			o->filter.items ? "no port matches" :
					  "this server knows no ports; see 'ibherald status'");
	present_warn_of_lost_view(&reached);
	json_decref(answer);
	buffer_free(&target);
	reached_free(&reached);
	return 0;
}
