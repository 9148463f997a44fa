/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/digest.h"

#include <stdlib.h>
#include <string.h>

#include "common/model/address/place.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

/* More lines of one kind than this become one. */
#define ALIKE_MAX 3
#define LINE_LEN 1000
#define ENDING "And more; run: ibherald log --since 1h"

void digest_name(char name[LABEL_LEN], const struct event *e)
{
	char room[NAME_LEN];

	if (event_subject(e) == SUBJECT_LINK)
		text_format(name, LABEL_LEN, "%s:%u", switch_short_name(room, e->peer.name),
			    e->peer.num);
	else if (event_is_finding(e) && !*e->port.host && e->port.num)
		text_format(name, LABEL_LEN, "%s:%u", switch_short_name(room, e->port.name),
			    e->port.num);
	else if (event_subject(e) == SUBJECT_SWITCH || (event_is_finding(e) && !e->port.num))
		text_copy(name, LABEL_LEN, switch_short_name(room, e->port.name));
	else
		text_copy(name, LABEL_LEN, e->port.host);
}

static void write_ports(struct buffer *out, const struct digest_entry *first, size_t count)
{
	struct host_names hosts = { 0 };

	for (const struct digest_entry *entry = first; entry < first + count && entry->ports;
	     entry++) {
		hosts.nameless += entry->ports->nameless;
		hosts.has_failed |= entry->ports->has_failed;
		for (size_t i = 0; !hosts.has_failed && i < entry->ports->count; i++)
			host_names_add(&hosts, entry->ports->all[i]);
	}
	host_names_write_with(out, &hosts, first->ports_are, plural(count, "it", "them"));
	host_names_free(&hosts);
}

static void write_line(struct buffer *out, const struct digest_entry *first, size_t count)
{
	char lasted[DURATION_TEXT_LEN];
	struct host_names subjects = { 0 };

	if (first->change == CHANGE_STILL_OPEN)
		buffer_printf(out, "Still not mended: ");
	else if (first->change == CHANGE_BRIEF)
		buffer_printf(out, "%s after %s: ", first->is_forgotten ? "Forgotten" : "Ended",
			      duration_format(lasted, first->lasted));
	if (count > 1) {
		buffer_printf(out, "%zu %s", count, first->many);
		for (size_t i = 0; i < count; i++)
			host_names_add(&subjects, first[i].name);
		host_names_write(out, &subjects);
		host_names_free(&subjects);
	} else {
		buffer_printf(out, "%s", first->text);
		if (first->times > 1)
			buffer_printf(out, " (%u times)", first->times);
	}
	write_ports(out, first, count);
}

/* One entry, or several entries of one kind that are merged. */
struct digest_line {
	const struct digest_entry *first;
	size_t count;
};

/* Returns false, and appends ENDING instead, if @line does not fit. */
static bool add_line(struct buffer *text, struct digest_line line)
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

static int compare_kinds(const struct digest_entry *a, const struct digest_entry *b)
{
	int order = compare_numbers(a->change, b->change) ?: a->is_forgotten - b->is_forgotten;

	return order ? order : strcmp(a->many ? a->many : "", b->many ? b->many : "");
}

static int compare_entries(const void *x, const void *y)
{
	const struct digest_entry *a = x, *b = y;
	int order = compare_kinds(a, b);

	return order ? order : compare_numbers((uint64_t)a->time, (uint64_t)b->time);
}

/* What is wrong now comes first, so that it is what a phone shows and is never cut off. */
static int compare_lines(const void *x, const void *y)
{
	const struct digest_entry *a = ((const struct digest_line *)x)->first,
				  *b = ((const struct digest_line *)y)->first;
	int order = compare_numbers(a->change > CHANGE_STILL_OPEN, b->change > CHANGE_STILL_OPEN);

	if (!order)
		order = b->is_critical - a->is_critical;
	return order ? order : compare_numbers((uint64_t)a->time, (uint64_t)b->time);
}

static size_t count_alike(const struct digest_entry *first, const struct digest_entry *end)
{
	size_t count = 1;

	while (first->many && first + count < end && !compare_kinds(first, first + count))
		count++;
	return count > ALIKE_MAX ? count : 1;
}

int digest_write(struct digest_entry *entries, size_t count, struct buffer *text)
{
	struct digest_line *lines = calloc(count + 1, sizeof(*lines));
	size_t line_count = 0, written = 0;

	if (!lines)
		return -1;
	if (count)
		qsort(entries, count, sizeof(*entries), compare_entries);
	for (size_t at = 0; at < count; at += lines[line_count++].count)
		lines[line_count] =
			(struct digest_line){ &entries[at],
					      count_alike(&entries[at], entries + count) };
	qsort(lines, line_count, sizeof(*lines), compare_lines);
	while (written < line_count && add_line(text, lines[written]))
		written++;
	free(lines);
	return text->failed ? -1 : 0;
}
