/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald impact, which answers "can I pull this?". */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/output/print.h"
#include "common/ask/what_if.h"
#include "common/model/address/place.h"
#include "common/model/json.h"
#include "common/util/hostlist_fold.h"

static void print_hosts(const char *before, const json_t *names, const char *after)
{
	char **all = need(calloc(json_array_size(names) + 1, sizeof(*all)));
	struct buffer text = { 0 };

	for (size_t i = 0; i < json_array_size(names); i++)
		all[i] = (char *)json_string_value(json_array_get(names, i));
	buffer_printf(&text, "%s", before);
	hostlist_fold(&text, all, json_array_size(names));
	buffer_printf(&text, "%s", after);
	print_clean(need(text.data));
	putchar('\n');
	buffer_free(&text);
	free(all);
}

/* Hosts that would lose the same rails are one line. */
static void print_lost_rails(const json_t *hosts)
{
	json_t *by_loss = need(json_object()), *host, *item;
	const char *loss;
	size_t i, k;

	json_array_foreach(hosts, i, host) {
		struct buffer text = { 0 };

		json_array_foreach(json_object_get(host, "rails"), k, item)
			buffer_printf(&text, "%s%s", k ? ", " : " would lose ",
				      json_string_value(item));
		buffer_printf(&text, ", and have %d of %d ports left",
			      (int)json_get_number(host, "left"),
			      (int)json_get_number(host, "ports"));
		if (!json_object_get(by_loss, need(text.data)))
			json_object_set_new(by_loss, text.data, json_array());
		json_array_append(json_object_get(by_loss, text.data),
				  json_object_get(host, "name"));
		buffer_free(&text);
	}
	json_object_foreach(by_loss, loss, item)
		print_hosts("", item, loss);
	json_decref(by_loss);
}

static void print_leaves(const json_t *leaves)
{
	static const char *const headings[] = { "LEAF", "UPLINKS",	 "UP NOW",
						"LEFT", "CAPACITY LEFT", NULL };
	struct table t = { 0 };
	json_t *leaf;
	size_t i;

	table_head(&t, headings);
	json_array_foreach(leaves, i, leaf) {
		table_add(&t, "%s", json_get_text(leaf, "name"));
		table_add(&t, "%d", (int)json_get_number(leaf, "uplinks"));
		table_add(&t, "%d", (int)json_get_number(leaf, "uplinks_now"));
		table_add(&t, "%d", (int)json_get_number(leaf, "uplinks_left"));
		table_add(&t, "%.0f%%, %g Gb/s",
			  100 * json_number_value(json_object_get(leaf, "share_left")),
			  json_number_value(json_object_get(leaf, "gbits_left")));
	}
	table_print(&t);
}

static void print_impact(const json_t *answer)
{
	json_t *commands;
	size_t i;

	print_word(json_get_flag(answer, "ok") ? "safe:" : "unsafe:", 8);
	if (json_array_size(json_object_get(answer, "cut_off")))
		print_hosts("that would cut off ", json_object_get(answer, "cut_off"), "");
	else
		puts("no host would be cut off");
	if (json_get_flag(answer, "cuts_off_master"))
		puts("The master subnet manager would lose the fabric.");
	print_lost_rails(json_object_get(answer, "lose_rails"));
	if (json_array_size(json_object_get(answer, "leaves")))
		print_leaves(json_object_get(answer, "leaves"));
	json_array_foreach(json_object_get(answer, "commands"), i, commands) {
		printf("To take ");
		print_clean(json_get_text(commands, "cable"));
		printf(" out, and to bring it back:\n  %s\n  %s\n",
		       json_get_text(commands, "disable"), json_get_text(commands, "enable"));
	}
}

/* "Safe" must not be said of a mistyped name, or of a fabric that is not in view. */
static void check_targets(const struct targets *t, const struct fabric *fabric)
{
	const struct store *store = &fabric->snapshot.store;

	if (store->ports.states[STATE_UNKNOWN] || !store->ports.count)
		die(EXIT_NO,
		    "some of the fabric is out of view, so this cannot be told; see 'ibherald status'");
	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		if (!n->is_known)
			die(EXIT_USAGE, "no switch, cable or port is known as %s", n->text);
		if (n->switch_count > 1)
			die(EXIT_USAGE, "%zu switches are called %s; give the GUID of one",
			    n->switch_count, n->text);
		const struct switch_status *sw =
			n->switch_count ? store_switch(store, n->switches[0]) : NULL;
		const struct link_status *link =
			sw ? store_link(store,
					(struct link_end){ sw->port.guid, (uint8_t)n->num }) :
			     NULL;

		if (sw && n->num && !link)
			die(EXIT_USAGE, "no cable is known in %s", n->text);
		if (sw && (sw->state == STATE_DOWN || (link && !link->active)))
			warn_user("%s is down already", n->text);
	}
}

int command_impact(struct options *o)
{
	struct targets targets = { 0 };
	struct fabric fabric;

	if (!o->argument_count)
		die(EXIT_USAGE,
		    "impact needs one or more cables or switches; see 'ibherald impact --help'");
	fabric_need_servers(&fabric, o);
	targets_of_command(&targets, o, &fabric.snapshot, false);
	snapshot_load_ports(&fabric.snapshot, "");
	snapshot_load_links(&fabric.snapshot, "");
	check_targets(&targets, &fabric);
	json_t *master =
		json_array_get(json_object_get(fabric.reached.all[0].status, "subnet_managers"), 0);
	json_t *answer = what_if_answer(&fabric.snapshot.store, &targets,
					strcmp(json_get_text(master, "state"), "master") ?
						0 :
						json_get_guid(master, "guid"));
	bool is_safe = json_get_flag(answer, "ok");

	if (o->json)
		print_json(answer);
	else
		print_impact(answer);
	json_decref(answer);
	targets_free(&targets);
	fabric_close(&fabric);
	return is_safe ? 0 : EXIT_NO;
}
