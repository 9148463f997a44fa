/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald verify, which compares the fabric with a plan. */
#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/fabric.h"
#include "client/cmd/fabric/merged_lists.h"
#include "client/cmd/output/print.h"
#include "common/model/json.h"
#include "common/plan/plan.h"
#include "common/util/text.h"

/* Unknown names come first, as they may explain the rest. */
static const enum plan_difference_kind printing_order[PLAN_DIFFERENCE_KINDS] = {
	PLAN_UNKNOWN_NAME, PLAN_MISSING, PLAN_MISWIRED, PLAN_UNEXPECTED,
	PLAN_SLOWER,	   PLAN_UNSEEN,	 PLAN_REPLACED
};

struct verification {
	struct plan *plan;
	const struct store *store;
	struct cabling cabling;
	bool can_tell_fdr10, as_json;
	size_t counts[PLAN_DIFFERENCE_KINDS], printed;
	enum plan_difference_kind printing;
};

static struct plan *read_plan(const char *path)
{
	struct buffer file = { 0 };
	char error[PLAN_ERROR_LEN];

	if (buffer_read_file(&file, AT_FDCWD, strcmp(path, "-") ? path : "/dev/stdin",
			     PLAN_TEXT_MAX) < 0)
		die(EXIT_USAGE, "cannot read %s: %s", path,
		    errno == EFBIG ? "it is larger than 64 MiB" : strerror(errno));
	struct plan *plan = plan_parse(file.data, file.len, error, sizeof(error));

	buffer_free(&file);
	if (!plan)
		die(EXIT_USAGE, "%s:%s%s", path, isdigit((unsigned char)*error) ? "" : " ", error);
	return plan;
}

static void add_cable(void *verification, json_t *link)
{
	struct verification *v = verification;
	struct cabling_entry cable = { .rate = json_to_rate(link),
				       .state = json_get_word(link, "state", state_names, STATES) };

	for (int i = 0; i < 2; i++) {
		const json_t *end = json_object_get(link, end_names[i]);

		json_to_peer(end, &cable.ends[i]);
		cable.is_on_switch[i] = store_switch(v->store, cable.ends[i].node_guid) != NULL;
		if (!cable.is_on_switch[i])
			cable.port_guids[i] = json_get_guid(end, "guid");
	}
	if (cabling_add(&v->cabling, &cable) < 0)
		need(NULL);
}

static void count_difference(void *verification, const struct plan_difference *d)
{
	struct verification *v = verification;

	v->counts[d->kind]++;
}

static void print_as_json(const struct plan_difference *d)
{
	json_t *finding =
		need(json_pack("{ss so so so* so* ss}", "kind", plan_difference_names[d->kind],
			       "port", json_peer(&d->ends[0]), "peer", json_peer(&d->ends[1]),
			       "found", d->found ? json_peer(d->found) : NULL, "row",
			       d->row ? json_integer(d->row) : NULL, "text", d->text));

	json_dumpf(finding, stdout, JSON_COMPACT);
	json_decref(finding);
}

static void print_as_text(const struct plan_difference *d)
{
	const char *word = plan_difference_names[d->kind];

	if (d->kind == PLAN_REPLACED)
		word = "note";
	else if (d->kind == PLAN_UNKNOWN_NAME)
		word = "not found";
	print_word(word, 12);
	print_clean(d->text);
	printf("%s\n", d->kind == PLAN_REPLACED ? "; it was replaced" : "");
}

static void print_difference(void *verification, const struct plan_difference *d)
{
	struct verification *v = verification;

	if (d->kind != v->printing)
		return;
	if (!v->as_json) {
		print_as_text(d);
		return;
	}
	if (v->printed++)
		putchar(',');
	print_as_json(d);
}

static void compare(struct verification *v, void (*note)(void *, const struct plan_difference *))
{
	if (plan_compare(v->plan, &v->cabling, v->can_tell_fdr10, note, v) < 0)
		need(NULL);
}

/* The findings would take many times the file's size, so each kind is found anew and not kept. */
static void print_findings(struct verification *v, size_t faults)
{
	size_t cables = plan_cable_count(v->plan);

	if (v->as_json)
		printf("{\"ok\":%s,\"cables\":%zu,\"findings\":[", faults ? "false" : "true",
		       cables);
	for (size_t i = 0; i < ARRAY_LEN(printing_order); i++) {
		v->printing = printing_order[i];
		if (v->counts[v->printing])
			compare(v, print_difference);
	}
	if (v->as_json)
		printf("]}\n");
	else if (faults)
		printf("%zu %s from the file's %zu %s\n", faults,
		       plural(faults, "difference", "differences"), cables,
		       plural(cables, "cable", "cables"));
	else
		printf("the fabric is cabled as in the file: %zu %s\n", cables,
		       plural(cables, "cable", "cables"));
}

int command_verify(struct options *o)
{
	struct verification v = { .as_json = o->json };
	struct fabric fabric;
	size_t faults = 0;

	if (o->argument_count != 1)
		die(EXIT_USAGE,
		    "verify needs one file: a table of cables, or the output of ibnetdiscover");
	v.plan = read_plan(o->arguments[0]);
	fabric_need_servers(&fabric, o);
	v.store = &fabric.snapshot.store;
	v.can_tell_fdr10 = !strcmp(json_get_text(fabric.reached.all[0].status, "role"),
				   role_names[ROLE_MASTER]);
	merged_lists_each(&fabric.reached, "links", "", add_cable, NULL, &v);
	compare(&v, count_difference);
	for (int kind = 0; kind < PLAN_DIFFERENCE_KINDS; kind++)
		faults += kind == PLAN_REPLACED ? 0 : v.counts[kind];
	print_findings(&v, faults);
	merged_lists_warn_of_lost_view(&fabric.reached);
	plan_free(v.plan);
	cabling_free(&v.cabling);
	fabric_close(&fabric);
	return faults ? EXIT_NO : 0;
}
