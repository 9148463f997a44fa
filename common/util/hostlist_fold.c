/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/hostlist_fold.h"

/* Any further digits count as part of the prefix. */
#define DIGITS_MAX 9

/* A name, split at its last number. */
struct name_parts {
	int prefix, digits; /* the lengths of what comes before the number, and of the number */
	unsigned long number;
	const char *name, *suffix;
};

static struct name_parts split(const char *name)
{
	int end = (int)strlen(name);

	while (end && !isdigit((unsigned char)name[end - 1]))
		end--;
	int start = end;

	while (start && end - start < DIGITS_MAX && isdigit((unsigned char)name[start - 1]))
		start--;
	return (struct name_parts){
		.name = name,
		.prefix = start,
		.digits = end - start,
		.number = end > start ? strtoul(name + start, NULL, 10) : 0,
		.suffix = name + end,
	};
}

/* Names that differ only in their number are of one family. */
static int family_compare(const struct name_parts *a, const struct name_parts *b)
{
	int order = strncmp(a->name, b->name, (size_t)MIN(a->prefix, b->prefix));

	if (!order)
		order = a->prefix - b->prefix;
	if (!order)
		order = compare_numbers(a->digits == 0, b->digits == 0);
	return order ? order : strcmp(a->suffix, b->suffix);
}

static int host_compare(const void *x, const void *y)
{
	struct name_parts a = split(*(char *const *)x), b = split(*(char *const *)y);
	int order = family_compare(&a, &b);

	if (!order)
		order = a.digits - b.digits;
	return order ? order : compare_numbers(a.number, b.number);
}

/* Whether @b is @a again, or the next in a range that is padded as @first is. */
static bool continues(const struct name_parts *first, const struct name_parts *a,
		      const struct name_parts *b)
{
	bool padded_alike = b->digits == first->digits || b->name[b->prefix] != '0';

	return padded_alike &&
	       (b->number == a->number + 1 || (b->number == a->number && b->digits == a->digits));
}

static void add_ranges(struct buffer *out, char **hosts, size_t count)
{
	for (size_t i = 0; i < count;) {
		struct name_parts first = split(hosts[i]), last = first;

		buffer_printf(out, "%s%.*s", i ? "," : "", first.digits, first.name + first.prefix);
		for (i++; i < count; i++) {
			struct name_parts next = split(hosts[i]);

			if (!continues(&first, &last, &next))
				break;
			last = next;
		}
		if (last.number != first.number)
			buffer_printf(out, "-%.*s", last.digits, last.name + last.prefix);
	}
}

void hostlist_fold(struct buffer *out, char **hosts, size_t count)
{
	if (count)
		qsort(hosts, count, sizeof(char *), host_compare);
	for (size_t i = 0, end; i < count; i = end) {
		struct name_parts first = split(hosts[i]);

		for (end = i + 1; end < count; end++) {
			struct name_parts next = split(hosts[end]);

			if (family_compare(&first, &next))
				break;
		}
		if (i)
			buffer_add(out, ",", 1);
		if (!strcmp(hosts[i], hosts[end - 1])) {
			buffer_printf(out, "%s", hosts[i]);
			continue;
		}
		buffer_printf(out, "%.*s[", first.prefix, first.name);
		add_ranges(out, hosts + i, end - i);
		buffer_printf(out, "]%s", first.suffix);
	}
}
