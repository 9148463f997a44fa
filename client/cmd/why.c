/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald why */
#include <fcntl.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/fabric/merged_lists.h"
#include "client/cmd/job/root_jobs.h"
#include "client/cmd/job/slurm.h"
#include "client/cmd/output/print.h"
#include "client/cmd/output/why_text.h"
#include "common/ask/why.h"

#define PASTE_MAX MIB

/* Joins the arguments, with standard input in place of "-". Returns whether there was a "-". */
static bool read_text(struct buffer *text, const struct options *o)
{
	bool has_input = false;

	buffer_add(text, "", 0);
	for (int i = 0; i < o->argument_count; i++) {
		if (i)
			buffer_add(text, " ", 1);
		if (strcmp(o->arguments[i], "-") != 0) {
			buffer_printf(text, "%s", o->arguments[i]);
			continue;
		}
		has_input = true;
		if (buffer_read_file(text, AT_FDCWD, "/dev/stdin", PASTE_MAX) < 0)
			die(EXIT_USAGE, "cannot read the input: %s",
			    errno == EFBIG ? "it is longer than 1 MiB" : strerror(errno));
	}
	need(text->data);
	return has_input;
}

static struct why_request read_request(const struct options *o, struct buffer *text)
{
	struct why_request r = { .words = o->arguments,
				 .word_count = o->argument_count,
				 .text = text,
				 .at = o->at,
				 .around = o->around,
				 .since = o->since,
				 .until = o->until,
				 .job_id = o->job };
	struct buffer problem = { 0 };

	if (!o->argument_count && !o->job)
		die(EXIT_USAGE,
		    "why needs one or more hosts or addresses, an error line, or --job ID; see 'ibherald why --help'");
	request_check(&r, "--", &problem);
	if (problem.len)
		die(EXIT_USAGE, "%s", problem.data);
	r.has_input = read_text(text, o);
	if (o->job)
		r.job = slurm_find_job(o->job);
	/* A time from the options replaces the times of the job's runs, so the runs are merged. */
	if (request_has_time(&r))
		slurm_job_join(&r.job);
	return r;
}

static bool has_known_target(const json_t *answer)
{
	return json_array_size(json_object_get(answer, "ports")) ||
	       json_array_size(json_object_get(answer, "switches"));
}

/* Says which targets are unknown, in each run of a job. Returns whether any is known. */
static bool review_targets(const json_t *answer)
{
	const json_t *runs = json_object_get(answer, "runs");
	bool is_any_known = false;

	for (size_t i = 0; i < MAX(json_array_size(runs), 1); i++) {
		const json_t *run = runs ? json_array_get(runs, i) : answer;

		warn_of_each(json_object_get(run, "unknown"));
		is_any_known |= has_known_target(run);
	}
	return is_any_known;
}

int command_why(struct options *o)
{
	struct buffer text = { 0 }, problem = { 0 };
	struct why_request request = read_request(o, &text);
	struct fabric fabric;

	o->inspection_wait = request_has_time(&request) ? 0 : WHY_INSPECTION_WAIT;
	fabric_open(&fabric, o, FROM_EITHER);
	if (!fabric.reached.count && !*fabric.state_dir)
		die_unreachable(fabric.reached.errors.data);
	json_t *answer = why_answer(&request, &fabric.snapshot, &problem);

	if (!answer)
		die(EXIT_USAGE, "%s", problem.data);
	bool is_any_known = review_targets(answer);

	root_jobs_add(answer);
	if (!fabric.snapshot.is_live)
		warn_user("this is from the journal alone, which may be out of date");
	else if (!json_object_get(answer, "at"))
		merged_lists_warn_of_lost_view(&fabric.reached);
	if (o->json)
		print_json(answer);
	else
		why_print(answer);
	json_decref(answer);
	fabric_close(&fabric);
	slurm_job_free(&request.job);
	buffer_free(&text);
	return is_any_known ? 0 : EXIT_NO;
}
