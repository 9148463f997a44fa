/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/clues.h"
#include "client/cmd/die.h"
#include "client/cmd/question.h"
#include "client/cmd/slurm.h"
#include "common/model/place.h"
#include "common/util/base.h"
#include "common/util/hostlist.h"

/* A timeout is told well after its cause. */
#define TIME_BEFORE (10 * MINUTE)
#define TIME_AFTER (5 * MINUTE)
#define PASTE_MAX MIB

void question_check(const struct options *o)
{
	struct target target;

	if (!o->argument_count && !o->job)
		die(EXIT_USAGE,
		    "why needs one or more hosts or addresses, an error line, or --job ID; see 'ibherald why --help'");
	if (o->at.time && o->around.time)
		die(EXIT_USAGE, "give either --at or --around");
	if (o->argument_count == 1 && !strncasecmp(o->arguments[0], "0x", 2) &&
	    !strpbrk(o->arguments[0], ":, ") && !target_parse(o->arguments[0], &target))
		die(EXIT_USAGE,
		    "\"%s\" is not a host name, LID, GID or GUID; see 'ibherald why --help'",
		    o->arguments[0]);
}

static void read_words(struct question *q, const struct options *o)
{
	buffer_add(&q->words, "", 0);
	for (int i = 0; i < o->argument_count; i++) {
		if (i)
			buffer_add(&q->words, " ", 1);
		if (strcmp(o->arguments[i], "-") != 0) {
			buffer_printf(&q->words, "%s", o->arguments[i]);
			continue;
		}
		q->is_pasted = true;
		if (buffer_read_file(&q->words, AT_FDCWD, "/dev/stdin", PASTE_MAX) < 0)
			die(EXIT_USAGE, "cannot read the input: %s",
			    errno == EFBIG ? "it is longer than 1 MiB" : strerror(errno));
	}
	need(q->words.data);
}

static bool are_all_names(const struct targets *t)
{
	for (size_t i = 0; i < t->count; i++) {
		if (!named_may_exist(&t->all[i]))
			return false;
	}
	return true;
}

/* The words are targets, unless they are a line that has been pasted, with quotes or without. */
static bool read_as_targets(struct question *q, const struct options *o, struct atlas *atlas)
{
	size_t known = 0, words = 0;
	struct target target;

	/* Two words may be "lid 7", as it stands in a log. */
	if (o->argument_count == 2 && target_parse(q->words.data, &target))
		targets_add(&q->targets, atlas, q->words.data, false);
	for (int i = 0, count = q->targets.count ? 0 : o->argument_count; i < count; i++)
		targets_add(&q->targets, atlas, o->arguments[i], false);
	if (!are_all_names(&q->targets))
		return false;
	targets_find(&q->targets, atlas);
	for (const struct named *n = q->targets.all; n < q->targets.all + q->targets.count; n++) {
		known += n->is_known;
		words += !n->is_known && !strpbrk(n->text, "0123456789");
	}
	return words < 2 || words < known;
}

static void set_span(struct question *q, struct when at, struct when around)
{
	int64_t now = clock_wall();

	q->is_now = !at.time && !around.time;
	q->at = at.time ? at.time : around.time;
	q->from = q->until = now;
	if (at.time) {
		q->from = at.time;
		q->until = at.time + at.lasts - 1;
	} else if (around.time) {
		q->from = around.time - TIME_BEFORE;
		q->until = around.time + MAX(TIME_AFTER, around.lasts - 1);
	}
	q->until = MAX(MIN(q->until, now), q->from);
}

void question_read(struct question *q, const struct options *o, struct atlas *atlas)
{
	struct when at = o->at, around = o->around, pasted = { 0 };

	read_words(q, o);
	if (q->is_pasted || !read_as_targets(q, o, atlas)) {
		q->is_pasted = true;
		targets_free(&q->targets);
		clues_take(q->words.data, &q->targets, atlas, &pasted);
		targets_find(&q->targets, atlas);
	}
	if (o->job) {
		struct slurm_job job = slurm_find_job(o->job);

		targets_add(&q->targets, atlas, job.nodes, false);
		targets_find(&q->targets, atlas);
		buffer_printf(&q->words, "%s%s", q->words.len ? " " : "", job.nodes);
		/* Slurm gives whole seconds. */
		if (!at.time && !around.time)
			at = (struct when){ job.from, (job.until ? job.until + SEC : clock_wall()) -
							      job.from };
		free(job.nodes);
	}
	q->has_pasted_time = pasted.time && !at.time && !around.time;
	set_span(q, at, q->has_pasted_time ? pasted : around);
}

void question_free(struct question *q)
{
	targets_free(&q->targets);
	buffer_free(&q->words);
}
