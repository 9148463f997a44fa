/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/digest.h"

#include <stdlib.h>
#include <string.h>

#include "common/model/place.h"
#include "common/util/array.h"
#include "common/util/fold.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

/* More lines of one kind than this become one. */
#define ALIKE_MAX 3
#define LINE_LEN 1000
#define ENDING "And more; run: ibherald log --since 1h"

void names_add(struct names *names, const char *name)
{
	char **added = *name ? ARRAY_APPEND(names->all, names->count) : NULL;

	if (!*name)
		names->nameless++;
	else if (!added || !(*added = strdup(name)))
		names->has_failed = true;
}

void names_free(struct names *names)
{
	while (names->count)
		free(names->all[--names->count]);
	free(names->all);
	*names = (struct names){ 0 };
}

void digest_name(char name[LABEL_LEN], const struct event *e)
{
	char room[NAME_LEN];

	if (event_subject(e) == SUBJECT_LINK)
		text_format(name, LABEL_LEN, "%s:%u", switch_short_name(room, e->peer.name),
			    e->peer.num);
	else if (event_subject(e) == SUBJECT_SWITCH)
		text_copy(name, LABEL_LEN, switch_short_name(room, e->port.name));
	else
		text_copy(name, LABEL_LEN, e->port.host);
}

static void write_names(struct buffer *out, struct names *names)
{
	out->failed |= names->has_failed;
	if (!names->count || out->failed)
		return;
	buffer_printf(out, ": ");
	hostlist_fold(out, names->all, names->count);
	if (names->nameless)
		buffer_printf(out, " and %zu with no name", names->nameless);
}

static void write_ports(struct buffer *out, const struct piece *first, size_t count)
{
	struct names hosts = { 0 };

	for (const struct piece *p = first; p < first + count && p->ports; p++) {
		hosts.nameless += p->ports->nameless;
		hosts.has_failed |= p->ports->has_failed;
		for (size_t i = 0; !hosts.has_failed && i < p->ports->count; i++)
			names_add(&hosts, p->ports->all[i]);
	}
	size_t ports = hosts.count + hosts.nameless;

	if (ports)
		buffer_printf(out, "; %zu %s %s with %s", ports,
			      plural(ports, "port is", "ports are"), first->ports_are,
			      plural(count, "it", "them"));
	write_names(out, &hosts);
	names_free(&hosts);
}

static void write_line(struct buffer *out, const struct piece *first, size_t count)
{
	char lasted[DURATION_TEXT_LEN];
	struct names subjects = { 0 };

	if (first->course == COURSE_STILL)
		buffer_printf(out, "Still not mended: ");
	else if (first->course == COURSE_BRIEF)
		buffer_printf(out, "Over again after %s: ", duration_format(lasted, first->lasted));
	if (count > 1) {
		buffer_printf(out, "%zu %s", count, first->many);
		for (size_t i = 0; i < count; i++)
			names_add(&subjects, first[i].name);
		write_names(out, &subjects);
		names_free(&subjects);
	} else {
		buffer_printf(out, "%s", first->text);
		if (first->times > 1)
			buffer_printf(out, " (%u times)", first->times);
	}
	write_ports(out, first, count);
}

/* One piece, or several alike. */
struct line {
	const struct piece *first;
	size_t count;
};

/* Returns false if there is no room for it. */
static bool add_line(struct buffer *text, struct line line)
{
	struct buffer whole = { 0 };
	char cut[LINE_LEN];

	write_line(&whole, line.first, line.count);
	text->failed |= whole.failed;
	text_clean(cut, sizeof(cut), whole.failed ? "" : whole.data, SIZE_MAX);

	const char *mark = strlen(cut) < whole.len ? "..." : "";
	bool fits = text->len + strlen(cut) + strlen(mark) + sizeof(ENDING) < DIGEST_TEXT_MAX;

	buffer_printf(text, "%s%s%s", text->len ? "\n" : "", fits ? cut : ENDING, fits ? mark : "");
	buffer_free(&whole);
	return fits;
}

static int compare_kinds(const struct piece *a, const struct piece *b)
{
	int order = compare_numbers(a->course, b->course);

	return order ? order : strcmp(a->many ? a->many : "", b->many ? b->many : "");
}

static int compare_pieces(const void *x, const void *y)
{
	const struct piece *a = x, *b = y;
	int order = compare_kinds(a, b);

	return order ? order : compare_numbers((uint64_t)a->time, (uint64_t)b->time);
}

/* What is wrong now comes first, so that it is what a phone shows and is never cut off. */
static int compare_lines(const void *x, const void *y)
{
	const struct piece *a = ((const struct line *)x)->first,
			   *b = ((const struct line *)y)->first;
	int order = compare_numbers(a->course > COURSE_STILL, b->course > COURSE_STILL);

	if (!order)
		order = b->is_critical - a->is_critical;
	return order ? order : compare_numbers((uint64_t)a->time, (uint64_t)b->time);
}

static size_t count_alike(const struct piece *first, const struct piece *end)
{
	size_t count = 1;

	while (first->many && first + count < end && !compare_kinds(first, first + count))
		count++;
	return count > ALIKE_MAX ? count : 1;
}

int digest_write(struct piece *pieces, size_t count, struct buffer *text)
{
	struct line *lines = calloc(count + 1, sizeof(*lines));
	size_t line_count = 0, written = 0;

	if (!lines)
		return -1;
	if (count)
		qsort(pieces, count, sizeof(*pieces), compare_pieces);
	for (size_t at = 0; at < count; at += lines[line_count++].count)
		lines[line_count] =
			(struct line){ &pieces[at], count_alike(&pieces[at], pieces + count) };
	qsort(lines, line_count, sizeof(*lines), compare_lines);
	while (written < line_count && add_line(text, lines[written]))
		written++;
	free(lines);
	return text->failed ? -1 : 0;
}
