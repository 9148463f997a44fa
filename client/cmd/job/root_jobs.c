/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/job/root_jobs.h"
#include "client/cmd/job/slurm.h"
#include "common/util/hostlist.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

#define JOBS_NAMED 10
#define OPTION_LEN 48

enum field { FIELD_ID, FIELD_USER, FIELD_START, FIELD_END, FIELD_NODES, FIELDS };

static char *time_option(char out[OPTION_LEN], const char *option, int64_t time)
{
	time_t seconds = time / SEC;
	struct tm local;
	size_t len = (size_t)snprintf(out, OPTION_LEN, "%s", option);

	strftime(out + len, OPTION_LEN - len, "%FT%T", localtime_r(&seconds, &local));
	return out;
}

/* The controller forgets a job some minutes after its end, and not every site has accounting. */
static void list_jobs(struct buffer *lines, const json_t *answer)
{
	char from[OPTION_LEN], until[OPTION_LEN];
	char *squeue[] = {
		"squeue", "--noheader", "--all", "--states=all", "--format=%A|%u|%S|%e|%N", NULL
	};
	char *sacct[] = { "sacct",
			  "--noheader",
			  "--parsable2",
			  "--allocations",
			  "--duplicates",
			  "--allusers",
			  "--format=JobIDRaw,User,Start,End,NodeList",
			  time_option(from, "--starttime=", json_get_time(answer, "from")),
			  time_option(until, "--endtime=", json_get_time(answer, "until") + SEC),
			  NULL };

	slurm_run(squeue, lines);
	buffer_add(lines, "\n", 1);
	if (json_object_get(answer, "at"))
		slurm_run(sacct, lines);
}

/* Any text stops the expansion of a hostlist. */
static const char *stop_at_host(void *hosts, const char *node)
{
	json_t *host;
	size_t i, len = strcspn(node, ".");

	json_array_foreach((json_t *)hosts, i, host) {
		const char *name = json_string_value(host) ?: "";

		if (strcspn(name, ".") == len && !strncasecmp(name, node, len))
			return "";
	}
	return NULL;
}

static bool ran_at_root(char *fields[FIELDS], const json_t *tree, const json_t *answer)
{
	int64_t from, until;

	if (!fields[FIELD_NODES] || !time_parse(fields[FIELD_START], &from))
		return false;
	if (!time_parse(fields[FIELD_END], &until))
		until = NEVER - SEC;
	int64_t began_by = json_get_time(tree, "began_by"), ended = json_get_time(tree, "until");

	/* A job that ended in the first interval did not cause what went on after that. */
	if (until + SEC < began_by && (!ended || ended > began_by + SEC))
		return false;
	if (from > MIN(json_get_time(tree, "until") ?: NEVER, json_get_time(answer, "until")) ||
	    until + SEC < MAX(json_get_time(tree, "from"), json_get_time(answer, "from")))
		return false;
	for (const char *item; (item = text_item(&fields[FIELD_NODES]));) {
		const char *stopped =
			hostlist_expand(item, stop_at_host, json_object_get(tree, "hosts"));

		if (stopped && !*stopped)
			return true;
	}
	return false;
}

static void add_jobs(json_t *tree, json_t *answer, const char *lines)
{
	json_t *jobs = need(json_array()), *seen = need(json_object());
	char *copy = need(strdup(lines)), *rest = copy;
	struct buffer note = { 0 };

	buffer_printf(&note, "the jobs at the root %s:", json_get_text(tree, "place"));
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *fields[FIELDS];

		for (int i = 0; i < FIELDS; i++)
			fields[i] = strsep(&line, "|");
		if (!ran_at_root(fields, tree, answer) || json_object_get(seen, fields[FIELD_ID]))
			continue;
		json_object_set(seen, fields[FIELD_ID], json_true());
		if (json_array_size(jobs) < JOBS_NAMED)
			buffer_printf(&note, "%s %s of %s", json_array_size(jobs) ? "," : "",
				      fields[FIELD_ID], fields[FIELD_USER]);
		json_array_append_new(jobs, json_pack("{ss ss}", "id", fields[FIELD_ID], "user",
						      fields[FIELD_USER]));
	}
	if (json_array_size(jobs) > JOBS_NAMED)
		buffer_printf(&note, " and %zu more", json_array_size(jobs) - JOBS_NAMED);
	if (json_array_size(jobs)) {
		json_object_set(tree, "jobs", jobs);
		json_array_append_new(json_object_get(answer, "notes"),
				      json_pack("{so}", "text", json_take_text(&note)));
	}
	buffer_free(&note);
	json_decref(jobs);
	json_decref(seen);
	free(copy);
}

void root_jobs_add(json_t *answer)
{
	const json_t *trees = json_object_get(answer, "congestion");
	struct buffer lines = { 0 };
	json_t *tree;
	size_t i;

	if (json_array_size(trees))
		list_jobs(&lines, answer);
	json_array_foreach(trees, i, tree)
		add_jobs(tree, answer, need(lines.data));
	buffer_free(&lines);
}
