/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/die.h"
#include "client/cmd/question.h"
#include "common/model/place.h"
#include "common/util/base.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

/* A timeout is told well after its cause. */
#define TIME_BEFORE (10 * MINUTE)
#define TIME_AFTER (5 * MINUTE)
#define PASTE_MAX MIB
#define NO_BREAK_SPACE "\xc2\xa0"

static void check_options(const struct options *o)
{
	struct target target;

	if (!o->argument_count && !o->job)
		die(EXIT_USAGE,
		    "why needs one or more hosts or addresses, an error line, or --job ID; see 'ibherald why --help'");
	if (o->at.time && o->around.time)
		die(EXIT_USAGE, "give either --at or --around");
	if ((o->since || o->until) && (o->at.time || o->around.time))
		die(EXIT_USAGE, "give either --%s or --%s", o->since ? "since" : "until",
		    o->at.time ? "at" : "around");
	if (o->until && !o->since)
		die(EXIT_USAGE, "--until needs --since; for one time use --at");
	if (o->until && o->until < o->since)
		die(EXIT_USAGE, "--until is before --since");
	if (o->argument_count == 1 && !strncasecmp(o->arguments[0], "0x", 2) &&
	    !strpbrk(o->arguments[0], ":, ") && !target_parse(o->arguments[0], &target))
		die(EXIT_USAGE,
		    "\"%s\" is not a host name, LID, GID or GUID; see 'ibherald why --help'",
		    o->arguments[0]);
}

/* A terminal leaves its colour codes in what is copied, and a web page its no-break spaces. */
static void make_plain(struct buffer *words)
{
	char *out = words->data;

	for (const char *c = words->data; c < words->data + words->len; c++) {
		if (c[0] == '\033' && c[1] == '[') {
			c += strlen("\033[") + strspn(c + strlen("\033["), "0123456789;");
		} else if (!*c || !strncmp(c, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE))) {
			c += *c != '\0';
			*out++ = ' ';
		} else {
			*out++ = *c;
		}
	}
	*out = '\0';
	words->len = (size_t)(out - words->data);
}

static void read_words(struct request *r, const struct options *o)
{
	buffer_add(&r->words, "", 0);
	for (int i = 0; i < o->argument_count; i++) {
		if (i)
			buffer_add(&r->words, " ", 1);
		if (strcmp(o->arguments[i], "-") != 0) {
			buffer_printf(&r->words, "%s", o->arguments[i]);
			continue;
		}
		r->has_input = true;
		if (buffer_read_file(&r->words, AT_FDCWD, "/dev/stdin", PASTE_MAX) < 0)
			die(EXIT_USAGE, "cannot read the input: %s",
			    errno == EFBIG ? "it is longer than 1 MiB" : strerror(errno));
	}
	need(r->words.data);
	make_plain(&r->words);
}

static bool has_time(const struct options *o)
{
	return o->at.time || o->around.time || o->since;
}

void request_read(struct request *r, const struct options *o)
{
	*r = (struct request){ .options = o };
	check_options(o);
	read_words(r, o);
	if (o->job)
		r->job = slurm_find_job(o->job);
	/* A time that is given takes the place of those of the runs. */
	if (has_time(o))
		slurm_job_join(&r->job);
}

void request_free(struct request *r)
{
	buffer_free(&r->words);
	slurm_job_free(&r->job);
}

static void PRINTF_LIKE(2, 3) add_unchecked(struct question *q, const char *format, ...)
{
	char sentence[KIB];
	va_list args;

	va_start(args, format);
	text_vformat(sentence, sizeof(sentence), format, args);
	va_end(args);
	buffer_printf(&q->unchecked, "%s%s", q->unchecked.len ? "; " : "", sentence);
}

static bool are_all_names(const struct targets *t)
{
	for (size_t i = 0; i < t->count; i++) {
		if (!named_may_exist(&t->all[i]))
			return false;
	}
	return true;
}

/* Returns how many of the @count words come before a time, such as "yesterday 14:02". */
static int cut_time(char **words, int count, struct when *when)
{
	char text[LOCAL_TIME_LEN];

	for (int last = 2; last > 0; last--) {
		/* A number alone is a LID. */
		if (count <= last || !words[count - 1][strspn(words[count - 1], "0123456789")])
			continue;
		text_format(text, sizeof(text), "%s %s", last == 2 ? words[count - 2] : "",
			    words[count - 1]);
		if (when_parse(text, clock_wall(), when))
			return count - last;
	}
	*when = (struct when){ 0 };
	return count;
}

/* Returns the N of "port N", if the @count words begin with that; or 0. */
static unsigned int port_in(char **words, int count)
{
	uint64_t num;

	if (count < 2 || strcasecmp(words[0], "port") != 0 ||
	    !number_parse(words[1], 10, UINT8_MAX, &num))
		return 0;
	return (unsigned int)num;
}

/* A rail that stands alone is of the hosts before it, or else of all. */
static void add_words(struct question *q, char **words, int count, const struct atlas *atlas)
{
	struct buffer hosts = { 0 };

	for (int i = 0; i < count; i++) {
		char *word = need(strdup(words[i]));
		unsigned int num = port_in(words + i + 1, count - i - 1);
		struct rail rail;
		bool has_rail = !is_switch_or_cable(atlas, word) && rail_cut(word, &rail);

		if ((*word || !has_rail) && strcasecmp(word, "hca") != 0) {
			buffer_free(&hosts);
			buffer_printf(&hosts, "%s", word);
			if (num && !has_rail)
				buffer_printf(&hosts, ":%u", num);
			targets_add(&q->targets, atlas, hosts.len ? hosts.data : "", false);
		}
		if (has_rail) {
			rail.num = num ? num : rail.num;
			rails_add(&q->rails, rail, hosts.len ? hosts.data : "");
		}
		i += num ? 2 : 0;
		free(word);
	}
	buffer_free(&hosts);
}

/* The words are targets, unless they are a line that has been pasted, with quotes or without. */
static bool read_as_targets(struct question *q, const struct options *o, struct atlas *atlas,
			    struct when *typed)
{
	int count = cut_time(o->arguments, o->argument_count, typed);
	size_t known = 0, words = 0;
	struct target target;
	struct when when;

	/* Two words may be "lid 7", as it stands in a log. */
	if (o->argument_count == 2 && target_parse(q->words.data, &target))
		targets_add(&q->targets, atlas, q->words.data, false);
	else
		add_words(q, o->arguments, count, atlas);
	if (!are_all_names(&q->targets))
		return false;
	targets_find(&q->targets, atlas);
	for (const struct named *n = q->targets.all; n < q->targets.all + q->targets.count; n++) {
		if (!n->is_known && when_parse(n->text, clock_wall(), &when))
			return false;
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

static void forget_targets(struct question *q)
{
	targets_free(&q->targets);
	free(q->rails.all);
	q->rails = (struct rails){ 0 };
}

/* Returns the time that stands in the line, if one does. */
static struct when read_as_line(struct question *q, const struct options *o, struct atlas *atlas)
{
	forget_targets(q);
	struct clues clues = clues_take(q->words.data, &q->targets, &q->rails, atlas);

	q->is_pasted = true;
	if (clues.strange_time.len && !clues.when.time && !has_time(o) && !o->job)
		add_unchecked(
			q,
			"the time in the line, %s, is not understood, so this is only about now (add --around TIME)",
			clues.strange_time.data);
	if (clues.lost_route.len)
		add_unchecked(q, "%s", clues.lost_route.data);
	/* The peer is one of the job's nodes. */
	if (clues.lacks_peer && !o->job)
		add_unchecked(q, "the line does not name the peer, so that was not looked at");
	buffer_free(&clues.strange_time);
	buffer_free(&clues.lost_route);
	return clues.when;
}

/* Returns the span of the run. */
static struct when add_run(struct question *q, const struct slurm_run *run, struct atlas *atlas)
{
	targets_add(&q->targets, atlas, run->nodes.data, false);
	targets_find(&q->targets, atlas);
	buffer_printf(&q->words, "%s%s", q->words.len ? " " : "", run->nodes.data);
	/* Slurm gives whole seconds. */
	return (struct when){ run->from,
			      (run->until == NEVER ? clock_wall() : run->until + SEC) - run->from };
}

void question_read(struct question *q, const struct request *r, size_t run, struct atlas *atlas)
{
	const struct options *o = r->options;
	struct when at = { 0 }, around = { 0 };

	buffer_add(&q->words, "", 0);
	buffer_printf(&q->words, "%s", r->words.data);
	if (r->has_input || !read_as_targets(q, o, atlas, &at)) {
		at = (struct when){ 0 };
		around = read_as_line(q, o, atlas);
	}
	if (o->job) {
		at = add_run(q, &r->job.runs[run], atlas);
		around = (struct when){ 0 };
	}
	if (r->job.lacks_runs && !has_time(o))
		add_unchecked(q, "the job was requeued, and sacct does not tell of every run");
	q->has_pasted_time = around.time && !has_time(o);
	if (has_time(o)) {
		at = o->at;
		around = o->around;
	}
	if (o->since)
		at = (struct when){ o->since, (o->until ? o->until : clock_wall()) - o->since + 1 };
	set_span(q, at, around);
}

void question_free(struct question *q)
{
	forget_targets(q);
	buffer_free(&q->words);
	buffer_free(&q->unchecked);
}
