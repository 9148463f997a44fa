/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald topology, which tells a scheduler which hosts are near each other. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/fabric.h"
#include "client/cmd/output/print.h"
#include "client/cmd/topology/tree.h"
#include "common/util/hostlist.h"
#include "common/util/hostlist_fold.h"
#include "common/util/text.h"

/* A name from the fabric has only a number after an underscore, so these cannot be taken. */
#define UNPLACED "not_on_fabric"
#define ABOVE_UNPLACED "all_nodes"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static const char *lower_name(char out[HOST_LEN], const char *name, bool is_short)
{
	text_copy(out, HOST_LEN, name);
	for (char *c = out; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	if (is_short)
		out[strcspn(out, ".")] = '\0';
	return out;
}

/* Maps each host's name to its entry, and so too its short name, or that to null if it is shared.
 */
static json_t *index_hosts(const json_t *branches)
{
	json_t *index = need(json_object()), *shorts = need(json_object()), *branch, *host;
	char key[HOST_LEN];
	size_t i, k;

	json_array_foreach(branches, i, branch) {
		json_array_foreach(json_object_get(branch, "hosts"), k, host) {
			const char *name = json_get_text(host, "name");

			need_success(json_object_set(index, lower_name(key, name, false), host));
			lower_name(key, name, true);
			need_success(json_object_set(
				shorts, key, json_object_get(shorts, key) ? json_null() : host));
		}
	}
	need_success(json_object_update_missing(index, shorts));
	json_decref(shorts);
	return index;
}

/* The scheduler's nodes. The entry of a host that is one gets a "node", with its name there. */
struct nodes {
	json_t *hosts; /* from index_hosts() */
	json_t *seen, *unplaced;
};

static const char *add_node(void *arg, const char *name)
{
	struct nodes *n = arg;
	char key[HOST_LEN];

	if (name[strspn(name, NAME_CHARACTERS)] || strlen(name) >= HOST_LEN)
		return "is not a host name or a hostlist";
	if (json_object_get(n->seen, name))
		return NULL;
	need_success(json_object_set(n->seen, name, json_true()));
	json_t *host = json_object_get(n->hosts, lower_name(key, name, false)) ?:
			       json_object_get(n->hosts, lower_name(key, name, true));

	if (json_is_object(host) && !json_object_get(host, "node"))
		need_success(json_object_set_new(host, "node", json_string(name)));
	else
		need_success(json_array_append_new(n->unplaced, json_string(name)));
	return NULL;
}

static void take_given_nodes(struct nodes *n, const struct options *o)
{
	for (int i = 0; i < o->argument_count; i++) {
		char *rest = o->arguments[i];

		for (const char *item; (item = text_item(&rest));) {
			const char *problem = is_hostlist(item) ?
						      hostlist_expand(item, add_node, n) :
						      add_node(n, item);

			if (problem)
				die(EXIT_USAGE, "\"%s\" %s", item, problem);
		}
	}
}

/* Slurm's nodes usually go by their short names. */
static void take_all_hosts(struct nodes *n)
{
	const char *key;
	json_t *host;

	json_object_foreach(n->hosts, key, host) {
		if (json_is_object(host) && (!json_object_get(host, "node") || !strchr(key, '.')))
			need_success(json_object_set_new(
				host, "node",
				json_stringn(json_get_text(host, "name"), strlen(key))));
	}
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Slurm before 23.11 takes nothing after a hostlist's last bracket, so such names are not folded.
 */
static void write_hostlist(struct buffer *out, const json_t *names)
{
	size_t count = json_array_size(names), numbered = 0, others = count;
	char **all = need(calloc(count + 1, sizeof(*all)));

	for (size_t i = 0; i < count; i++) {
		char *name = (char *)json_string_value(json_array_get(names, i));

		all[isdigit((unsigned char)name[strlen(name) - 1]) ? numbered++ : --others] = name;
	}
	hostlist_fold(out, all, numbered);
	qsort(all + numbered, count - numbered, sizeof(*all), compare_names);
	for (size_t i = numbered; i < count; i++)
		buffer_printf(out, "%s%s", i ? "," : "", all[i]);
	free(all);
}

static void print_list(const char *before, const json_t *names)
{
	struct buffer list = { 0 };

	write_hostlist(&list, names);
	printf("%s%s\n", before, (char *)need(list.data));
	buffer_free(&list);
}

static void print_switch(const char *name, const char *kind, const json_t *members)
{
	printf("SwitchName=%s", name);
	print_list(kind, members);
}

/* The list that @members has for the branch of this name. The roots are under "". */
static json_t *members_of(json_t *members, const char *name)
{
	if (!json_object_get(members, name))
		need_success(json_object_set_new(members, name, json_array()));
	return json_object_get(members, name);
}

static void print_slurm(const json_t *branches, const json_t *unplaced)
{
	json_t *members = need(json_object()), *roots = members_of(members, ""), *branch, *host;
	size_t i, k;

	puts("# Written by 'ibherald topology --format slurm', for TopologyPlugin=topology/tree.");
	json_array_foreach(branches, i, branch) {
		const json_t *leaves = json_object_get(branch, "leaves");
		json_t *own = members_of(members, json_get_text(branch, "name"));

		json_array_foreach(json_object_get(branch, "hosts"), k, host) {
			if (json_object_get(host, "node"))
				need_success(json_array_append(own, json_object_get(host, "node")));
		}
		if (!json_array_size(own))
			continue;
		if (json_array_size(leaves) > 1)
			print_list("# On the leaves ", leaves);
		print_switch(json_get_text(branch, "name"), leaves ? " Nodes=" : " Switches=", own);
		need_success(json_array_append(members_of(members, json_get_text(branch, "parent")),
					       json_object_get(branch, "name")));
	}
	if (json_array_size(unplaced))
		print_switch(UNPLACED, " Nodes=", unplaced);
	/* They may only be asleep, and Slurm gives no job nodes that are under different roots. */
	if (json_array_size(unplaced) && json_array_size(roots) == 1) {
		need_success(json_array_append_new(roots, json_string(UNPLACED)));
		print_switch(ABOVE_UNPLACED, " Switches=", roots);
	}
	json_decref(members);
}

static void warn_of_unplaced(const struct nodes *n)
{
	struct buffer list = { 0 };

	if (json_array_size(n->unplaced) == json_object_size(n->seen))
		die(EXIT_NO, "none of those hosts is on the fabric; 'ibherald hosts' lists them");
	write_hostlist(&list, n->unplaced);
	if (list.len)
		warn_user("not on the fabric, and so put under " UNPLACED ": %s", list.data);
	buffer_free(&list);
}

static void write_for_slurm(const json_t *branches, const struct options *o)
{
	struct nodes nodes = { index_hosts(branches), need(json_object()), need(json_array()) };

	if (o->argument_count) {
		take_given_nodes(&nodes, o);
		warn_of_unplaced(&nodes);
	} else {
		take_all_hosts(&nodes);
	}
	print_slurm(branches, nodes.unplaced);
	json_decref(nodes.hosts);
	json_decref(nodes.seen);
	json_decref(nodes.unplaced);
}

static bool wants_json(const struct options *o)
{
	bool is_json = o->format ? !strcmp(o->format, "json") : o->json;

	if (!is_json && (o->json || strcmp(o->format ?: "", "slurm") != 0))
		die(EXIT_USAGE, "give either --format slurm or --json");
	if (is_json && o->argument_count)
		die(EXIT_USAGE, "--json has all the hosts, and takes no list of them");
	return is_json;
}

int command_topology(struct options *o)
{
	bool is_json = wants_json(o);
	struct fabric fabric;

	fabric_need_servers(&fabric, o);
	snapshot_load_ports(&fabric.snapshot, "");
	snapshot_load_links(&fabric.snapshot, "");
	json_t *branches = topology_tree(&fabric.snapshot.store);
	bool is_whole =
		!fabric.reached.errors.len && !fabric.snapshot.store.ports.states[STATE_UNKNOWN];
	json_t *answer = need(json_pack("{sb so}", "complete", is_whole, "branches", branches));

	if (!json_array_size(branches))
		die(EXIT_NO, "no host with a name is known on any switch; see 'ibherald status'");
	if (is_json)
		print_json(answer);
	else
		write_for_slurm(branches, o);
	if (!is_whole)
		warn_user("some of the fabric may be out of view, so this may be incomplete");
	json_decref(answer);
	fabric_close(&fabric);
	return is_whole ? 0 : EXIT_NO;
}
