/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <string.h>

#include "common/plan/headings.h"

/* What the words of a heading say. */
enum {
	FIRST = 1 << 0,
	SECOND = 1 << 1,
	HOST = 1 << 2,
	SWITCH = 1 << 3,
	LEAF = 1 << 4,
	SPINE = 1 << 5,
	DEVICE = 1 << 6, /* either a node or a host's adapter */
	ADAPTER = 1 << 7,
	PORT = 1 << 8,
	NAME = 1 << 9,
	FILLER = 1 << 10,
	SIDES = FIRST | SECOND,
	SWITCHES = SWITCH | LEAF | SPINE,
	NODES = HOST | SWITCHES,
};

static const struct {
	unsigned int meaning;
	const char *words;
} vocabulary[] = {
	{ FIRST, "start source src from local near a 1" },
	{ SECOND, "end destination dest dst target to remote peer far b z 2" },
	{ HOST, "host node server system" },
	{ SWITCH, "switch sw" },
	{ LEAF, "leaf" },
	{ SPINE, "spine core director" },
	{ DEVICE, "device dev" },
	{ ADAPTER, "adapter hca nic ca card" },
	{ PORT, "port interface" },
	{ NAME, "name description desc" },
	{ FILLER, "fields number num no nr side ib" },
};

/* Returns the length of the longest word that @text begins with, or 0. */
static size_t longest_word(const char *text, unsigned int *meaning)
{
	size_t longest = 0;

	for (size_t i = 0; i < ARRAY_LEN(vocabulary); i++) {
		for (const char *word = vocabulary[i].words; *word; word += strspn(word, " ")) {
			size_t len = strcspn(word, " ");

			if (len > longest && !strncasecmp(text, word, len)) {
				longest = len;
				*meaning = vocabulary[i].meaning;
			}
			word += len;
		}
	}
	return longest;
}

/* A heading with any other word, such as "StartDeviceLocation", means nothing. */
static unsigned int meaning_of(const char *heading)
{
	unsigned int all = 0, meaning = 0;

	while (*heading) {
		size_t len = 1;

		if (isalnum((unsigned char)*heading)) {
			len = longest_word(heading, &meaning);
			if (!len)
				return 0;
			all |= meaning;
		}
		heading += len;
	}
	/* In "A end", the second word names no side. */
	return (all & SIDES) == SIDES ? all & ~SECOND : all;
}

struct headings {
	size_t count;
	unsigned int meanings[COLUMNS_MAX];
};

/* Counts the columns that say one of @any and none of @none. The first three go in @found. */
static size_t select_columns(const struct headings *h, unsigned int any, unsigned int none,
			     int found[3])
{
	size_t count = 0;

	for (size_t i = 0; i < h->count; i++) {
		if (!(h->meanings[i] & any) || h->meanings[i] & none)
			continue;
		if (count < 3)
			found[count] = (int)i;
		count++;
	}
	return count;
}

/* "Device" or "From" names a node only if there are not two columns that do so more clearly. */
static size_t select_names(const struct headings *h, int names[3])
{
	static const unsigned int clearest_first[] = { NODES, NODES | DEVICE,
						       NODES | DEVICE | SIDES,
						       NODES | DEVICE | SIDES | NAME };
	size_t count = select_columns(h, NODES, PORT | ADAPTER | DEVICE, names);

	for (size_t i = 0; i < ARRAY_LEN(clearest_first) && count < 2; i++)
		count = select_columns(h, clearest_first[i], PORT | ADAPTER, names);
	return count;
}

/* Returns the end whose name alone has one of the words in @meaning, or -1. */
static int end_with(const struct headings *h, const int names[2], unsigned int meaning)
{
	bool first = h->meanings[names[0]] & meaning, second = h->meanings[names[1]] & meaning;

	return first == second ? -1 : second;
}

/* Returns the end that the port or adapter in @column belongs to, or -1. */
static int end_of(const struct headings *h, const int names[2], int column)
{
	unsigned int meaning = h->meanings[column];
	int ports[3], end = end_with(h, names, meaning & SIDES);

	if (end < 0)
		end = end_with(h, names, meaning & NODES);
	if (end < 0 && meaning & (ADAPTER | DEVICE))
		end = end_with(h, names, HOST);
	if (end < 0 && meaning & SWITCH)
		end = end_with(h, names, SWITCHES);
	if (end >= 0)
		return end;
	if (!(meaning & PORT))
		return column > names[1];
	if (select_columns(h, PORT, 0, ports) < 2)
		return end_with(h, names, SWITCHES);
	/* A bare "Port" takes the end that the other port's heading leaves. */
	unsigned int other = h->meanings[ports[column == ports[0]]];

	end = end_with(h, names, other & SIDES ? other & SIDES : other & NODES);
	return end >= 0 ? !end : column != ports[0];
}

int headings_find(struct reading *r, const char *const *cells, size_t count,
		  struct columns *columns)
{
	struct headings h = { .count = count };
	int names[3], ports[3];

	for (size_t i = 0; i < count; i++)
		h.meanings[i] = meaning_of(cells[i]);
	size_t name_count = select_names(&h, names);

	if (name_count < 2 || !select_columns(&h, PORT, 0, ports))
		return 0;
	/* "Switch 1" and "Switch 2" are headings, but "node1" and "leaf2" are a cable. */
	if ((strpbrk(cells[names[0]], "12") || strpbrk(cells[names[1]], "12")) &&
	    (h.meanings[names[0]] ^ h.meanings[names[1]]) != SIDES)
		return 0;
	if (name_count > 2)
		return reading_fail(
			r,
			"the columns \"%s\", \"%s\" and \"%s\" all name a node, and a cable has two ends; rename one",
			cells[names[0]], cells[names[1]], cells[names[2]]);
	*columns = (struct columns){ { { names[0], -1, -1 }, { names[1], -1, -1 } } };
	for (int i = 0; i < (int)count; i++) {
		if (i == names[0] || i == names[1] || !(h.meanings[i] & (PORT | ADAPTER | DEVICE)))
			continue;
		int end = end_of(&h, names, i);

		if (end < 0)
			return reading_fail(
				r,
				"the column \"%s\" may belong to \"%s\" or to \"%s\"; put that in its heading",
				cells[i], cells[names[0]], cells[names[1]]);
		int *slot = &columns->of[end][h.meanings[i] & PORT ? COLUMN_PORT : COLUMN_ADAPTER];

		if (*slot >= 0)
			return reading_fail(
				r,
				"the columns \"%s\" and \"%s\" say the same of \"%s\"; rename one",
				cells[*slot], cells[i], cells[names[end]]);
		*slot = i;
	}
	return 1;
}
