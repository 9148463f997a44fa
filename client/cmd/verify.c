/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald verify, which compares the fabric with a plan. */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/atlas.h"
#include "client/cmd/cabling.h"
#include "client/cmd/commands.h"
#include "client/cmd/die.h"
#include "client/cmd/present.h"
#include "client/cmd/print.h"
#include "common/model/event_text.h"
#include "common/model/json.h"
#include "common/util/text.h"

enum difference { MISSING, MISWIRED, UNEXPECTED, SLOWER, UNSEEN, REPLACED, DIFFERENCES };

static const char *const difference_names[DIFFERENCES] = { "missing", "miswired", "unexpected",
							   "slower",  "unknown",  "replaced" };

struct comparison {
	const struct store *store;
	bool can_tell_fdr10; /* from QDR, which takes the tables of a master */
	struct cabling plan, fabric; /* the fabric's cables that are down are left out */
	json_t *successors; /* by the GUID of a node that has been replaced, the one in its place */
	json_t *findings[DIFFERENCES];
};

static void add_cable(void *comparison, json_t *link)
{
	struct comparison *c = comparison;
	struct wire wire = { .rate = json_to_rate(link),
			     .state = json_get_word(link, "state", state_names, STATES) };

	for (int i = 0; i < 2; i++) {
		json_to_peer(json_object_get(link, end_names[i]), &wire.ends[i]);
		wire.is_on_switch[i] = store_switch(c->store, wire.ends[i].node_guid) != NULL;
	}
	if (wire.state != STATE_DOWN)
		cabling_add(&c->fabric, &wire);
}

static void PRINTF_LIKE(5, 6)
	note(struct comparison *c, enum difference kind, const struct wire *wire,
	     const struct peer *found, const char *format, ...)
{
	char text[EVENT_TEXT_LEN];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	json_array_append_new(
		c->findings[kind],
		need(json_pack("{ss so so so* ss}", "kind", difference_names[kind], "port",
			       json_peer(&wire->ends[0]), "peer", json_peer(&wire->ends[1]),
			       "found", found ? json_peer(found) : NULL, "text", text)));
}

/* The end of a planned cable, or of the node that has taken its node's place. */
static struct peer as_it_is_now(const struct comparison *c, struct peer end)
{
	char guid[GUID_TEXT_LEN];
	const json_t *successor = json_object_get(c->successors, guid_format(guid, end.node_guid));
	struct peer now;

	if (!successor)
		return end;
	json_to_peer(successor, &now);
	now.num = end.num;
	return now;
}

/* A node is replaced if it is nowhere, and one of its kind that the plan lacks has its cable. */
static bool find_successor(struct comparison *c, const struct wire *planned, int gone)
{
	char guid[GUID_TEXT_LEN], new_guid[GUID_TEXT_LEN], place[LABEL_LEN];
	const struct peer *old = &planned->ends[gone];
	struct peer stayed = as_it_is_now(c, planned->ends[1 - gone]);
	int far;
	const struct wire *found = cabling_at(&c->fabric, &stayed, &far);

	guid_format(guid, old->node_guid);
	if (!found || found->is_on_switch[far] != planned->is_on_switch[gone] ||
	    json_object_get(c->successors, guid))
		return false;
	const struct peer *new = &found->ends[far];

	if (index_get(&c->fabric.by_node, old->node_guid) ||
	    index_get(&c->plan.by_node, new->node_guid))
		return false;
	json_object_set_new(c->successors, guid, json_peer(new));
	note(c, REPLACED, planned, new, "%s (%s) has taken the place of %s (%s) on %s", new->name,
	     guid_format(new_guid, new->node_guid), old->name, guid, peer_label(place, &stayed));
	return true;
}

static void find_successors(struct comparison *c)
{
	/* A new switch may have new adapters on it, which are found in the next round. */
	for (bool found = true; found;) {
		found = false;
		for (size_t i = 0; i < c->plan.count; i++) {
			if (find_successor(c, c->plan.all[i], 0) ||
			    find_successor(c, c->plan.all[i], 1))
				found = true;
		}
	}
}

static void check_present(struct comparison *c, const struct wire *planned,
			  const struct wire *found, const char *first, const char *second)
{
	struct rate was = planned->rate, is = found->rate;

	if (was.speed == SPEED_FDR10 && !c->can_tell_fdr10)
		was.speed = SPEED_QDR;
	if (found->state != STATE_UP)
		note(c, UNSEEN, planned, NULL, "%s to %s is out of view", first, second);
	else if (is.lanes && rate_is_lower(is, was))
		note(c, SLOWER, planned, NULL, "%s to %s is %ux %s, and should be %ux %s", first,
		     second, is.lanes, speed_names[is.speed], was.lanes, speed_names[was.speed]);
}

static void check_planned(struct comparison *c, const struct wire *planned)
{
	struct peer ends[2] = { as_it_is_now(c, planned->ends[0]),
				as_it_is_now(c, planned->ends[1]) };
	char labels[2][LABEL_LEN], elsewhere[LABEL_LEN];
	struct wire *found[2];
	int far[2];

	for (int i = 0; i < 2; i++) {
		peer_label(labels[i], &ends[i]);
		found[i] = cabling_at(&c->fabric, &ends[i], &far[i]);
		if (found[i])
			found[i]->is_accounted_for = true;
	}
	/* Where a host has gone says more than who is in its place. */
	int at = found[1] && (!found[0] || !planned->is_on_switch[1]) ? 1 : 0;

	if (!found[at])
		note(c, MISSING, planned, NULL, "%s to %s", labels[0], labels[1]);
	else if (found[0] == found[1])
		check_present(c, planned, found[0], labels[0], labels[1]);
	else
		note(c, MISWIRED, planned, &found[at]->ends[far[at]],
		     "%s is cabled to %s, and should be to %s", labels[at],
		     peer_label(elsewhere, &found[at]->ends[far[at]]), labels[1 - at]);
}

static void compare(struct comparison *c)
{
	char first[LABEL_LEN], second[LABEL_LEN];

	find_successors(c);
	for (size_t i = 0; i < c->plan.count; i++)
		check_planned(c, c->plan.all[i]);
	for (size_t i = 0; i < c->fabric.count; i++) {
		const struct wire *w = c->fabric.all[i];

		if (!w->is_accounted_for)
			note(c, UNEXPECTED, w, NULL, "%s to %s", peer_label(first, &w->ends[1]),
			     peer_label(second, &w->ends[0]));
	}
}

static void print_findings(const struct comparison *c, const json_t *all, size_t faults)
{
	json_t *finding;
	size_t i;

	json_array_foreach(all, i, finding) {
		const char *kind = json_get_text(finding, "kind");

		print_word(strcmp(kind, difference_names[REPLACED]) ? kind : "note", 12);
		print_clean(json_get_text(finding, "text"));
		printf("%s\n", strcmp(kind, difference_names[REPLACED]) ? "" : "; it was replaced");
	}
	if (faults)
		printf("%zu %s from the file's %zu %s\n", faults,
		       plural(faults, "difference", "differences"), c->plan.count,
		       plural(c->plan.count, "cable", "cables"));
	else
		printf("the fabric is cabled as in the file: %zu %s\n", c->plan.count,
		       plural(c->plan.count, "cable", "cables"));
}

int command_verify(struct options *o)
{
	struct comparison c = { .successors = need(json_object()) };
	json_t *all = need(json_array());
	struct atlas atlas;

	if (o->argument_count != 1)
		die(EXIT_USAGE, "verify needs one file, with the output of ibnetdiscover");
	cabling_read(&c.plan, o->arguments[0]);
	atlas_need_servers(&atlas, o);
	c.store = &atlas.store;
	c.can_tell_fdr10 = !strcmp(json_get_text(atlas.reached.all[0].status, "role"),
				   role_names[ROLE_MASTER]);
	present_each(&atlas.reached, "links", "", add_cable, NULL, &c);
	for (int kind = 0; kind < DIFFERENCES; kind++)
		c.findings[kind] = need(json_array());
	compare(&c);
	size_t notes = json_array_size(c.findings[REPLACED]);

	for (int kind = 0; kind < DIFFERENCES; kind++) {
		json_array_extend(all, c.findings[kind]);
		json_decref(c.findings[kind]);
	}
	size_t faults = json_array_size(all) - notes;
	json_t *answer = need(json_pack("{sb sI so}", "ok", !faults, "cables",
					(json_int_t)c.plan.count, "findings", all));

	if (o->json)
		print_json(answer);
	else
		print_findings(&c, all, faults);
	present_warn_of_lost_view(&atlas.reached);
	json_decref(answer);
	json_decref(c.successors);
	cabling_free(&c.plan);
	cabling_free(&c.fabric);
	atlas_close(&atlas);
	return faults ? EXIT_NO : 0;
}
