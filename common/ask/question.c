/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/ask/question.h"
#include "common/model/address/place.h"
#include "common/util/base.h"
#include "common/util/need.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

/* The span reaches further back than forward, as a timeout is logged well after its cause. */
#define TIME_BEFORE (10 * MINUTE)
#define TIME_AFTER (5 * MINUTE)
#define NO_BREAK_SPACE "\xc2\xa0"

void request_check(const struct why_request *r, const char *prefix, struct buffer *problem)
{
	const char *word = r->word_count == 1 ? r->words[0] : "";
	struct target target;

	if (r->at.time && r->around.time)
		buffer_printf(problem, "give either %sat or %saround", prefix, prefix);
	else if ((r->since || r->until) && (r->at.time || r->around.time))
		buffer_printf(problem, "give either %s%s or %s%s", prefix,
			      r->since ? "since" : "until", prefix, r->at.time ? "at" : "around");
	else if (r->until && !r->since)
		buffer_printf(problem, "%suntil needs %ssince; for one time use %sat", prefix,
			      prefix, prefix);
	else if (r->until && r->until < r->since)
		buffer_printf(problem, "%suntil is before %ssince", prefix, prefix);
	else if (!strncasecmp(word, "0x", 2) && !strpbrk(word, ":, ") &&
		 !target_parse(word, &target))
		buffer_printf(
			problem,
			"\"%s\" is not a host name, LID, GID or GUID; see 'ibherald why --help'",
			word);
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

/* Whether the first of @count words is a rail with no host, or begins one. */
static bool is_lone_rail(char **words, int count)
{
	char *word = need(strdup(count ? words[0] : ""));
	struct rail rail;
	bool is_lone = !strcasecmp(word, "hca") || (rail_cut(word, &rail) && !*word);

	free(word);
	return is_lone;
}

/*
 * Adds the targets and rails in @words. A device name that stands alone belongs to the hosts before
 * it, or to all hosts if there are none. A host that is also named without a device counts with all
 * its ports.
 */
static void add_words(struct question *q, char **words, int count, const struct snapshot *snapshot)
{
	struct buffer hosts = { 0 }, whole = { 0 };

	for (int i = 0; i < count; i++) {
		char *word = need(strdup(words[i]));
		unsigned int num = port_in(words + i + 1, count - i - 1);
		struct rail rail;
		bool has_rail = !is_switch_or_cable(snapshot, word) && rail_cut(word, &rail);

		if ((*word || !has_rail) && strcasecmp(word, "hca") != 0) {
			buffer_free(&hosts);
			buffer_printf(&hosts, "%s", word);
			if (num && !has_rail)
				buffer_printf(&hosts, ":%u", num);
			targets_add(&q->targets, snapshot, hosts.len ? hosts.data : "", false);
		}
		if (has_rail) {
			rail.num = num ? num : rail.num;
			rails_add(&q->rails, rail, hosts.len ? hosts.data : "");
		}
		i += num ? 2 : 0;
		if (!has_rail && !is_lone_rail(words + i + 1, count - i - 1))
			buffer_printf(&whole, "%s,", word);
		free(word);
	}
	rails_remove(&q->rails, whole.len ? whole.data : "");
	buffer_free(&whole);
	buffer_free(&hosts);
}

/*
 * Reads the words as targets. Returns false if they look like a pasted line instead, quoted or not.
 */
static bool read_as_targets(struct question *q, const struct why_request *r,
			    struct snapshot *snapshot, struct when *typed)
{
	int count = cut_time(r->words, r->word_count, typed);
	size_t known = 0, words = 0;
	struct target target;
	struct when when;

	/* Two words may be "lid 7", as it stands in a log. */
	if (r->word_count == 2 && target_parse(q->words.data, &target))
		targets_add(&q->targets, snapshot, q->words.data, false);
	else
		add_words(q, r->words, count, snapshot);
	if (q->targets.problem.len)
		return r->word_count > 1 || !strchr(q->words.data, ' ');
	if (!are_all_names(&q->targets))
		return false;
	targets_find(&q->targets, snapshot);
	for (const struct named_target *n = q->targets.all; n < q->targets.all + q->targets.count;
	     n++) {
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

/*
 * Reads the text as host names with white space between them, and returns false if it is not.
 * Unlike in a pasted line, unknown names are kept, so that they are reported.
 */
static bool read_as_list(struct question *q, struct snapshot *snapshot)
{
	char *copy = need(strdup(q->words.data)), *rest = copy;
	size_t known = 0;
	bool is_list = true;

	forget_targets(q);
	for (char *word; is_list && (word = strsep(&rest, " \t\r\n"));) {
		is_list = !*word || (isalpha((unsigned char)*word) && !strpbrk(word, ":=/") &&
				     !rail_cut(word, &(struct rail){ 0 }));
		if (is_list && *word)
			targets_add(&q->targets, snapshot, word, false);
	}
	free(copy);
	if (!is_list || q->targets.problem.len || !are_all_names(&q->targets))
		return false;
	targets_find(&q->targets, snapshot);
	for (const struct named_target *n = q->targets.all; n < q->targets.all + q->targets.count;
	     n++) {
		if (!n->is_known && !strpbrk(n->text, "0123456789"))
			return false;
		known += n->is_known;
	}
	return known;
}

/* Returns the time that stands in the line, if one does. */
static struct when read_as_line(struct question *q, const struct why_request *r,
				struct snapshot *snapshot)
{
	forget_targets(q);
	struct log_line line = log_line_read(q->words.data, &q->targets, &q->rails, snapshot);

	q->is_pasted = true;
	if (line.unparsed_time.len && !line.when.time && !request_has_time(r) && !r->job_id)
		add_unchecked(
			q,
			"the time in the line, %s, is not understood, so this is only about now (add --around TIME)",
			line.unparsed_time.data);
	if (line.route_problem.len)
		add_unchecked(q, "%s", line.route_problem.data);
	/* The peer is one of the job's nodes. */
	if (line.lacks_peer && !r->job_id)
		add_unchecked(q, "the line does not name the peer, so that was not looked at");
	buffer_free(&line.unparsed_time);
	buffer_free(&line.route_problem);
	return line.when;
}

/* Returns the span of the run. */
static struct when add_run(struct question *q, const struct job_run *run, struct snapshot *snapshot)
{
	targets_add(&q->targets, snapshot, run->nodes.data, false);
	targets_find(&q->targets, snapshot);
	buffer_printf(&q->words, "%s%s", q->words.len ? " " : "", run->nodes.data);
	/* Slurm gives whole seconds. */
	return (struct when){ run->from,
			      (run->until == NEVER ? clock_wall() : run->until + SEC) - run->from };
}

void question_read(struct question *q, const struct why_request *r, size_t run,
		   struct snapshot *snapshot)
{
	struct when at = { 0 }, around = { 0 };

	need_success(buffer_add(&q->words, r->text->data, r->text->len));
	make_plain(&q->words);
	if (r->has_input || !read_as_targets(q, r, snapshot, &at)) {
		at = (struct when){ 0 };
		if (!read_as_list(q, snapshot))
			around = read_as_line(q, r, snapshot);
	}
	if (r->job_id) {
		at = add_run(q, &r->job.runs[run], snapshot);
		around = (struct when){ 0 };
	}
	if (r->job.lacks_runs && !request_has_time(r))
		add_unchecked(q, "the job was requeued, and sacct does not tell of every run");
	q->has_pasted_time = around.time && !request_has_time(r);
	if (request_has_time(r)) {
		at = r->at;
		around = r->around;
	}
	if (r->since)
		at = (struct when){ r->since, (r->until ? r->until : clock_wall()) - r->since + 1 };
	set_span(q, at, around);
}

void question_free(struct question *q)
{
	forget_targets(q);
	buffer_free(&q->words);
	buffer_free(&q->unchecked);
	buffer_free(&q->hosts_of_places);
}
