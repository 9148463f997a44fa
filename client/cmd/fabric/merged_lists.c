/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/fabric/merged_lists.h"
#include "common/model/json.h"
#include "common/util/text.h"

static bool is_known(const json_t *entry)
{
	return json_get_word(entry, "state", state_names, STATES) != STATE_UNKNOWN;
}

static bool kernel_is_unknown(const json_t *entry)
{
	return !strcmp(json_get_text(entry, "state"), "up") &&
	       !strcmp(json_get_text(entry, "host_state"), "unknown");
}

struct merge {
	void (*visit)(void *arg, json_t *entry);
	entry_noter *note;
	void *arg;
	/* True for each visited entry, or the entry itself if it may yet be replaced. */
	json_t *by_name;
	bool has_more_servers;
};

/*
 * Servers come with the best view first, and the first entry for a port wins. A later entry can
 * replace it only if it leaves the state of the port, or of the port's kernel, unknown.
 */
static void merge_entry(struct merge *m, json_t *entry)
{
	const json_t *port =
		json_object_get(entry, "port") ? json_object_get(entry, "port") : entry;
	char name[64];

	text_format(name, sizeof(name), "%s %d", json_get_text(port, "node_guid"),
		    (int)json_get_number(port, "num"));
	const json_t *earlier = json_object_get(m->by_name, name);

	if (json_is_true(earlier) || (earlier && !is_known(entry)))
		return;
	if (earlier && kernel_is_unknown(earlier) &&
	    strcmp(json_get_text(entry, "state"), "up") != 0)
		return;
	bool is_deferred = !is_known(entry) || (m->has_more_servers && kernel_is_unknown(entry));

	json_object_set(m->by_name, name, is_deferred ? entry : json_true());
	if (!is_deferred)
		m->visit(m->arg, entry);
}

/* The answer is parsed an entry at a time, as the whole tree would take twenty times its size. */
static void merge_answer(struct merge *m, const char *body, size_t server)
{
	const char *end = body + strlen(body);
	json_error_t error;

	for (const char *at = strchr(body, '['); at && (at = strchr(at, '{'));
	     at += error.position) {
		json_t *entry = json_loadb(at, (size_t)(end - at), JSON_DISABLE_EOF_CHECK, &error);

		if (!entry)
			die(EXIT_UNREACHABLE, "that is not an ibherald server; check --server");
		if (m->note)
			m->note(m->arg, entry, server);
		merge_entry(m, entry);
		json_decref(entry);
	}
}

void merged_lists_each(const struct reached *reached, const char *name, const char *query,
		       void (*visit)(void *arg, json_t *entry), entry_noter *note, void *arg)
{
	struct merge m = { visit, note, arg, need(json_object()), false };
	struct buffer target = { 0 };
	const char *key;
	json_t *entry;

	buffer_printf(&target, "/v1/%s?%s", name, query);
	for (size_t i = 0; i < reached->count; i++) {
		char *body = client_fetch(reached->all[i].client, need(target.data));

		m.has_more_servers = i + 1 < reached->count;
		merge_answer(&m, body, i);
		free(body);
	}
	json_object_foreach(m.by_name, key, entry) {
		if (!json_is_true(entry))
			visit(arg, entry);
	}
	json_decref(m.by_name);
	buffer_free(&target);
}

struct collection {
	json_t *entries;
	bool (*keep)(const json_t *entry);
};

static void collect(void *collection, json_t *entry)
{
	struct collection *c = collection;

	if (!c->keep || c->keep(entry))
		need_success(json_array_append(c->entries, entry));
}

json_t *merged_lists_get(const struct reached *reached, const char *name, const char *query,
			 bool (*keep)(const json_t *entry))
{
	struct collection c = { need(json_array()), keep };

	merged_lists_each(reached, name, query, collect, NULL, &c);
	return need(json_pack("{sO so}", "id", json_object_get(reached->all[0].status, "id"), name,
			      c.entries));
}

void merged_lists_warn_of_lost_view(const struct reached *reached)
{
	const json_t *best = reached->all[0].status;
	char reason[64];

	if (!json_get_flag(best, "view_lost"))
		return;
	text_clean(reason, sizeof(reason), json_get_text(best, "reason"),
		   strlen(json_get_text(best, "reason")));
	fprintf(stderr,
		"ibherald: the view is lost (%s), so a port that is unknown or not listed may be down\n",
		reason);
}
