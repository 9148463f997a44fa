/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald hosts, ports, links and switches */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/fabric/merged_lists.h"
#include "client/cmd/output/print.h"
#include "common/ask/times.h"
#include "common/model/event/event_text.h"
#include "common/model/json.h"
#include "common/model/store/host.h"
#include "common/util/query.h"

struct list {
	const char *name;
	const char *headings[TABLE_COLUMNS + 1];
	bool (*is_troubled)(const json_t *entry);
	int (*compare)(const void *a, const void *b); /* for qsort() of pointers to entries */
	void (*add_row)(struct table *t, const json_t *entry);
	/*
	 * Builds the list, or is NULL if the servers' entries are used as they are. @keep may be
	 * NULL.
	 */
	json_t *(*fetch)(struct fabric *fabric, const char *query,
			 bool (*keep)(const json_t *entry));
};

static int compare_nodes(const json_t *a, const json_t *b)
{
	int order = strverscmp(json_get_text(a, "name"), json_get_text(b, "name"));

	if (!order)
		order = strcmp(json_get_text(a, "node_guid"), json_get_text(b, "node_guid"));
	return order ? order : (int)(json_get_number(a, "num") - json_get_number(b, "num"));
}

static int compare_entries(const void *a, const void *b)
{
	return compare_nodes(*(json_t *const *)a, *(json_t *const *)b);
}

static bool is_not_up(const json_t *entry)
{
	return strcmp(json_get_text(entry, "state"), "up") != 0 || *json_get_text(entry, "reason");
}

static void add_since(struct table *t, const json_t *entry)
{
	char text[LOCAL_TIME_LEN];

	table_add(t, "%s",
		  t->is_csv ? json_get_text(entry, "since") :
			      local_time(text, json_get_time(entry, "since"), false));
}

static void add_port(struct table *t, const json_t *entry)
{
	static const char *const kernels[STATES] = { "unknown", "answers", "silent" };
	char guid[GUID_TEXT_LEN];
	struct port_status p;

	json_to_port_status(entry, &p);
	table_add(t, "%s", p.port.name);
	table_add(t, "%u", p.port.num);
	table_add(t, "%u", p.port.lid);
	table_add(t, "%s", guid_format(guid, p.port.guid));
	table_add(t, "%s", state_names[p.state]);
	table_add(t, "%s", kernels[p.host_state]);
	table_add(t, "%s", p.reason ? reason_word(p.reason, p.caveats) : "");
	add_since(t, entry);
	table_add(t, "%s port %u", p.peer.name, p.peer.num);
}

static void add_host(struct table *t, const json_t *entry)
{
	const char *name = json_get_text(entry, "name"), *text = json_get_text(entry, "text");

	table_add(t, "%s", name);
	table_add(t, "%s", json_get_text(entry, "state"));
	table_add(t, "%zu", json_array_size(json_object_get(entry, "ports")));
	table_add(t, "%s", is_not_up(entry) ? text : "");
}

static void add_host_to_query(void *query, json_t *entry)
{
	const char *host = json_get_text(entry, "host");

	buffer_printf(query, "%s%s%s",
		      ((struct buffer *)query)->len ? "," : "peer=", *host ? "host:" : "",
		      *host ? host : json_get_text(entry, "node_guid"));
}

/* A host may have ports in several subnets, so its entry is built from all servers' ports. */
static json_t *fetch_hosts(struct fabric *fabric, const char *query,
			   bool (*keep)(const json_t *entry))
{
	json_t *hosts = need(json_array());
	struct buffer whole_hosts = { 0 };
	struct host_view host;
	struct port_list ports;

	if (*query)
		merged_lists_each(&fabric->reached, "ports", query, add_host_to_query, NULL,
				  &whole_hosts);
	if (!*query || whole_hosts.len)
		snapshot_load_ports(&fabric->snapshot, *query ? whole_hosts.data : "");
	buffer_free(&whole_hosts);
	need_success(ports_select(&fabric->snapshot.store.ports, &(struct filter){ 0 }, PORTS_ALL,
				  &ports));
	for (size_t i = 0; i < ports.count; i++) {
		struct port port = port_from(&ports.records[i]->port);

		host_find(&host, &fabric->snapshot.store.ports, &port);
		json_t *entry = host.count && host.ports[0] == ports.records[i] ?
					need(json_host(&host)) :
					NULL;

		if (entry && (!keep || keep(entry)))
			need_success(json_array_append(hosts, entry));
		json_decref(entry);
	}
	port_list_free(&ports);
	return need(json_pack("{sO so}", "id", json_object_get(fabric->reached.all[0].status, "id"),
			      "hosts", hosts));
}

static void add_switch(struct table *t, const json_t *entry)
{
	table_add(t, "%s", json_get_text(entry, "name"));
	table_add(t, "%s", json_get_text(entry, "node_guid"));
	table_add(t, "%d", (int)json_get_number(entry, "lid"));
	table_add(t, "%d", (int)json_get_number(entry, "ports"));
	table_add(t, "%s", json_get_text(entry, "state"));
	add_since(t, entry);
}

/* A host's cable is listed under its switch, and one between switches under its first end. */
static const json_t *end_of(const json_t *link, bool near)
{
	return json_object_get(link, end_names[json_get_flag(link, "trunk") != near]);
}

static int compare_links(const void *a, const void *b)
{
	return compare_nodes(end_of(*(json_t *const *)a, true), end_of(*(json_t *const *)b, true));
}

static bool link_is_troubled(const json_t *link)
{
	return is_not_up(link) || json_array_size(json_object_get(link, "problems")) ||
	       json_array_size(json_object_get(link, "saturated")) ||
	       json_object_get(link, "findings");
}

static void describe_counter(struct buffer *text, const json_t *link, const json_t *counter)
{
	const json_t *end = json_object_get(link, json_get_text(counter, "seen_at"));

	buffer_printf(text, " at %s port %d", json_get_text(end, "name"),
		      (int)json_get_number(end, "num"));
}

static void describe_problem(struct buffer *text, const json_t *link, const char *problem)
{
	const json_t *errors = json_object_get(link, "errors");
	char shortfall[SHORTFALL_LEN];

	buffer_printf(text, "%s%s", text->len ? "; " : "", problem);
	if (!strcmp(problem, "down") && !strcmp(json_get_text(link, "reason"), "unreachable")) {
		buffer_printf(text, " with a switch");
	} else if (!strcmp(problem, "down") && json_get_caveats(link) & CAVEAT_NOT_ACTIVATED) {
		buffer_printf(text, ": %s", reason_word(REASON_LINK_DOWN, CAVEAT_NOT_ACTIVATED));
	} else if (!strcmp(problem, defect_names[DEFECT_DEGRADED])) {
		buffer_printf(text, ": %s",
			      rate_shortfall(shortfall, json_to_rate(link),
					     json_to_rate(json_object_get(link, "could_be"))));
	} else if (!strcmp(problem, defect_names[DEFECT_UNRELIABLE])) {
		buffer_printf(text, ": %d failures", (int)json_get_number(link, "failures"));
	} else if (!strcmp(problem, defect_names[DEFECT_ERRORS])) {
		buffer_printf(text, ": %s rose by %" PRId64 " in %" PRId64 " s",
			      json_get_text(errors, "counter"), json_get_number(errors, "count"),
			      json_get_number(errors, "seconds"));
		describe_counter(text, link, errors);
	}
}

static void add_link(struct table *t, const json_t *link)
{
	struct link_health health[2] = { 0 };
	struct buffer problems = { 0 };
	json_t *item;
	size_t i;

	for (int near = 1; near >= 0; near--) {
		table_add(t, "%s", json_get_text(end_of(link, near), "name"));
		table_add(t, "%d", (int)json_get_number(end_of(link, near), "num"));
	}
	table_add(t, "%s", json_get_text(link, "state"));
	table_add(t, "%s %s", json_get_text(link, "width"), json_get_text(link, "speed"));
	add_since(t, link);
	json_array_foreach(json_object_get(link, "problems"), i, item)
		describe_problem(&problems, link,
				 json_is_string(item) ? json_string_value(item) : "");
	json_array_foreach(json_object_get(link, "findings"), i, item)
		describe_problem(&problems, link, json_string_value(item) ?: "");
	json_array_foreach(json_object_get(link, "saturated"), i, item) {
		buffer_printf(&problems, "%ssaturated: %s", problems.len ? "; " : "",
			      json_get_text(item, "counter"));
		describe_counter(&problems, link, item);
	}
	json_to_link_health(link, health);
	for (int end = 0; problems.len && end < 2; end++) {
		if (*health[end].module.serial &&
		    (!end || !module_is_same(&health[0].module, &health[1].module)))
			buffer_printf(&problems, "; serial %s", health[end].module.serial);
	}
	table_add(t, "%s", problems.len ? problems.data : "");
	buffer_free(&problems);
}

static void add_light(struct table *t, const int8_t *levels, size_t lanes)
{
	struct buffer text = { 0 };

	module_list_light(&text, levels, lanes);
	table_add(t, "%s", text.len ? text.data : "");
	buffer_free(&text);
}

static void add_count(struct table *t, bool is_known, int64_t count)
{
	if (is_known)
		table_add(t, "%" PRId64, count);
	else
		table_add(t, "%s", "");
}

static void add_rate(struct table *t, bool is_known, float rate)
{
	if (is_known)
		table_add(t, "%.1g", rate);
	else
		table_add(t, "%s", "");
}

/* An end that has given no reading has empty cells, and is not shown as clean. */
static void add_modules(struct table *t, const json_t *link)
{
	struct link_health health[2] = { 0 };

	json_to_link_health(link, health);
	for (int near = 1; near >= 0; near--) {
		const json_t *end = end_of(link, near);
		const struct link_health *h = &health[end != json_object_get(link, end_names[0])];

		table_add(t, "%s port %d", json_get_text(end, "name"),
			  (int)json_get_number(end, "num"));
		table_add(t, "%s", h->module.vendor);
		table_add(t, "%s", h->module.part);
		table_add(t, "%s", h->module.serial);
		add_count(t, h->module.has_temperature, h->module.temperature);
		add_light(t, h->module.received, h->module.lanes);
		add_light(t, h->module.sent, h->module.lanes);
		add_rate(t, h->bits.has_raw, h->bits.raw);
		add_rate(t, h->bits.has_corrected_rates, h->bits.symbol);
		add_count(t, h->bits.has_blocks, h->bits.uncorrectable);
	}
}

static void print_table(const struct list *list, const json_t *entries, bool is_csv)
{
	size_t count = json_array_size(entries);
	json_t **sorted = need(calloc(count + 1, sizeof(void *)));
	struct table t = { .is_csv = is_csv };

	for (size_t i = 0; i < count; i++)
		sorted[i] = json_array_get(entries, i);
	qsort(sorted, count, sizeof(void *), list->compare);
	table_head(&t, list->headings);
	for (size_t i = 0; i < count; i++)
		list->add_row(&t, sorted[i]);
	table_print(&t);
	free(sorted);
}

static int run(struct options *o, const struct list *list)
{
	bool only_troubled = o->down || o->problems;
	struct targets targets = { 0 };
	struct buffer query = { 0 };
	struct fabric fabric;

	fabric_need_servers(&fabric, o);
	targets_of_command(&targets, o, &fabric.snapshot, true);
	targets_to_filter(&targets, o);
	buffer_add(&query, "", 0);
	for (int field = 0; field < FILTER_FIELDS; field++) {
		if (o->lists[field].len)
			query_add(&query, filter_names[field], o->lists[field].data);
	}
	bool (*keep)(const json_t *entry) = only_troubled ? list->is_troubled : NULL;
	json_t *answer =
		list->fetch ? list->fetch(&fabric, need(query.data), keep) :
			      merged_lists_get(&fabric.reached, list->name, need(query.data), keep);
	const json_t *entries = json_object_get(answer, list->name);

	if (o->json)
		print_json(answer);
	else
		print_table(list, entries, o->csv);
	if (!json_array_size(entries) && !only_troubled && !o->json)
		warn_user(o->filter.items ? "no %s match" :
					    "this server knows no %s; see 'ibherald status'",
			  list->name);
	merged_lists_warn_of_lost_view(&fabric.reached);
	json_decref(answer);
	buffer_free(&query);
	fabric_close(&fabric);
	return 0;
}

int command_hosts(struct options *o)
{
	static const struct list hosts = { "hosts",   { "NAME", "STATE", "PORTS", "PROBLEM" },
					   is_not_up, compare_entries,
					   add_host,  fetch_hosts };

	return run(o, &hosts);
}

int command_ports(struct options *o)
{
	static const struct list ports = {
		"ports",
		{ "NAME", "PORT", "LID", "GUID", "STATE", "KERNEL", "REASON", "SINCE", "CABLED TO" },
		is_not_up,
		compare_entries,
		add_port,
		NULL
	};

	return run(o, &ports);
}

int command_links(struct options *o)
{
	static const struct list links = { "links",
					   { "SWITCH", "PORT", "CABLED TO", "ITS PORT", "STATE",
					     "RATE", "SINCE", "PROBLEMS" },
					   link_is_troubled,
					   compare_links,
					   add_link,
					   NULL };
	static const struct list modules = { "links",
					     { "END", "VENDOR", "PART", "SERIAL", "CELSIUS",
					       "RECEIVES DBM", "SENDS DBM", "RAW BER", "SYMBOL BER",
					       "UNCORRECTABLE" },
					     link_is_troubled,
					     compare_links,
					     add_modules,
					     NULL };

	return run(o, o->modules ? &modules : &links);
}

int command_switches(struct options *o)
{
	static const struct list switches = {
		"switches", { "NAME", "GUID", "LID", "PORTS", "STATE", "SINCE" },
		is_not_up,  compare_entries,
		add_switch, NULL
	};

	return run(o, &switches);
}
