/* SPDX-License-Identifier: BSD-2-Clause */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/model/filter.h"
#include "common/util/text.h"

const char *const filter_names[FILTER_FIELDS] = {
	"guid", "gid", "lid", "host", "peer", "type",
};

static int key_compare(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static void set_sort(struct key_set *set)
{
	size_t n = 0;

	if (set->count > 1)
		qsort(set->keys, set->count, sizeof(uint64_t), key_compare);
	for (size_t i = 0; i < set->count; i++) {
		if (!n || set->keys[i] != set->keys[n - 1])
			set->keys[n++] = set->keys[i];
	}
	set->count = n;
}

/* Each adder returns NULL, or what is wrong with @item. */
static const char *add_type(struct filter *f, const char *item)
{
	uint32_t types = 0;

	for (int type = 0; type < EVENT_TYPES; type++)
		types |= (uint32_t)!fnmatch(item, event_names[type], FNM_CASEFOLD) << type;
	f->types |= types;
	return types ? NULL : "matches no event type; try port.down or *.down";
}

static const char *add_pattern(struct filter *f, const char *item)
{
	if (f->pattern_count == FILTER_PATTERNS_MAX)
		return "is one more than the 256 patterns that a filter may have";
	char **patterns = reallocarray(f->patterns, f->pattern_count + 1, sizeof(char *));

	if (!patterns)
		return "does not fit in memory";
	f->patterns = patterns;
	patterns[f->pattern_count] = strdup(item);
	if (!patterns[f->pattern_count])
		return "does not fit in memory";
	f->pattern_count++;
	return NULL;
}

static const char *add_key(struct filter *f, enum filter_field field, const char *item)
{
	static const char *const complaints[] = {
		"is not a GUID, such as 0x0002c90300000015",
		"is not a GID, such as fe80::2:c903:0:15",
		"is not a LID from 1 to 49151",
		"is not a host name or pattern; separate them with commas",
		"is not a host name, LID, GID or GUID",
	};
	struct key_set *set = &f->sets[field];
	struct target target;

	if (field == FILTER_PEER ? !target_parse(item, &target) :
				   !target_parse_as(item, (enum target_kind)field, &target))
		return complaints[field];
	bool full = !(set->count & (set->count + 1));
	uint64_t *keys =
		full ? reallocarray(set->keys, 2 * set->count + 1, sizeof(*keys)) : set->keys;

	if (!keys)
		return "does not fit in memory";
	set->keys = keys;
	keys[set->count++] = target.key;
	return NULL;
}

static const char *add_item(struct filter *f, enum filter_field field, const char *item)
{
	if (++f->items > FILTER_ITEMS_MAX)
		return "is one more than the 4096 items that a filter may have";
	if (strlen(item) > FILTER_ITEM_LEN)
		return "is longer than 128 bytes";
	if (field == FILTER_TYPE)
		return add_type(f, item);
	if (field == FILTER_HOST && strpbrk(item, "*?[") && !strchr(item, ' '))
		return add_pattern(f, item);
	return add_key(f, field, item);
}

int filter_add(struct filter *f, enum filter_field field, const char *list, char *error,
	       size_t size)
{
	char *copy = strdup(list), *rest = copy, shown[48] = "";
	const char *problem = "is empty";

	for (char *item; (item = text_item(&rest));) {
		problem = add_item(f, field, item);
		if (problem) {
			text_clean(shown, sizeof(shown), item, SIZE_MAX);
			break;
		}
	}
	free(copy);
	if (field != FILTER_TYPE)
		set_sort(&f->sets[field]);
	if (problem)
		snprintf(error, size, "%s: \"%s\" %s", filter_names[field], shown, problem);
	return problem ? -1 : 0;
}

void filter_free(struct filter *f)
{
	for (size_t i = 0; i < ARRAY_LEN(f->sets); i++)
		free(f->sets[i].keys);
	for (size_t i = 0; i < f->pattern_count; i++)
		free(f->patterns[i]);
	free(f->patterns);
	*f = (struct filter){ 0 };
}

const struct key_set *filter_index_keys(const struct filter *f)
{
	for (size_t i = 0; i < ARRAY_LEN(f->sets); i++) {
		if (f->sets[i].count && (i != FILTER_HOST || !f->pattern_count))
			return &f->sets[i];
	}
	return NULL;
}

struct subject *subject_new(const struct event *event)
{
	uint64_t keys[SUBJECT_KEYS_MAX];
	size_t count = port_keys(&event->port, keys);

	/* A cable belongs to both its ends, and a changed port to both names. */
	if (event->type >= EVENT_LINK_DOWN && event->type <= EVENT_LINK_DEGRADED)
		keys[count++] = event->peer.node_guid;
	if (event->type == EVENT_ADDRESS_CHANGED)
		count += port_keys(&event->before, keys + count);

	struct subject *s = malloc(sizeof(*s) + count * sizeof(keys[0]));

	if (!s)
		return NULL;
	s->type = event->type;
	s->count = count;
	memcpy(s->host, event->port.host, HOST_LEN);
	memcpy(s->keys, keys, count * sizeof(keys[0]));
	return s;
}

static bool pattern_match(const struct filter *f, const char *host)
{
	char label[HOST_LEN];

	text_copy(label, strcspn(host, ".") + 1, host);
	for (size_t i = 0; *host && i < f->pattern_count; i++) {
		if (!fnmatch(f->patterns[i], host, FNM_CASEFOLD) ||
		    !fnmatch(f->patterns[i], label, FNM_CASEFOLD))
			return true;
	}
	return false;
}

static bool keys_match(const struct filter *f, const uint64_t *keys, size_t count, const char *host)
{
	for (size_t field = 0; field < ARRAY_LEN(f->sets); field++) {
		const struct key_set *set = &f->sets[field];
		bool patterns = field == FILTER_HOST && f->pattern_count;
		bool found = patterns ? pattern_match(f, host) : !set->count;

		for (size_t i = 0; !found && set->count && i < count; i++)
			found = bsearch(&keys[i], set->keys, set->count, sizeof(*keys),
					key_compare);
		if (!found)
			return false;
	}
	return true;
}

bool event_type_universal(enum event_type type)
{
	return type >= EVENT_SM_MASTER && type <= EVENT_VIEW_RESTORED;
}

bool filter_match_subject(const struct filter *f, const struct subject *s)
{
	return !f->items || keys_match(f, s->keys, s->count, s->host);
}

bool filter_match(const struct filter *f, const struct subject *s)
{
	uint32_t quiet = 1U << EVENT_TRAP_NOTICE | 1U << EVENT_ADDRESS_CHANGED;

	if (event_type_universal(s->type))
		return true;
	return (f->types ? f->types : ~quiet) & 1U << s->type && filter_match_subject(f, s);
}

bool filter_match_port(const struct filter *f, const struct port *port)
{
	uint64_t keys[PORT_KEYS_MAX];

	return !f->items || keys_match(f, keys, port_keys(port, keys), port->host);
}
