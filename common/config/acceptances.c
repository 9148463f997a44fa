/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/config/acceptances.h"
#include "common/model/address/place.h"
#include "common/util/array.h"
#include "common/util/text.h"

#define EXAMPLE \
	"write a kind, its targets and a reason, as in: missing_rail gpu07 it has three adapters"

static enum event_type type_of_kind(const char *kind)
{
	char name[64];

	text_format(name, sizeof(name), "%s%s",
		    strncasecmp(kind, "check.", strlen("check.")) ? "check." : "", kind);
	enum event_type type = event_type_named(name);

	return type == EVENT_CHECK_ACCEPTED || type == EVENT_CHECK_ENDED ? EVENT_UNKNOWN : type;
}

static char *cut_word(char **rest)
{
	*rest += strspn(*rest, " ");
	char *word = *rest;

	*rest += strcspn(*rest, " ");
	if (**rest)
		*(*rest)++ = '\0';
	return word;
}

static bool read_words(struct acceptance *a, char *rest, char *error, size_t size)
{
	const char *kind = cut_word(&rest), *targets = cut_word(&rest), *reason = text_trim(rest);

	a->type = type_of_kind(kind);
	text_clean(a->reason, sizeof(a->reason), reason, SIZE_MAX);
	if (a->type == EVENT_UNKNOWN)
		text_format(error, size, "\"%.64s\" is no kind of finding; " EXAMPLE, kind);
	else if (!*reason)
		text_format(error, size, "the reason is missing; " EXAMPLE);
	else if (targets[strlen(targets) - 1] == ',')
		text_format(error, size, "write the targets with commas and no spaces");
	else
		return filter_add(&a->targets, FILTER_PEER, targets, error, size) == 0;
	return false;
}

bool acceptances_add(struct acceptances *set, const char *text, char *error, size_t size)
{
	struct acceptance read = { 0 }, *added = NULL;
	char *copy = strdup(text);

	text_copy(error, size, "out of memory");
	if (set->count == ACCEPTANCES_MAX)
		text_copy(error, size, "there are more than 4,096; one may have a list of targets");
	else if (copy && read_words(&read, copy, error, size))
		added = ARRAY_APPEND(set->all, set->count);
	free(copy);
	if (added)
		*added = read;
	else
		filter_free(&read.targets);
	return added;
}

/* A switch may be written without "switch:", as check names it. */
static bool is_target(const struct filter *targets, const struct event *finding)
{
	struct event e = *finding;
	char name[NAME_LEN];

	if (!e.port.num)
		text_copy(e.port.host, HOST_LEN, switch_short_name(name, e.port.name));
	struct event_keys *keys = event_keys_new(&e);
	bool matches = keys && filter_match_keys(targets, keys);

	free(keys);
	return matches;
}

const char *acceptances_find(const struct acceptances *set, const struct event *finding)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->all[i].type == finding->type && is_target(&set->all[i].targets, finding))
			return set->all[i].reason;
	}
	return NULL;
}

void acceptances_free(struct acceptances *set)
{
	while (set->count)
		filter_free(&set->all[--set->count].targets);
	free(set->all);
	set->all = NULL;
}
