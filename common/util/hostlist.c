/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/hostlist.h"

#define DIGITS "0123456789"
#define DIGITS_MAX 9
#define NAME_MAX_LEN 128

struct range {
	unsigned long first, last;
	int width;
};

/* Reads "09-16" or "20", and what ends it. Returns the text after that, or NULL. */
static const char *read_range(const char *text, struct range *r)
{
	size_t len = strspn(text, DIGITS);

	*r = (struct range){ strtoul(text, NULL, 10), strtoul(text, NULL, 10), (int)len };
	if (len && len <= DIGITS_MAX && text[len] == '-') {
		text += len + 1;
		len = strspn(text, DIGITS);
		r->last = strtoul(text, NULL, 10);
	}
	if (!len || len > DIGITS_MAX || r->last < r->first ||
	    (text[len] != ',' && text[len] != ']'))
		return NULL;
	return text + len + 1;
}

/*
 * Returns the text after the brackets that begin at @open, or NULL if they are malformed.
 * Multiplies @count by how many numbers they hold.
 */
static const char *read_brackets(const char *open, double *count)
{
	const char *text = open + 1;
	double numbers = 0;
	struct range r;

	do {
		text = read_range(text, &r);
		numbers += (double)(r.last - r.first) + 1;
	} while (text && text[-1] == ',');
	*count *= numbers;
	return text;
}

/* Returns how many names @text expands to, or 0 if its brackets are malformed. */
static double count_names(const char *text)
{
	double count = 1;

	for (const char *open; text && (open = strchr(text, '['));)
		text = read_brackets(open, &count);
	return text ? count : 0;
}

bool is_hostlist(const char *text)
{
	return strchr(text, '[') && count_names(text) > 0;
}

/* Finds number @place, counted from 0, in the brackets at @open, and returns it as .first. */
static struct range number_at(const char *open, size_t place)
{
	const char *text = open + 1;
	struct range r;

	while ((text = read_range(text, &r)) && place > r.last - r.first)
		place -= r.last - r.first + 1;
	r.first += place;
	return r;
}

/*
 * Writes name number @place of the @count that @item expands to. The last brackets vary fastest.
 * Returns false if the name is too long.
 */
static bool write_name(char name[NAME_MAX_LEN], const char *item, size_t place, size_t count)
{
	size_t len = 0;

	for (const char *open; len < NAME_MAX_LEN && (open = strchr(item, '['));) {
		double size = 1;
		const char *rest = read_brackets(open, &size);

		count /= (size_t)size;
		struct range r = number_at(open, place / count);

		place %= count;
		len += (size_t)snprintf(name + len, NAME_MAX_LEN - len, "%.*s%0*lu",
					(int)(open - item), item, r.width, r.first);
		item = rest;
	}
	return len < NAME_MAX_LEN &&
	       (size_t)snprintf(name + len, NAME_MAX_LEN - len, "%s", item) < NAME_MAX_LEN - len;
}

const char *hostlist_expand(const char *item, const char *(*visit)(void *arg, const char *name),
			    void *arg)
{
	double count = count_names(item);
	const char *problem = NULL;
	char name[NAME_MAX_LEN];

	if (count > HOSTLIST_MAX)
		return "stands for more than 16,384 hosts";
	for (size_t i = 0; !problem && i < (size_t)count; i++)
		problem = write_name(name, item, i, (size_t)count) ? visit(arg, name) :
								     "has names that are too long";
	return problem;
}
